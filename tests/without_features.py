"""Run by `test_features.py` in a copy of the source that has no features. It ends as `octo-code` does."""

import asyncio
import logging
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import bot
import handlers
from bot.config.logs import configure_logs
from bot.domain.kinds import NO_REPO
from bot.store.tables import State, Wait
from handlers.cli import main
from tests.console.desk import open_desk, person

# A config that was written for the features still opens.
CONFIG = {
    "multica": {"api_url": "http://127.0.0.1:1"},
    "agents": {"reviewer": {"multica": "Critic"}},
    "repos": {"shop": {"url": str(Path("shop").resolve()), "evals": {"speed": {"score": "echo 1"}}}},
}


async def use_chat_and_the_console():
    async with open_desk(Path("data").resolve(), **CONFIG) as desk:
        with desk.db.write() as session:
            desk.add_run(session)
            # A loop's task from before the removal.
            old = desk.add_run(session, "notes v1", NO_REPO, "u_ann")
            old.task.kind, old.state = "loop", State.WAITING
            session.add(Wait(run_id=old.id, kind="looping.review", subject="1", expires_at=2e9))
        [guide] = desk.say("help", person("u_ann"))
        assert "`/doctor`" in guide.text and "loops" not in guide.text
        await desk.sign_in("u_ann")
        for path in ("tasks", "tasks/T1", "tasks/T2", "repos", "spend"):
            status, html = await desk.get(path)
            assert status == 200 and "/console/loops" not in html, path
        assert (await desk.get("loops"))[0] == 404
        status, html = await desk.post("doctor")
        assert status == 200 and "sandbox" in html and "multica" not in html


for package in (bot, handlers):
    assert package.__file__.startswith(sys.path[0])
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        # Those run in a checked repo's own Python, under Alembic, or as a program.
        if not any(part in module.name for part in (".probes.", ".migrations.", "__main__")):
            import_module(module.name)
configure_logs(logging.WARNING)
asyncio.run(use_chat_and_the_console())
main()
