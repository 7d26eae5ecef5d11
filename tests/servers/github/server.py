"""The stand-in's routes, logins and faults."""

import hashlib
import re
import secrets
import time
from base64 import b64decode
from collections import defaultdict
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jwt
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.servers.github import pulls, replies
from tests.servers.github.ci import CiRoutes
from tests.servers.github.conversation import ConversationRoutes
from tests.servers.github.operations import OPERATIONS
from tests.servers.github.replies import error
from tests.servers.github.repo import BOT_LOGIN, Pull, Repo, git
from tests.servers.github.smart_http import serve_git

APP_ID = 4242
DRAFT_MUTATIONS = {"convertPullRequestToDraft": True, "markPullRequestReadyForReview": False}


@dataclass
class AppToken:
    repositories: list[str] | None
    expires_at: datetime


class GitHubServer(ConversationRoutes, CiRoutes):
    """Runs on the test's event loop, so a test must not block while a client talks to it."""

    def __init__(self, folder):
        self.url = None
        self.token = f"ghp_{secrets.token_hex(18)}"
        self.calls = []
        self.quota_used = 0
        self.app_tokens = {}
        self.app_token_life = timedelta(hours=1)
        self._folder = Path(folder) / "github"
        self._repos = {}
        self._faults = defaultdict(list)
        self._token_expired = False
        self._app_key = None
        self._logs = {}
        self._storage_url = None

    @asynccontextmanager
    async def serve(self):
        app = web.Application(middlewares=[self._meter, self._inject_faults], client_max_size=256 * 2**20)
        for name, (method, path) in OPERATIONS.items():
            app.router.add_route(method, path, getattr(self, f"_{name}"), name=name)
        storage = web.Application()
        storage.router.add_get("/{id}", self._stored_log)
        async with TestServer(app, host="127.0.0.1") as server, TestServer(storage, host="127.0.0.1") as logs:
            self._storage_url = f"http://127.0.0.1:{logs.port}"
            self.url = f"http://127.0.0.1:{server.port}"
            yield self

    def add_repo(self, name, source, private=True, collaborators=()):
        assert self.url, "add repos inside serve()"
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"{name.replace('/', '+')}.git"
        git(self._folder, "clone", "--bare", "--no-hardlinks", Path(source).resolve(), path)
        self._repos[name.lower()] = Repo(name, f"{self.url}/{name}", path, private, list(collaborators))
        return self._repos[name.lower()]

    def transfer(self, repo, name):
        """Move the repo. Its old API address redirects."""
        repo.name, repo.url = name, f"{self.url}/{name}"
        self._repos[name.lower()] = repo

    def add_app(self):
        """Install an App on every repo, and return its id and private key."""
        self._app_key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        pem = self._app_key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        return APP_ID, pem.decode()

    def expire_token(self):
        """Reject `token`, and the App tokens issued so far, at the API and in git."""
        self._token_expired = True
        self.app_tokens.clear()

    def restore_token(self):
        self._token_expired = False

    def fail(self, operation, how, times=1):
        """Spoil the next calls of an operation.

        "500" and "rate_limit" (a secondary limit of one second) do nothing else. "quota" is the hourly
        limit. "lost" does the work and then drops the connection.
        """
        assert operation in OPERATIONS, f"choose from {list(OPERATIONS)}"
        assert how in ("500", "rate_limit", "quota", "lost")
        self._faults[operation] += [how] * times

    @web.middleware
    async def _meter(self, request, handler):
        """Every API call costs quota, refusals too, but a 304. An ETag holds for one token only."""
        if request.match_info.route.name == "git":
            return await handler(request)
        self.quota_used += 1
        response = await handler(request)
        if request.method == "GET" and response.status == 200:
            digest = hashlib.sha256(request.headers["Authorization"].encode() + response.body).hexdigest()
            response.headers["ETag"] = f'W/"{digest}"'
            if request.headers.get("If-None-Match") == response.headers["ETag"]:
                self.quota_used -= 1
                return web.Response(status=304)
        return response

    @web.middleware
    async def _inject_faults(self, request, handler):
        operation = request.match_info.route.name
        self.calls.append(operation)
        fault = self._faults[operation].pop(0) if self._faults[operation] else None
        if fault == "500":
            return web.Response(status=500, text="<h1>Server Error</h1>", content_type="text/html")
        if fault == "rate_limit":
            wait = {"Retry-After": "1"}
            raise error(web.HTTPForbidden, "You have exceeded a secondary rate limit.", headers=wait)
        if fault == "quota":
            spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 3600)}
            raise error(web.HTTPForbidden, "API rate limit exceeded.", headers=spent)
        response = await handler(request)
        if fault == "lost":
            request.transport.abort()
        return response

    def _caller(self, request):
        """The valid token that the request carries."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            token = b64decode(token).decode().partition(":")[2]
        if token == self.token and not self._token_expired:
            return token
        if token in self.app_tokens and self.app_tokens[token].expires_at > datetime.now(UTC):
            return token
        raise error(
            web.HTTPUnauthorized, "Bad credentials", headers={"WWW-Authenticate": 'Basic realm="GitHub"'}
        )

    def _author(self, request):
        return BOT_LOGIN if self._caller(request) == self.token else "octo-code[bot]"

    def _check_app(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            key = self._app_key.public_key() if self._app_key else ""
            claims = jwt.decode(
                token, key, ["RS256"], issuer=str(APP_ID), options={"require": ["iat", "exp"]}
            )
        except jwt.PyJWTError:
            raise error(web.HTTPUnauthorized, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + 600:
            raise error(web.HTTPUnauthorized, "'Expiration time' claim ('exp') is too far in the future")

    def _named_repo(self, request):
        name = "{owner}/{name}".format_map(request.match_info).removesuffix(".git")
        return name, self._repos.get(name.lower())

    def _repo(self, request, token, write=False):
        name, repo = self._named_repo(request)
        only = self.app_tokens[token].repositories if token in self.app_tokens else None
        if repo is None or (only and repo.name.partition("/")[2] not in only):
            raise error(web.HTTPNotFound, "Not Found")
        if repo.name.lower() != name.lower():
            moved = web.HTTPMovedPermanently if request.method == "GET" else web.HTTPTemporaryRedirect
            raise moved(request.raw_path.replace(name, repo.name, 1))
        if write and (repo.archived or not repo.can_push):
            raise error(web.HTTPForbidden, "Write access to repository not granted.")
        return repo

    def _numbered(self, request, write=False):
        repo = self._repo(request, self._caller(request), write)
        found = repo.numbered(int(request.match_info["number"]))
        if found is None:
            raise error(web.HTTPNotFound, "Not Found")
        return repo, found

    def _pull(self, request, write=False):
        repo, pull = self._numbered(request, write)
        if not isinstance(pull, Pull):
            raise error(web.HTTPNotFound, "Not Found")
        repo.sync()
        return repo, pull

    def _app_permissions(self, repos):
        level = "write" if all(repo.can_push for repo in repos) else "read"
        return {"metadata": "read", "contents": level, "pull_requests": level}

    async def _get_repo(self, request):
        token = self._caller(request)
        repo = self._repo(request, token)
        # An App has no role in the repo, whatever it may do there.
        return web.json_response(replies.repository(self.url, repo, repo.can_push and token == self.token))

    async def _list_rules(self, request):
        return web.json_response(
            replies.page(self._repo(request, self._caller(request)).rules, request.query)
        )

    async def _get_branch(self, request):
        repo, name = self._repo(request, self._caller(request)), request.match_info["branch"]
        if not repo.tip(name):
            raise error(web.HTTPNotFound, "Branch not found")
        return web.json_response(replies.branch(repo, name))

    async def _compare(self, request):
        repo = self._repo(request, self._caller(request))
        base, head = request.match_info["commits"].split("...")
        if not (start := repo.merge_base(base, head)):
            raise error(web.HTTPNotFound, "Not Found")
        return web.json_response(replies.comparison(repo, base, start))

    async def _list_pulls(self, request):
        repo = self._repo(request, self._caller(request))
        repo.sync()
        found = replies.page(pulls.search(repo, request.query), request.query)
        return web.json_response([replies.listed_pull(self.url, repo, pull) for pull in found])

    async def _create_pull(self, request):
        repo = self._repo(request, self._caller(request), write=True)
        pull = pulls.create(repo, await request.json(), self._author(request))
        return web.json_response(replies.full_pull(self.url, repo, pull), status=201)

    async def _get_pull(self, request):
        repo, pull = self._pull(request)
        latest = {job.name: job.conclusion for job in repo.jobs[pull.sha]}
        checks = "clean" if set(latest.values()) <= {"success"} else "unstable"
        state = "blocked" if pulls.unmet_rule(repo, pull) else checks
        return web.json_response(replies.full_pull(self.url, repo, pull, state))

    async def _merge_pull(self, request):
        repo, pull = self._pull(request, write=True)
        pulls.merge(repo, pull, await request.json())
        return web.json_response({"sha": pull.merge_commit, "merged": True, "message": "Merged"})

    async def _update_pull(self, request):
        repo, pull = self._pull(request, write=True)
        pulls.update(repo, pull, await request.json())
        return web.json_response(replies.full_pull(self.url, repo, pull))

    async def _request_reviewers(self, request):
        repo, pull = self._pull(request, write=True)
        pulls.request_reviewers(repo, pull, (await request.json())["reviewers"])
        return web.json_response(replies.listed_pull(self.url, repo, pull), status=201)

    async def _get_installation(self, request):
        self._check_app(request)
        repo = self._repo(request, token=None)
        return web.json_response(replies.installation(self.url, repo, APP_ID, self._app_permissions([repo])))

    async def _create_token(self, request):
        self._check_app(request)
        only = (await request.json()).get("repositories") if request.can_read_body else None
        repos = [repo for repo in self._repos.values() if not only or repo.name.partition("/")[2] in only]
        if not repos:
            raise error(web.HTTPUnprocessableEntity, "There is at least one repository that does not exist.")
        token = f"ghs_{APP_ID}_{secrets.token_urlsafe(90)}.{secrets.token_urlsafe(90)}"
        expiry = datetime.now(UTC) + self.app_token_life
        self.app_tokens[token] = AppToken(only, expiry)
        body = {"token": token, "expires_at": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"}
        return web.json_response(body | {"permissions": self._app_permissions(repos)}, status=201)

    async def _graphql(self, request):
        """Knows about drafts and the merge queue. As on GitHub, a failure is a 200 with `errors`."""
        self._caller(request)
        body = await request.json()

        def failed(kind, message):
            return web.json_response({"data": None, "errors": [{"type": kind, "message": message}]})

        call = re.search(r"(\w+)\(input: *\{ *pullRequestId: *\$(\w+)", body["query"])
        call = call or re.search(r"(node)\(id: *\$(\w+)\).*on PullRequest { isInMergeQueue }", body["query"])
        if not call or call[1] not in (*DRAFT_MUTATIONS, "enqueuePullRequest", "node"):
            return failed("UNPROCESSABLE", "The stand-in does not know this query.")
        nodes = {
            replies.node_id(repo, pull): (repo, pull) for repo in self._repos.values() for pull in repo.pulls
        }
        if body["variables"][call[2]] not in nodes:
            return failed("NOT_FOUND", "Could not resolve to a node with that global id.")
        repo, pull = nodes[body["variables"][call[2]]]
        if call[1] == "node":
            return web.json_response({"data": {"node": {"isInMergeQueue": pull.number in repo.queue}}})
        if not repo.can_push:
            return failed("FORBIDDEN", "Resource not accessible by personal access token")
        if call[1] == "enqueuePullRequest":
            if body["variables"]["head"] != pull.sha:
                return failed("UNPROCESSABLE", "Head sha didn't match expected head oid")
            if pull.number in repo.queue:
                return failed("UNPROCESSABLE", "Pull request is already in the queue")
            repo.queue.append(pull.number)
            return web.json_response({"data": {call[1]: {"clientMutationId": None}}})
        if DRAFT_MUTATIONS[call[1]] and not repo.drafts:
            return failed("UNPROCESSABLE", pulls.NO_DRAFTS)
        pull.draft = DRAFT_MUTATIONS[call[1]]
        return web.json_response({"data": {call[1]: {"pullRequest": {"isDraft": pull.draft}}}})

    async def _git(self, request):
        write = "git-receive-pack" in (request.match_info["service"], request.query.get("service"))
        _, repo = self._named_repo(request)
        anonymous = repo and not repo.private and not write and "Authorization" not in request.headers
        token = None if anonymous else self._caller(request)
        repo = self._repo(request, token, write)
        repo.sync()
        return await serve_git(request, repo)
