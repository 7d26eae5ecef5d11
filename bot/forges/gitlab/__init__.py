"""GitLab: gitlab.com and self-hosted."""
