"""The name under which the Messages API knows a model of the config."""

from collections.abc import Mapping

from bot.config import Config

# When the config names none.
DEFAULT_MODEL = "sonnet"
# The config may use the engine's short names and suffix, which the Messages API doesn't know.
ALIASES = {"opus": "claude-opus-5-6", "sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5"}
LONG_CONTEXT = "[1m]"


def api_name(name: str | None, config: Config, named: Mapping[str, str]) -> str:
    """Spell out a model's name, or without one the engine's. `named` is what the engine's variables say."""
    name = name or config.engine.model or named.get("ANTHROPIC_MODEL", DEFAULT_MODEL)
    short = name.removesuffix(LONG_CONTEXT)
    whole = named.get(f"ANTHROPIC_DEFAULT_{short.upper()}_MODEL") or ALIASES.get(short, short)
    return whole.removesuffix(LONG_CONTEXT)
