"""multica's REST API and its webhook."""
