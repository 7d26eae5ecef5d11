"""multica's webhook."""
