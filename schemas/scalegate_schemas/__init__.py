"""The shapes of everything that scalegate reads and writes. The stable names are re-exported by `scalegate`."""
