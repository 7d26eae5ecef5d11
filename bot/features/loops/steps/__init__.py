"""The steps of a loop's run, and of making a loop."""
