"""What answers a role's call: Claude Code behind the gateway, with its roles and prices."""
