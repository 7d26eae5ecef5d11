"""The core's commands. Every operation that a file here defines is in the table."""
