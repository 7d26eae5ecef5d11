"""Pictures of a web page that a repo serves, taken inside the sandbox."""
