"""The console on the sample repo, with the scripted model and no account."""

import contextlib
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bot.agents.login import Login
from bot.app.commands.submit import RequestForm
from bot.app.operations import execute
from bot.config import Config, Secrets
from bot.domain.request import Asker, Language
from bot.runtime.operation import Actor, Caller
from bot.runtime.services import Startup
from bot.runtime.worker import Worker
from bot.store import passes
from bot.store.tasks import task_of_branch
from handlers.console.language import LANGUAGES
from handlers.demo.forge import DemoForge
from handlers.demo.model import ScriptedModel
from handlers.demo.play import INTRO
from handlers.demo.replies import DEFAULT_REPLIES
from handlers.demo.requests import GIFT_WRAP, KNOWN, REFUND, ROUND_UP, SHIPPING, KnownRequest
from handlers.demo.sample import CHECKOUT, ONBOARDED, PAGE
from handlers.demo.stage import make_remote, sample_sandbox
from handlers.features import provided
from handlers.service import open_service

REPO = "shop"
GUEST = Asker(uid="guest", name="Guest", place="dm:guest", via="queue")
# They come to a proven change, a question, a plan to read, and a request that can't be met.
FIRST_TASKS = (SHIPPING, GIFT_WRAP, REFUND, ROUND_UP)


async def serve_demo(keep: Path | None, port: int, language: Language, show: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. The sign-in link goes to stdout, and all else to `show`."""
    show(INTRO)
    with contextlib.ExitStack() as stack:
        # A run that Ctrl-C cut short may still be writing there.
        temporary = partial(tempfile.TemporaryDirectory, prefix="octo-code-demo-", ignore_cleanup_errors=True)
        folder = Path(keep or stack.enter_context(temporary()))
        remote = folder.resolve() / f"{REPO}.git"
        settings = {
            "access": {"operators": [GUEST.uid]},
            "repos": {REPO: {"url": str(remote)}},
            "listen": {"port": port},
            "limits": {"poll_seconds": 2, "drain_seconds": 0},
            "sandbox": await sample_sandbox(folder, show),
        }
        await make_remote(remote, {**ONBOARDED, PAGE: CHECKOUT})
        offers = {each: [_offer(known, each) for known in KNOWN] for each in LANGUAGES}
        async with ScriptedModel(default_replies=DEFAULT_REPLIES).serve() as model:
            login, secrets = Login(model.url, model.key), Secrets.model_construct()
            startup = Startup(Config.model_validate(settings), remote.parent / "data", None, secrets, login)
            async with open_service(startup, offers=offers) as service:
                listen = startup.config.listen.model_copy(update={"port": service.port})
                forge = DemoForge(str(remote), page_of=partial(_page_of, service.worker, listen.url))
                service.worker.services.forges[str(remote)] = forge
                token = _fill(service.worker, language)
                show(f"\nOpen this link within {passes.LINK_MINUTES} minutes. Ctrl-C ends the demo.\n")
                print(listen.sign_in_url(token), flush=True)
                await service.run()


def _page_of(worker: Worker, console: str, branch: str, number: int) -> str:
    """The demo's forge has no pages, so a pull request's address leads to the diff on its task's page."""
    with worker.db.read() as session:
        task = task_of_branch(session, branch)
    # The number tells two pull requests of one task apart.
    return f"{console}/console/tasks{f'/{task.name}' if task else ''}?pull={number}#diff"


def _offer(known: KnownRequest, language: Language) -> dict[str, str]:
    return {"repo": REPO, "mode": known.mode, "text": known.request[language]}


def _fill(worker: Worker, language: Language) -> str:
    """Start the first tasks as the guest, have each feature add its own, and give a sign-in token."""
    actor = Actor(GUEST, person=True, language=language, caller=Caller.CONSOLE)
    with worker.db.write() as session:
        for known in FIRST_TASKS:
            form = RequestForm.model_validate(_offer(known, language) | {"once": "demo"})
            execute(worker, session, actor, "submit_request", form)
        for name, payload in provided("demo", "FIRST_CALLS"):
            execute(worker, session, actor, name, payload)
        return passes.issue(session, "link", GUEST)
