"""What a measurement gives, and the targets."""

from dataclasses import dataclass
from statistics import median

TARGETS = {
    "vs_bare": 1.4,
    "proof_ratio": 1.3,
    "own_share": 0.2,
    "ack_p95_ms": 150,
    "burst_lost": 0,
    "warm_start_seconds": 3,
    "idle_cpu_percent": 3,
    "idle_rss_mb": 200,
    "history_ratio": 1.5,
    "console_p95_ms": 200,
    "stall_ms": 500,
}


@dataclass(frozen=True)
class Figure:
    value: float
    spread: str


def spread(samples, unit="s"):
    """The median, the least and the most, and how many there are."""
    middle, least, most = (round(pick(samples), 2 if unit == "s" else 1) for pick in (median, min, max))
    return f"{middle} {unit} ({least} to {most}, n={len(samples)})"
