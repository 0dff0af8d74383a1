"""All that a rule may ask about. The descriptions are the manual and the editor's help."""
