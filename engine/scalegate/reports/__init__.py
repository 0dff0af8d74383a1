"""Results as text, JSON and other formats. Nothing here knows how a verdict came about."""
