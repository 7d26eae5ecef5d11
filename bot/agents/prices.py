"""What tokens cost: by the config, or else by the list in `genai-prices`. No price is ever guessed."""

import contextlib
import functools
import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.config.model import Price

ANTHROPIC = "anthropic"
INPUT, OUTPUT = "input_tokens", "output_tokens"
CACHE_READ, CACHE_WRITE = "cache_read_input_tokens", "cache_creation_input_tokens"
TOKEN_KINDS = (INPUT, OUTPUT, CACHE_READ, CACHE_WRITE)


@dataclass(frozen=True)
class Quote:
    usd: float
    provider: str | None  # None: the config's price


@dataclass(frozen=True)
class Prices:
    base_url: str = ""
    configured: Mapping[str, Price] = field(default_factory=dict)

    def quote(self, asked: str, answered: str, tokens: Mapping[str, int]) -> Quote | None:
        """Price a request.

        A relay may answer with another model than the one asked for, and bills the one that answers.
        """
        counts = [tokens.get(kind, 0) for kind in TOKEN_KINDS]
        if price := self.configured.get(answered) or self.configured.get(asked):
            cached = [price.input if each is None else each for each in (price.cache_read, price.cache_write)]
            rates = (price.input, price.output, *cached)
            return Quote(sum(count * rate for count, rate in zip(counts, rates, strict=True)) / 1e6, None)
        import genai_prices

        fresh, output, read, written = counts
        usage = genai_prices.Usage(
            input_tokens=fresh + read + written,
            output_tokens=output,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
        model, provider = answered or asked, _provider(url=self.base_url)
        for name in (model, model.rpartition("/")[2]):
            with contextlib.suppress(LookupError, ValueError):
                found = genai_prices.calc_price(usage, name, provider_id=provider)
                return Quote(float(found.total_price), found.provider.id)
        return None


def load_price_list() -> None:
    """Load the price list. That is slow the first time, so call it from a thread."""
    importlib.import_module("genai_prices.data_snapshot").get_snapshot()


def maker_of(model: str) -> str | None:
    return _provider(model=model)


@functools.lru_cache(256)
def _provider(*, model: str | None = None, url: str | None = None) -> str | None:
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider(model and model.lower(), None, url).id
    except LookupError:
        return None
