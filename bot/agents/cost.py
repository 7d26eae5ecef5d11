"""What a call costs: the gateway's running count, and settling it against the engine's own figure."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.agents.prices import ANTHROPIC, CACHE_READ, INPUT, OUTPUT, TOKEN_KINDS, Prices, Quote
from bot.agents.stream import Ending

CHARACTERS_A_TOKEN = 4
# Every turn reads the whole conversation from the cache again, at about this share of the price.
CACHE_READ_SHARE = 0.1


@dataclass(frozen=True)
class Spend:
    usd: float = 0
    exact: bool = True  # False: `usd` is an estimate, or only the part that is known
    unpriced_tokens: int = 0  # those that `usd` leaves out


@dataclass
class Usage:
    """The tokens of one request. Later reports replace earlier ones; they are never summed."""

    model: str
    tokens: dict[str, int] = field(default_factory=dict)
    # Output is reported only at the end. Until then, this many characters have been streamed.
    unreported: int = 0
    sent: int = 0  # the characters of the request
    answered_by: str = ""
    prices: Prices = field(default_factory=Prices)

    def read(self, data: bytes) -> bool:
        """Take in one stream event or a whole reply. Tells whether it reported usage."""
        with contextlib.suppress(ValueError, AttributeError):
            event: Any = json.loads(data)
            delta = event.get("delta", {}) if event.get("type") == "content_block_delta" else {}
            self.unreported += sum(len(str(part)) for name, part in delta.items() if name != "type")
            self.unreported += len(json.dumps(event["content"])) if event.get("content") else 0
            message = event.get("message") or event
            self.answered_by = str(message.get("model") or self.answered_by)
            usage = event.get("usage") or message.get("usage") or {}
            counts = {kind: usage[kind] for kind in TOKEN_KINDS if isinstance(usage.get(kind), int)}
            self.tokens |= {kind: max(count, self.tokens.get(kind, 0)) for kind, count in counts.items()}
            if event.get("usage") and self.reported:
                self.unreported = 0
            return bool(counts)
        return False

    @property
    def reported(self) -> bool:
        """Whether the server reported usage. Some relays report none, or only zeros."""
        return any(self.tokens.values())

    @property
    def counts(self) -> dict[str, int]:
        """Give the token counts as reported, with an estimate for what was not."""
        counts = self.tokens if self.reported else {INPUT: self.sent // CHARACTERS_A_TOKEN}
        return counts | {OUTPUT: counts.get(OUTPUT, 0) + self.unreported // CHARACTERS_A_TOKEN}

    @property
    def quote(self) -> Quote | None:
        return self.prices.quote(self.model, self.answered_by, self.counts)

    @property
    def spend(self) -> Spend:
        if quote := self.quote:
            return Spend(quote.usd, exact=self.reported)
        weighed = (
            count * (CACHE_READ_SHARE if kind == CACHE_READ else 1) for kind, count in self.counts.items()
        )
        return Spend(exact=False, unpriced_tokens=round(sum(weighed)))


def total(parts: Sequence[Spend]) -> Spend:
    return Spend(
        sum(each.usd for each in parts),
        all(each.exact for each in parts),
        sum(each.unpriced_tokens for each in parts),
    )


def settle(ending: Ending | None, requests: list[Usage], earlier_total: float) -> Spend:
    """Work out one engine process's cost. `earlier_total` is its conversation's last reported total."""
    spend = total([usage.spend for usage in requests])
    # The engine prices the model that it asked for, and any that isn't Anthropic's as Opus.
    if ending is None or not spend.exact or not all(map(_engine_can_price, requests)):
        return spend
    counted = spend.usd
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
    return Spend(reported) if counted / 2 <= reported <= counted * 5 else spend


def _engine_can_price(usage: Usage) -> bool:
    quote = usage.quote
    return bool(quote and quote.provider == ANTHROPIC) and (usage.answered_by or usage.model).startswith(
        usage.model
    )
