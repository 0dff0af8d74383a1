"""Tools for those who write policies: tests, proofs and fuzzing."""
