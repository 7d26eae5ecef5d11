"""The web console, which `serve` mounts under /console."""
