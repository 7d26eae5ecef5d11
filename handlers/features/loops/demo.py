"""The loops that the console's demo starts with. One has a run that waits for a review."""

FIRST_CALLS = [
    ("loops_create", {"slug": "release-notes", "example": "release-notes"}),
    ("loops_create", {"slug": "bug-triage", "example": "bug-triage"}),
    ("loops_create", {"slug": "dependency-update", "example": "dependency-update", "draft": True}),
    ("loops_run", {"slug": "release-notes", "inputs": "feat: ship for free from 5000 cents"}),
]
