"""The validating admission webhook. It needs the extra scalegate[server]."""
