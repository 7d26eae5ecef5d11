"""`parse`: show how messages are understood, by the rules or also by the dispatcher."""

import asyncio
import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bot.config import find_config, load_config
from handlers.cli.options import ConfigFile, load_startup, print_json, show_progress

if TYPE_CHECKING:
    from bot.app.dispatcher.reading import Reading
    from bot.runtime.services import Startup
    from bot.understanding import Understood

Line = dict[str, Any]
KEYS = {"kind", "repo", "slug"}
CHANGING = ("start", "steer", "backport", "revert", "rebase")


def parse(*, model: bool = False, config: ConfigFile = None) -> int:
    """Show how messages are understood. Reads JSON lines with `text`, and starts nothing.

    Args:
        model: Ask the dispatcher where the rules are not sure, and score the lines that have a `kind`.
            Each such line costs one small model call.
    """
    from bot.understanding import known_repos, understand

    if model:
        return asyncio.run(_parse_with_model(load_startup(config)))
    repos, status = known_repos(load_config(find_config(config)).repos), 0
    for line in _lines():
        if line is None:
            status = 1
        else:
            print_json(_as_json(understand(line["text"], repos)))
    return status


def _lines() -> Iterator[Line | None]:
    """Read the input. A line that can't be used has its error printed, and gives None."""
    for number, text in enumerate(sys.stdin.buffer, 1):
        if not text.strip():
            continue
        try:
            line = json.loads(text)
        except (ValueError, RecursionError):
            line = None
        if isinstance(line, dict) and isinstance(line.get("text"), str):
            yield line
        else:
            error = f'line {number} is not a JSON object such as {{"text": "fix the login in web"}}'
            print_json(dict.fromkeys(sorted(KEYS)) | {"error": error})
            yield None


def _as_json(understood: "Understood") -> Line:
    read = understood.model_dump(mode="json", include=KEYS)
    if understood.sure:
        return read
    # Only now, since the table of operations is slow to load.
    from handlers.chat.words import read_command

    if command := read_command(understood.text, [], None):
        return {"kind": command.name, "repo": getattr(command.given, "repo", None), "slug": None}
    return read | {"sure": False}


async def _parse_with_model(startup: "Startup") -> int:
    from bot.app.context import CommandContext
    from bot.app.dispatcher.reading import read_message
    from bot.config.logs import masked
    from bot.domain.request import Asker, Request
    from bot.runtime.services import open_services
    from bot.runtime.worker import open_worker
    from bot.understanding import known_repos, understand

    startup.login.require()
    # A person of its own, so that no earlier task colours the reading.
    asker = Asker(uid="terminal:parse", name="A teammate", place="terminal:parse", via="terminal")
    scores, usd, status = list[bool](), 0.0, 0
    async with open_services(startup) as services, open_worker(services, "terminal") as worker:
        for line in _lines():
            if line is None:
                status = 1
                continue
            request = Request(asker=asker, text=masked(line["text"]))
            understood = understand(request.text, known_repos(worker.config.repos))
            read = _as_json(understood)
            if "sure" in read:
                with worker.db.read() as session:
                    reading = await read_message(CommandContext(worker, session, "", request), understood)
                read, usd = _reading_as_json(reading), usd + (reading.entry.spent.usd if reading.entry else 0)
                status |= "error" in read
            if "kind" in line:
                is_same_repo = "repo" not in line or read["repo"] == line["repo"]
                read["right"] = read["kind"] == line["kind"] and is_same_repo
                scores.append(read["right"])
            print_json(read)
    if scores:
        show_progress(f"{sum(scores)} of {len(scores)} labelled messages were read right, for ${usd:.2f}.")
    return status


def _reading_as_json(reading: "Reading") -> Line:
    """Say the dispatcher's first choice in the words that `parse` has for the rules' reading."""
    from bot.domain.slug import Slug
    from bot.understanding import Kind

    read: Line = dict.fromkeys(sorted(KEYS)) | {"sure": False}
    if not (reading.choices and reading.view):
        return read | {"error": reading.problem.text() if reading.problem else ""}
    tool, values = reading.choices[0].tool, reading.choices[0].values
    kind = values.get("command", "").partition("_")[0] or {"ask": Kind.CLARIFY}.get(tool, tool)
    kind = Kind.CHANGE if tool in CHANGING else kind if kind in list(Kind) else Kind.CHAT
    if kind in (Kind.CHANGE, Kind.INSPECT):
        if values.get("repo") in reading.view.repos:
            read |= {"repo": values["repo"], "slug": Slug.of(values.get("slug") or values.get("title", tool))}
        else:
            kind = Kind.CLARIFY
    return read | {"kind": kind, "tool": tool}
