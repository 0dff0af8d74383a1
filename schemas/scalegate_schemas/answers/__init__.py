"""What `explain`, `plan` and `fit` answer as JSON. Later versions may add keys."""
