"""Programs for working on scalegate itself."""
