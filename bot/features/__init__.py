"""Parts that the bot works without. Each has its own flow, steps, tables and operations."""
