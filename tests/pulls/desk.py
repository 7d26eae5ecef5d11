"""A worker in this process with the GitHub stand-in, and a task T1 of Eve's whose verified PR is open."""

import contextlib
import time

import httpx
from pydantic import SecretStr
from sqlalchemy import select

from bot.agents.login import Login
from bot.app.operations import execute
from bot.change.actions import due_actions, perform
from bot.config import Config, Secrets
from bot.domain.chat import Identity
from bot.domain.outcome import Outcome, Result
from bot.domain.request import Asker, Request
from bot.forges import GitHub, Token
from bot.runtime.operation import Actor, Caller
from bot.runtime.services import Services, Startup
from bot.runtime.worker import open_worker
from bot.store.tables import Outgoing, Pull, State
from bot.store.tasks import open_run, open_task, runs_of
from tests.repos import make_repo, push_to
from tests.servers.github import GitHubServer


def asker(uid):
    return Asker(uid=uid, name=uid.removeprefix("u_").title(), place=f"dm:{uid}", via="queue")


class Desk:
    def __init__(self, worker, github, repos):
        self.worker, self.db, self.github, self.repos, self.repo = (
            worker,
            worker.db,
            github,
            repos,
            repos["shop"],
        )
        self._heard = 0

    def open_pull(self):
        push_to(self.repo.path, "feat/a", {"a": "a\n"}, start="main")
        self.pull = pull = self.repo.add_pull("feat/a", "feat: add a", "octo-code-bot")
        request = Request(asker=asker("u_eve"), text="add a")
        with self.db.write() as session:
            task = open_task(
                session, request, kind="change", repo="shop", title="Add a", change_type="feat", own_repo=None
            )
            task.branch, task.pr_number, task.pr_url, task.pr_title = (
                pull.head,
                pull.number,
                pull.url,
                pull.title,
            )
            run = open_run(session, task, request, cause="request", cap=1, worker=self.worker.name)
            run.state, run.result, run.ended_at = (
                State.ENDED,
                Result(outcome=Outcome.SUCCEEDED, shape="answered"),
                time.time(),
            )
            session.add(
                Pull(task=task, number=pull.number, url=pull.url, verified=pull.sha, checked=pull.sha)
            )

    def call(self, name, by="u_eve", caller=Caller.DISPATCHER, language="en", **given):
        """Run an operation, and give its immediate answer."""
        actor = Actor(asker(by), person=True, caller=caller, language=language)
        with self.db.write() as session:
            return execute(self.worker, session, actor, name, given)["text"]

    async def act(self):
        for row in due_actions(self.worker):
            await perform(self.worker, row)

    async def do(self, name, by="u_eve", **given):
        """Run an operation and its action, and give the one answer that its asker gets."""
        assert self.call(name, by, **given) is None
        await self.act()
        [answer] = self.news()[f"dm:{by}"]
        return answer

    def news(self):
        """What was put in the outbox since the last look, by target."""
        found = {}
        with self.db.read() as session:
            for each in session.scalars(
                select(Outgoing).where(Outgoing.id > self._heard).order_by(Outgoing.id)
            ):
                found.setdefault(each.target, []).append(each.text)
                self._heard = each.id
        return found

    def set(self, **values):
        with self.db.write() as session:
            for name, value in values.items():
                setattr(session.get_one(Pull, 1), name, value)

    @property
    def stored(self):
        with self.db.read() as session:
            return session.get_one(Pull, 1)

    @property
    def runs(self):
        with self.db.read() as session:
            return runs_of(session, 1)


async def no_pause(_):
    pass


@contextlib.asynccontextmanager
async def open_desk(folder):
    async with (
        GitHubServer(folder).serve() as github,
        httpx.AsyncClient(trust_env=False, verify=False) as http,
    ):
        source = make_repo(folder / "source", {"README.md": "A shop.\n"})
        repos = {
            name: github.add_repo(
                f"acme/{name}", source, private=name != "site", collaborators=["bob", "eve"]
            )
            for name in ("shop", "site", "vault", "rules")
        }
        listed = {
            name: {"url": repo.url, "forge": "github"} for name, repo in repos.items() if name != "rules"
        }
        listed["shop"] |= {
            "reviewers": [{"octo": "u_bob", "forge": "bob"}],
            "people": [{"octo": f"u_{name}", "forge": name} for name in ("eve", "joe", "out")],
        }
        listed["vault"] |= {"access": {"users": ["u_joe"]}}
        config = Config(
            access={"users": ["u_eve", "u_joe"], "operators": ["u_ann"]},
            repos=listed,
            octospec={"source": repos["rules"].url},
        )
        secrets = Secrets.model_construct().model_copy(update={"github_token": SecretStr(github.token)})
        services = Services(Startup(config, folder / "data", None, secrets, Login()), http)
        for repo in repos.values():
            services.forges[repo.url] = GitHub(repo.url, Token(github.token), http, sleep=no_pause)
        async with open_worker(services, "serve") as worker:
            worker.draining = True  # so that runs stay in the queue
            worker.save_identity(Identity(uid="helper_bot", name="Helper", owner="u_ann"))
            desk = Desk(worker, github, repos)
            desk.open_pull()
            yield desk
