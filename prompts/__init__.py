"""Every text that a person or the engine reads. An undefined variable is an error."""

import functools
import re
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import jinja2

from prompts.output import cause_of

T = TypeVar("T")
FOLDER = Path(__file__).parent


def render(name: str, /, **facts: Any) -> str:
    """A template file, such as `roles/coder.md`."""
    return _tidy(_jinja.get_template(f"{name}.j2").render(facts))


def say(key: str, language: str, /, **facts: Any) -> str:
    """A chat text: `replies.help` is the entry `help` in `chat/replies.toml`."""
    return _chat_text(key, language).render(facts, language=language).strip()


def in_each_language(text: Callable[[str], T]) -> dict[str, T]:
    """Give a text by language, to store where its reader's language is not known yet."""
    return {language: text(language) for language in ("en", "zh")}


def set_bot_name(name: str) -> None:
    """Hints tell people whom to mention, and the operator chose that name."""
    _jinja.globals["bot"] = name


def set_public_url(url: str | None) -> None:
    """With one, a run's progress message links to its page in the console."""
    _jinja.globals["public_url"] = url and url.removesuffix("/")


@functools.cache
def catalogue(topic: str) -> dict[str, dict[str, str]]:
    return tomllib.loads((FOLDER / "chat" / f"{topic}.toml").read_text(encoding="utf-8"))


@functools.cache
def _chat_text(key: str, language: str) -> jinja2.Template:
    # The code of a problem or a stage may name a catalogue of its own: `problems.multica.no_key`.
    *_, topic, name = key.split(".")
    return _jinja.from_string(catalogue(topic)[name][language])


def _tidy(text: str) -> str:
    return text.strip() + "\n"


@jinja2.pass_context
def _include(context: jinja2.runtime.Context, key: str, /, **facts: Any) -> str:
    known = {name: value for name, value in context.get_all().items() if name not in _jinja.globals}
    return say(key, known.pop("language", "en"), **known | facts)


@jinja2.pass_context
def _usd(context: jinja2.runtime.Context, amount: float | None) -> str:
    if amount is None:
        return "未知" if context.get("language") == "zh" else "unknown"
    if 0 < amount < 0.005:
        return "<$0.01"
    return f"${amount:,.2f}".removesuffix(".00")


def _total(amounts: Collection[float | None]) -> float | None:
    """Unknown if a part is."""
    return None if None in amounts else sum(filter(None, amounts))


@jinja2.pass_context
def _duration(context: jinja2.runtime.Context, seconds: float) -> str:
    second, minute = ("秒", "分钟") if context.get("language") == "zh" else ("s", "min")
    return f"{max(1, round(seconds))} {second}" if seconds < 90 else f"{round(seconds / 60)} {minute}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _code(text: str) -> str:
    """Inline code that the text can't close."""
    text = " ".join(str(text).split())
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _tail(text: str, lines: int = 4) -> str:
    """The end of a program's output, as a code block that it can't close."""
    kept = [line[:200] for line in text.replace("```", "'''").splitlines() if line.strip()][-lines:]
    return "\n".join(["```", *kept, "```"]) if kept else ""


def _marked(text: str, tag: str) -> str:
    """Text from outside, between tags that it can't close."""
    inside = re.sub(rf"<(?=\s*/\s*{tag})", "&lt;", text, flags=re.IGNORECASE)
    return f"<{tag}>\n{inside}\n</{tag}>"


_jinja = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_jinja.globals |= {"bot": "octo-code", "public_url": None, "say": _include}
FIGURES: dict[str, Any] = {"usd": _usd, "total": _total, "duration": _duration, "count": _count}
_jinja.filters |= FIGURES | {"code": _code, "tail": _tail, "cause": cause_of, "marked": _marked}
