"""Files, folders, streams and API servers become objects that remember where they came from."""
