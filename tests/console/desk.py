"""The console in the test's own process, over records that the test writes. Nothing carries out runs."""

import contextlib
import re
import time
import uuid

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from sqlalchemy import select

import prompts
from bot.agents.login import Login
from bot.config import Config, Secrets
from bot.domain.request import Asker, Request
from bot.runtime.presence import SERVER
from bot.runtime.services import Startup, open_services
from bot.runtime.worker import open_worker
from bot.store import passes
from bot.store.tables import Outgoing, Run
from bot.store.tasks import instruct, open_run, open_task
from handlers.chat.router import respond
from handlers.chat.turn import Turn
from handlers.console.app import mount_console
from handlers.console.session import COOKIE
from tests.team import PATIENCE

CONFIG = {
    "access": {"operators": ["u_ann"], "users": ["u_eve", "u_joe"], "groups": ["team"]},
    "repos": {
        "shop": {"url": "https://git.example/shop", "reviewers": [{"octo": "u_bob"}]},
        "vault": {"url": "https://git.example/vault", "access": {"users": ["u_ann"]}},
    },
}


def person(uid, place=None, via="queue"):
    return Asker(uid=uid, name=uid[2:].title(), place=place or f"dm:{uid}", via=via)


class Desk:
    def __init__(self, worker, client, browser):
        self.worker, self.db, self.client, self.token = worker, worker.db, client, None
        self.browser, self.contexts = browser, []

    def url(self, path):
        return str(self.client.make_url(f"/console/{path}"))

    async def new_page(self, **options):
        """A page in a browser profile of its own. The options are Playwright's, such as `locale`."""
        self.contexts.append(context := await self.browser.new_context(**{"locale": "en-US"} | options))
        context.set_default_timeout(PATIENCE * 1000)
        return await context.new_page()

    async def visit(self, uid, path, **options):
        """A page that this person has open, signed in."""
        return await self.open(await self.new_page(**options), uid, path)

    async def open(self, page, uid, path):
        """Sign this person in on a page that is there already, and go to `path`."""
        with self.db.write() as session:
            cookie = passes.issue(session, "session", person(uid))
        await page.context.add_cookies([{"name": COOKIE, "value": cookie, "url": self.url("")}])
        await page.goto(self.url(path))
        return page

    def link(self, asker):
        with self.db.write() as session:
            return passes.issue(session, "link", asker)

    async def form(self, token):
        """What the link's page would send."""
        _, html = await self.get(f"sign-in?token={token}")
        return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', html))

    async def sign_in(self, uid, place=None):
        form = await self.form(self.link(person(uid, place)))
        response = await self.client.post("/console/sign-in", data=form)
        self.token = re.search(r'name="csrf-token" content="(\w+)"', await response.text())[1]

    async def get(self, path):
        response = await self.client.get(f"/console/{path}")
        return response.status, await response.text()

    async def post(self, path, **form):
        response = await self.client.post(f"/console/{path}", data={"csrf_token": self.token} | form)
        return response.status, await response.text()

    async def give(self, command, task=1, **form):
        """Send one of a task's forms, as from a page of its own."""
        last_run = max((run.id for run in self.runs() if run.task_id == task), default="")
        page = {"once": uuid.uuid4().hex, "last_run": last_run}
        return await self.post(f"tasks/T{task}", command=command, **page | form)

    def say(self, text, asker):
        """What the bot answers in chat."""
        with self.db.write() as session:
            key = uuid.uuid4().hex
            respond(Turn(self.worker, session, key, Request(asker=asker, text=text, sent_at=time.time())))
            return session.scalars(select(Outgoing).where(Outgoing.key.contains(key))).all()

    def add_run(self, session, title="Cap discounts", repo="shop", uid="u_eve"):
        request = Request(asker=person(uid), text=title)
        task = open_task(
            session, request, kind="change", repo=repo, title=title, change_type="feat", own_repo=None
        )
        run = open_run(session, task, request, cause="request", cap=5, worker=SERVER)
        instruct(session, run, "request", request)
        return run

    def told(self, key):
        """The texts that were posted under such a key, each with its target."""
        with self.db.read() as session:
            posted = select(Outgoing.target, Outgoing.text).where(Outgoing.key.startswith(key))
            return [tuple(each) for each in session.execute(posted.order_by(Outgoing.id))]

    def runs(self):
        with self.db.read() as session:
            return session.scalars(select(Run).order_by(Run.id)).all()


@contextlib.asynccontextmanager
async def open_desk(folder, browser=None, **config):
    startup = Startup(
        Config.model_validate(CONFIG | config), folder, None, Secrets.model_construct(), Login()
    )
    async with open_services(startup) as services, open_worker(services, SERVER) as worker:
        mount_console(app := web.Application(), worker)
        async with TestClient(TestServer(app)) as client:
            yield (desk := Desk(worker, client, browser))
            for context in desk.contexts:
                await context.close()
    prompts.set_public_url(None)
