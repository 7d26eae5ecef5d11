"""Playing one story, and showing what came of it."""

import contextlib
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bot.store.tasks import latest_run
from handlers.demo.stage import open_stage
from handlers.demo.stories import STORIES
from handlers.terminal import Answer

INTRO = """\
This is the real bot, with the real Claude Code, git and gates, on a sample repo.
The model is a script on this machine: no account is used, and the cost shown is not charged."""


async def play(name: str, keep: Path | None, show: Callable[[str], None]) -> Answer:
    story = STORIES[name]
    show(f"{INTRO}\n\n{story.__doc__}")
    with (
        contextlib.nullcontext(keep)
        if keep
        else tempfile.TemporaryDirectory(prefix="octo-code-demo-") as place
    ):
        folder = Path(place).resolve()
        async with open_stage(folder, show) as stage:
            answer = await story(stage)
            with stage.terminal.worker.db.read() as session:
                task = latest_run(session).task
    parts = [answer.text]
    if stage.forge:
        parts.append(f"The ticket:\n\n{stage.forge.ticket}")
    elif task.pr_body:
        parts.append(f"The pull request:\n\n# {task.pr_title}\n\n{task.pr_text}")
    if keep:
        parts.append(f"Look around: OCTO_CODE_DATA_DIR={folder / 'data'} octo-code show {task.name}")
    others = ", ".join(other for other in STORIES if other != name)
    more = f"More with --story: {others}. In a browser: --console."
    parts.append(f'{more}\nOn your own repo and key: octo-code ask "..." --repo PATH')
    return replace(answer, text="\n\n".join(part.strip() for part in parts))
