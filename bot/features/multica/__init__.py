"""Roles that multica agents play, and local runs that are mirrored there."""
