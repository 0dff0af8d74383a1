"""Derives the facts that rules read. Nothing here gives a verdict."""
