"""Where work happens: the mirror, a run's worktrees, and the sandbox around them."""
