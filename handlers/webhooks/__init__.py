"""Signed events that other systems post to the bot."""
