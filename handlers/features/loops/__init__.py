"""Loops in chat, the terminal, the console and MCP."""
