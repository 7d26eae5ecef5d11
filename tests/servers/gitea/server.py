"""One Gitea for each pytest process, started when a test first asks for it."""

import atexit
import functools
import itertools
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import httpx
import pytest

from tests.servers.gitea.repo import Repo, wait_for
from tests.servers.github.repo import BOT_LOGIN, git

PROGRAM = Path(__file__).parents[3] / ".tools/gitea/bin/gitea"
SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"]
SETTINGS = """\
[server]
HTTP_ADDR=127.0.0.1
HTTP_PORT={port}
ROOT_URL=http://127.0.0.1:{port}/
DISABLE_SSH=true
OFFLINE_MODE=true
[database]
DB_TYPE=sqlite3
PATH={folder}/gitea.db
SQLITE_JOURNAL_MODE=WAL
[repository]
ROOT={folder}/repos
[security]
INSTALL_LOCK=true
[actions]
ENABLED=false
[api]
MAX_RESPONSE_ITEMS=3
[indexer]
ISSUE_INDEXER_TYPE=db
[queue]
TYPE=channel
[cron.update_checker]
ENABLED=false
[webhook]
ALLOWED_HOST_LIST=loopback
[log]
LEVEL=warn
"""


@functools.cache
def running_gitea():
    if not PROGRAM.exists():
        pytest.skip("Gitea is missing; `make .tools/gitea/bin/gitea` installs it")
    return GiteaServer()


class GiteaServer:
    """The organisation acme, with the bot, bob and eve. Pages hold three items, so that lists page."""

    def __init__(self):
        # Gitea won't run as root, and `nobody` may reach neither the checkout nor pytest's folders.
        self.folder = Path(tempfile.mkdtemp(prefix="gitea-"))
        atexit.register(shutil.rmtree, self.folder, ignore_errors=True)
        self._user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        self._numbers = itertools.count(1)
        self._start()
        self._password = secrets.token_hex(12)
        account = ["--username=keeper", f"--password={self._password}", "--email=keeper@example.test"]
        made = self._spawn("admin", "user", "create", *account, "--admin", stdout=subprocess.DEVNULL)
        assert made.wait() == 0
        self._http.headers["Authorization"] = f"token {self._new_token('keeper', ['all'])}"
        for login in (BOT_LOGIN, "bob", "eve"):
            account = {"username": login, "email": f"{login}@example.test", "password": self._password}
            self.call("POST", "/admin/users", **account, must_change_password=False)
        self.call("POST", "/orgs", username="acme")
        self.token, self.bobs_token = self._new_token(BOT_LOGIN, SCOPES), self._new_token("bob", SCOPES)

    def call(self, method, path, by=None, **fields):
        """As the site's admin, or `by` someone."""
        response = self._http.request(method, path, json=fields or None, headers={"Sudo": by} if by else {})
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def add_repo(self, source):
        """Private. The bot and bob write, eve reads. Adopting a folder is far cheaper than a push."""
        name = f"acme/shop{next(self._numbers)}"
        path = self.folder / "repos" / f"{name}.git"
        git(self.folder, "clone", "--bare", "--no-hardlinks", "--template=", source, path)
        self._hand_over(path.parents[1])
        self.call("POST", f"/admin/unadopted/{name}")
        # Each hook starts Gitea anew. One only guards refs/pull, and the others ignore Gitea's own pushes.
        (path / "hooks/update").unlink()
        for hook in (path / "hooks/pre-receive", path / "hooks/post-receive"):
            hook.write_text(
                hook.read_text().replace("\n", '\n[ "$GITEA_INTERNAL_PUSH" = true ] && exit\n', 1)
            )
        for login, permission in ((BOT_LOGIN, "write"), ("bob", "write"), ("eve", "read")):
            self.call("PUT", f"/repos/{name}/collaborators/{login}", permission=permission)
        return Repo(self, name, path, source.with_name(f"{source.name}-copy.git"))

    def _start(self):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self._http = httpx.Client(base_url=f"{self.url}/api/v1", trust_env=False, timeout=60)
        shutil.copy(PROGRAM, self.folder)
        (self.folder / "custom/conf").mkdir(parents=True)
        (self.folder / "custom/conf/app.ini").write_text(SETTINGS.format(port=port, folder=self.folder))
        self._hand_over(self.folder)
        log = self.folder / "output"
        with log.open("wb") as output:
            process = self._spawn("web", stdout=output, stderr=output)
        atexit.register(process.wait)
        atexit.register(process.kill)

        def is_up():
            assert process.poll() is None, log.read_text()
            try:
                return self._http.get("/version").is_success
            except httpx.TransportError:
                return False

        wait_for(is_up)

    def _spawn(self, *args, **streams):
        user = self._user
        env = {"USER": user.pw_name, "HOME": str(self.folder), "PATH": os.environ["PATH"]}
        ids = {} if os.getuid() else {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        command = [self.folder / "gitea", "--work-path", self.folder, *args]
        return subprocess.Popen(command, cwd=self.folder, env=env, **ids, **streams)

    def _hand_over(self, folder):
        if not os.getuid():
            subprocess.run(["chown", "-R", f"{self._user.pw_uid}:{self._user.pw_gid}", folder], check=True)

    def _new_token(self, login, scopes):
        fields = {"name": "tests", "scopes": scopes}
        made = self._http.post(f"/users/{login}/tokens", json=fields, auth=(login, self._password))
        return made.raise_for_status().json()["sha1"]
