"""One module per verb. The command line and the webhook are thin shells over these."""
