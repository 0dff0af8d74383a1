"""Judges workloads before their pods exist. `check` and the webhook both start at `judge.Gate`."""
