"""From the words after `/loops` or `octo-code loops` to an operation and its payload."""

import json
import re
from dataclasses import dataclass
from typing import Any

from bot.features.loops.operations import find_operation
from bot.runtime.executor import TOO_DEEP
from bot.runtime.operation import Refusal

HELP = "help"
# The keys that words fill, in order. One with dots takes the rest of the text as it is.
WORDS = {
    **dict.fromkeys(("list", "library", "capabilities"), ""),
    **dict.fromkeys(("run", "test"), "slug inputs..."),
    **dict.fromkeys(("status", "resume", "cancel", "read_run", "history"), "run"),
    **dict.fromkeys(("read", "document"), "slug version"),
    **dict.fromkeys(
        ("publish", "enable", "disable", "archive", "recover", "delete"), "slug expectedRevision"
    ),
    "restore": "slug version expectedRevision",
    **dict.fromkeys(("versions", "drafts"), "slug"),
    "compare": "slug before after",
    "create": "slug example...",
    "edit": "slug expectedRevision definition...",
    "review": "run decision comment...",
    "output": "run node",
    "request_change": "repo text...",
}
# The option that such a text may carry, and the key that it fills.
OPTIONS = {"inputs...": ("--request-id", "requestId"), "comment...": ("--step", "step")}
SHOWN_AS = {"expectedRevision": "REVISION", "decision": "approve|reject", "example": "EXAMPLE|DEFINITION"}
FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


@dataclass(frozen=True)
class Command:
    name: str
    payload: dict[str, Any]
    as_json: bool = False


def is_json_form(text: str) -> bool:
    return _unfenced(_first_word(text)[1]).startswith("{")


def read_command(text: str) -> Command:
    name, rest = _first_word(text)
    if (name := _operation(name)) in ("", HELP):
        return Command(HELP, {"operation": find_operation(_operation(rest)).name} if rest else {})
    find_operation(name)
    if is_json_form(text):
        given = _json(rest)
        bare = name == "validate" and "nodes" in given
        return Command(name, {"definition": given} if bare else given, as_json=True)
    if name not in WORDS:
        raise Refusal("invalid", f"`{name}` takes a JSON object. See `help {name}`.")
    payload: dict[str, Any] = {}
    for key in WORDS[name].split():
        if key in OPTIONS and (found := _option(OPTIONS[key][0], rest)):
            payload[OPTIONS[key][1]] = found[1] or found[2]
            rest = (rest[: found.start()] + rest[found.end() :]).strip()
        word, rest = (rest, "") if key.endswith("...") else _first_word(rest)
        if word:
            payload[key.removesuffix("...")] = word
    if rest:
        raise Refusal("invalid", f"That is too many words. Write `{usage(name)}`.")
    if re.match(r'\{\s*["}]', _unfenced(payload.get("inputs", ""))):
        payload["inputs"] = _json(payload["inputs"])
    if "definition" in payload or _unfenced(payload.get("example", "")).startswith("{"):
        payload["definition"] = _json(payload.pop("example", None) or payload["definition"])
    if name == "history" and not re.fullmatch(r"[Tt]?\d+", payload.get("run", "1")):
        payload = {"slug": payload["run"]}
    if "decision" in payload:
        payload["decision"] = payload["decision"].lower()
    return Command(name, payload)


def usage(name: str) -> str:
    if name not in WORDS:
        return f"{name} {{JSON}}"
    fields = {each.alias: each for each in find_operation(name).input.model_fields.values()}
    words = [name]
    for key in WORDS[name].replace("...", "").split():
        shown = SHOWN_AS.get(key, key.upper())
        words.append(shown if fields[key].is_required() else f"[{shown}]")
    formatted = " ".join(words).replace("[INPUTS]", "[text or JSON] [--request-id ID]")
    return formatted.replace("[COMMENT]", "[--step N] [COMMENT]")


def _option(flag: str, text: str) -> re.Match[str] | None:
    """At either end only, so that the same words inside a text stay text."""
    return re.search(rf"\A{flag}[ =](\S+)|(?<!\S){flag}[ =](\S+)\Z", text)


def _operation(word: str) -> str:
    return word.lower().replace("-", "_")


def _first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = [*text.strip().split(maxsplit=1), "", ""]
    return first, rest


def _unfenced(text: str) -> str:
    return fenced[1].strip() if (fenced := FENCED.fullmatch(text)) else text


def _json(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(_unfenced(text)))
    except RecursionError:
        raise Refusal("too_large", TOO_DEEP) from None
    except (ValueError, TypeError) as error:
        raise Refusal("invalid", f"That is not valid JSON: {error}. Mend it and send it again.") from None
