"""A running cluster as a source. Nothing here writes to it: the only request is GET."""
