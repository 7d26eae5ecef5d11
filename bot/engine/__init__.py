"""The Claude Code process, its event stream, and the gateway between it and the model."""
