"""octo-spec: the files that a repo keeps in `.octospec/`."""
