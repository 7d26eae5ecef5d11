"""The `improve` and `eval` commands."""
