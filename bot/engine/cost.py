"""What a call costs: the gateway's running count, and settling it against the engine's own figure."""

import contextlib
import json
from dataclasses import dataclass, field
from typing import Any

from bot.engine.stream import Ending

TOKEN_KINDS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
CHARACTERS_A_TOKEN = 4
# Dollars per million of each kind. The first match counts; like the engine, we price a stranger as Opus.
PRICES = {
    "haiku-5": (0.1, 0.5, 0.01, 0.125),
    "haiku": (1, 5, 0.1, 1.25),
    "sonnet-5": (2, 10, 0.1, 2.5),
    "sonnet": (3, 15, 0.3, 3.75),
    "opus-4": (5, 25, 0.5, 6.25),
    "": (4, 20, 0.2, 5),
}


@dataclass
class Usage:
    """The tokens of one request. Later reports replace earlier ones; they are never summed."""

    model: str
    tokens: dict[str, int] = field(default_factory=dict)
    # Output is reported only at the end. Until then, this many characters have been streamed.
    unreported: int = 0

    def read(self, data: bytes) -> bool:
        """Take in one stream event or a whole reply. Tells whether it reported usage."""
        with contextlib.suppress(ValueError, AttributeError):
            event: Any = json.loads(data)
            delta = event.get("delta", {}) if event.get("type") == "content_block_delta" else {}
            self.unreported += sum(len(str(part)) for name, part in delta.items() if name != "type")
            if "usage" in event:
                self.unreported = 0
            usage = event.get("usage") or event.get("message", {}).get("usage") or {}
            counts = {kind: usage[kind] for kind in TOKEN_KINDS if isinstance(usage.get(kind), int)}
            self.tokens |= {kind: max(count, self.tokens.get(kind, 0)) for kind, count in counts.items()}
            return bool(counts)
        return False

    @property
    def usd(self) -> float:
        prices = next(prices for name, prices in PRICES.items() if name in self.model)
        counts = [self.tokens.get(kind, 0) for kind in TOKEN_KINDS]
        counts[1] += self.unreported // CHARACTERS_A_TOKEN
        return sum(count * price for count, price in zip(counts, prices, strict=True)) / 1e6


def settle(ending: Ending | None, requests: list[Usage], earlier_total: float) -> float:
    """The cost of one engine process. `earlier_total` is the last total that its conversation reported."""
    counted = sum(usage.usd for usage in requests)
    if ending is None:
        return counted
    if (own := ending.model_usage_since_last_result) is not None:
        reported = sum(each.usd for each in own.values())
        # The engine's shell can call the gateway too, and the engine knows nothing of that.
        if sum(sum(usage.tokens.values()) for usage in requests) > sum(each.tokens for each in own.values()):
            reported = max(reported, counted)
    else:
        # Some versions carry the total over on resume and some start again. Our own count tells which.
        readings = (ending.total_cost_usd - earlier_total, ending.total_cost_usd)
        reported = min((each for each in readings if each >= 0), key=lambda each: abs(each - counted))
    # The shell can also forge the engine's report. Price lists don't differ by this much.
    return reported if not counted or counted / 2 <= reported <= counted * 5 else counted
