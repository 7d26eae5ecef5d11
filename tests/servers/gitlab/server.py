"""The stand-in's routes, logins and faults."""

import json
import secrets
from base64 import b64decode, b64encode
from collections import defaultdict
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.servers.github.repo import BOT_LOGIN, Remark, git, tick
from tests.servers.github.smart_http import serve_git
from tests.servers.gitlab.project import USERS, Project, user

PROJECT = "/api/v4/projects/{project}"
MR = PROJECT + "/{kind:merge_requests}/{iid}"
ITEM = PROJECT + "/{kind:merge_requests|issues}/{iid}"
STATE_EVENTS = {("open", "close"): "closed", ("closed", "reopen"): "open"}
ROUTES = {
    "me": ("GET", "/api/v4/user"),
    "users": ("GET", "/api/v4/users"),
    "show_project": ("GET", PROJECT),
    "member": ("GET", PROJECT + "/members/all/{id}"),
    "items": ("GET", PROJECT + "/{kind:merge_requests|issues}"),
    "pull": ("POST", PROJECT + "/merge_requests"),
    "ticket": ("POST", PROJECT + "/issues"),
    "show_item": ("GET", ITEM),
    "update": ("PUT", MR),
    "merge": ("PUT", MR + "/merge"),
    "join_train": ("POST", PROJECT + "/merge_trains/{kind:merge_requests}/{iid}"),
    "train_car": ("GET", PROJECT + "/merge_trains/{kind:merge_requests}/{iid}"),
    "push_rule": ("GET", PROJECT + "/push_rule"),
    "events": ("GET", PROJECT + "/events"),
    "notes": ("GET", ITEM + "/notes"),
    "comment": ("POST", ITEM + "/notes"),
    "review": ("POST", MR + "/discussions"),
    "file": ("GET", PROJECT + "/repository/files/{path}"),
    "branch": ("GET", PROJECT + "/repository/branches/{name}"),
    "commit": ("GET", PROJECT + "/repository/commits/{sha}"),
    "commit_pulls": ("GET", PROJECT + "/repository/commits/{sha}/merge_requests"),
    "pipelines": ("GET", PROJECT + "/pipelines"),
    "jobs": ("GET", PROJECT + "/pipelines/{id}/{kind:jobs|bridges}"),
    "rerun": ("POST", PROJECT + "/jobs/{id}/retry"),
    "trace": ("GET", PROJECT + "/jobs/{id}/trace"),
    "git": ("*", "/{project:.+}.git/{service:info/refs|git-upload-pack|git-receive-pack}"),
}


def error(status, message, **headers):
    return status(text=json.dumps({"message": message}), content_type="application/json", headers=headers)


def found(value):
    if value is None:
        raise error(web.HTTPNotFound, "404 Not found")
    return value


def page(request, items):
    """No totals, as for long lists."""
    size, number = min(int(request.query.get("per_page", 20)), 100), int(request.query.get("page", 1))
    following = str(number + 1) if len(items) > number * size else ""
    return web.json_response(items[(number - 1) * size : number * size], headers={"X-Next-Page": following})


def newest_first(request, items):
    return page(request, items if request.query.get("sort") == "asc" else items[::-1])


class GitLabServer:
    def __init__(self, folder):
        self.token = f"glpat-{secrets.token_hex(10)}"
        self.expired = False
        self.calls = []
        self._folder, self._projects, self._faults = folder, {}, defaultdict(list)

    @asynccontextmanager
    async def serve(self):
        app = web.Application(middlewares=[self._guard], client_max_size=2**24)
        for name, (method, path) in ROUTES.items():
            app.router.add_route(method, f"/code{path}", getattr(self, f"_{name}"), name=name)
        async with TestServer(app, host="127.0.0.1") as server:
            self.url = f"http://127.0.0.1:{server.port}/code"
            self.api_url = f"{self.url}/api/v4"
            yield self

    def add_repo(self, name, source):
        path = self._folder / f"{name.replace('/', '+')}.git"
        git(self._folder, "clone", "--bare", "--no-hardlinks", source, path)
        self._projects[name] = Project(name, f"{self.url}/{name}", path, True, ["bob", "carol"])
        return self._projects[name]

    def fail(self, route, how, times=1):
        """`how` as for the GitHub stand-in."""
        self._faults[route] += [how] * times

    @web.middleware
    async def _guard(self, request, handler):
        route = request.match_info.route.name
        self.calls.append(route)
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic" and route == "git":
            token = b64decode(token).decode().partition(":")[2]
        if token != self.token:
            raise error(web.HTTPUnauthorized, "401 Unauthorized")
        if self.expired:
            return web.json_response(
                {"error": "invalid_token", "error_description": "Token is expired."}, status=401
            )
        fault = self._faults[route][0] if self._faults[route] else None
        if fault not in (None, "lost"):
            self._faults[route].pop(0)
        if fault == "500":
            return web.Response(status=502, text="<h1>GitLab is not responding</h1>")
        if fault in ("rate_limit", "quota"):
            wait = {"Retry-After": "1" if fault == "rate_limit" else "3600"}
            return web.Response(status=429, text="Retry later\n", headers=wait)
        response = await handler(request)
        if fault == "lost":
            self._faults[route].pop(0)
            request.transport.abort()
        return response if isinstance(response, web.Response) else web.json_response(response)

    def _project(self, request):
        name = request.match_info["project"]
        if name.isdecimal():
            return list(self._projects.values())[int(name) - 1]
        project = found(self._projects.get(name))
        if project.moved and request.method != "GET" and request.match_info.route.name != "git":
            refusal = partial(web.HTTPMethodNotAllowed, request.method, ["GET"])
            raise error(refusal, "Non GET methods are not allowed for moved projects")
        return project

    def _listed(self, request):
        project = self._project(request)
        project.sync()
        return project, project.issues if request.match_info["kind"] == "issues" else project.pulls

    def _item(self, request):
        project, items = self._listed(request)
        return project, found(next((i for i in items if str(i.number) == request.match_info["iid"]), None))

    async def _me(self, request):
        return user(BOT_LOGIN) | {"name": "Shop Bot", "commit_email": "bot@acme.test"}

    async def _users(self, request):
        return [user(login) for login in USERS if login == request.query["username"].lower()]

    async def _show_project(self, request):
        project = self._project(request)
        return {
            "id": list(self._projects.values()).index(project) + 1,
            "merge_pipelines_enabled": project.has_queue,
            "merge_trains_enabled": project.has_queue,
            "visibility": "private" if project.private else "public",
            "archived": project.archived,
            "issues_enabled": project.has_issues,
            "permissions": {
                "project_access": None,
                "group_access": project.role and {"access_level": project.role},
            },
        }

    async def _member(self, request):
        login = USERS[int(request.match_info["id"]) - 1]
        level = 30 if self._project(request).can_write(login) else {"eve": 20}.get(login)
        return {"access_level": found(level)}

    async def _items(self, request):
        project, items = self._listed(request)
        shown = [project.shown(item) for item in items]
        for name in {"state", "source_branch", "author_id"} & set(request.query):
            values = [str(each["author"]["id"]) if name == "author_id" else each[name] for each in shown]
            shown = [each for each, value in zip(shown, values, strict=True) if value == request.query[name]]
        return newest_first(request, shown)

    async def _fields(self, request):
        fields = await request.json()
        if len(fields.get("title", "")) > 255:
            raise error(web.HTTPBadRequest, {"title": ["is too long (maximum is 255 characters)"]})
        return fields

    async def _pull(self, request):
        project, fields = self._project(request), await self._fields(request)
        branch, base = fields["source_branch"], fields["target_branch"]
        if project.lag:
            project.lag -= 1
            raise error(web.HTTPBadRequest, {"source_branch": ["does not exist"]})
        for pull in project.pulls:
            if (pull.head, pull.base, pull.state) == (branch, base, "open"):
                words = f"Another open merge request already exists for this source branch: !{pull.number}"
                raise error(web.HTTPConflict, [words])
        body = project.saved(fields["description"])
        return project.shown(project.add_pull(branch, fields["title"], BOT_LOGIN, body, base))

    async def _ticket(self, request):
        project, fields = self._project(request), await self._fields(request)
        return project.shown(
            project.add_issue(fields["title"], project.saved(fields["description"]), BOT_LOGIN)
        )

    async def _show_item(self, request):
        project, item = self._item(request)
        if request.match_info["kind"] == "issues":
            return project.shown(item)
        pipeline = project.pipeline(project.head_pipeline or item.sha)
        return project.shown(item) | {
            "detailed_merge_status": project.merge_status(item),
            "head_pipeline": pipeline,
            "diff_refs": project.diff_refs(item),
        }

    async def _update(self, request):
        (project, pull), fields = self._item(request), await self._fields(request)
        pull.title, pull.body = (
            fields.get("title", pull.title),
            project.saved(fields.get("description", pull.body)),
        )
        pull.base = fields.get("target_branch", pull.base)
        # An event that doesn't fit the state is ignored.
        pull.state = STATE_EVENTS.get((pull.state, fields.get("state_event")), pull.state)
        if "reviewer_ids" in fields:
            # The free tier keeps one.
            pull.reviewers = [USERS[number - 1] for number in fields["reviewer_ids"][:1]]
        return project.shown(pull)

    async def _merge(self, request):
        (project, pull), fields = self._item(request), await request.json()
        if not project.may_merge:
            raise error(web.HTTPUnauthorized, "401 Unauthorized")
        # The first attempt finds the check still running.
        if "merge" in self.calls[:-1]:
            project.checked.add(pull.sha)
        if project.merge_status(pull) != "mergeable":
            raise error(partial(web.HTTPMethodNotAllowed, "PUT", ["PUT"]), "405 Method Not Allowed")
        if fields.get("sha", pull.sha) != pull.sha:
            raise error(web.HTTPConflict, f"SHA does not match HEAD of source branch: {pull.sha}")
        project.merge(pull.number, "squash" if fields.get("squash") else "rebase")
        return project.shown(pull)

    async def _join_train(self, request):
        (project, pull), fields = self._item(request), await request.json()
        if fields["sha"] != pull.sha:
            raise error(web.HTTPConflict, f"SHA does not match HEAD of source branch: {pull.sha}")
        if pull.number in project.queue:
            raise error(web.HTTPBadRequest, "Failed to merge")
        project.queue.append(pull.number)
        return [{"status": "idle"}]

    async def _train_car(self, request):
        project, pull = self._item(request)
        return found({"status": "idle"} if pull.number in project.queue else None)

    async def _push_rule(self, request):
        return self._project(request).push_rule

    async def _events(self, request):
        """Only the comments. `after` is a day, which is itself left out."""
        project = self._project(request)
        notes = [note for item in (*project.issues, *project.pulls) for note in project.notes(item)]
        events = [
            {"action_name": "commented on", "created_at": note["created_at"], "note": note}
            for note in sorted(notes, key=lambda note: note["id"])
            if not note["system"] and note["created_at"][:10] > request.query["after"]
        ]
        return newest_first(request, events)

    async def _notes(self, request):
        project, item = self._item(request)
        return newest_first(request, project.notes(item))

    async def _comment(self, request):
        project, item = self._item(request)
        item.remarks.append(Remark(BOT_LOGIN, project.saved((await request.json())["body"])))
        item.updated = tick()
        return project.notes(item)[-1]

    async def _review(self, request):
        """An unchanged line needs both of its numbers, and an added one only the new."""
        (project, pull), fields = self._item(request), await request.json()
        at = fields["position"]
        lines = project.diff_lines(pull, at["new_path"])
        if lines.get(at["new_line"], 0) != at.get("old_line") or project.diff_refs(pull).items() - at.items():
            raise error(
                web.HTTPBadRequest, '400 Bad request - Note {:line_code=>["must be a valid line code"]}'
            )
        inline = [(at["new_path"], at["new_line"], project.saved(fields["body"]))]
        return {"id": str(project.review(pull.number, BOT_LOGIN, "", inline=inline).id)}

    async def _file(self, request):
        text = git(
            self._project(request).path, "show", f"{request.query['ref']}:{request.match_info['path']}"
        )
        return {"content": b64encode(text.encode()).decode()}

    async def _branch(self, request):
        project, name = self._project(request), request.match_info["name"]
        return {"commit": {"id": found(project.tip(name))}, "protected": project.protects(name)}

    async def _commit(self, request):
        return {"parent_ids": self._project(request).parents(request.match_info["sha"])}

    async def _commit_pulls(self, request):
        project = self._project(request)
        project.sync()
        return [project.shown(pull) for pull in project.pulls if pull.sha == request.match_info["sha"]]

    async def _pipelines(self, request):
        pipeline = self._project(request).pipeline(request.query["sha"])
        return page(request, [pipeline] if pipeline else [])

    async def _jobs(self, request):
        project, number = self._project(request), int(request.match_info["id"])
        [commit] = [
            sha for sha, jobs in project.jobs.items() if jobs and project.pipeline(sha)["id"] == number
        ]
        jobs = project.latest_jobs(commit) if request.match_info["kind"] == "jobs" else []
        return page(
            request, [job for job in jobs if request.query.get("scope", job["status"]) == job["status"]]
        )

    async def _rerun(self, request):
        project = self._project(request)
        for commit in project.jobs:
            for job in project.latest_jobs(commit):
                if str(job["id"]) == request.match_info["id"] and job["status"] != "running":
                    project.set_ci(commit, "pending", name=job["name"])
                    return job
        raise error(web.HTTPForbidden, "403 Forbidden - Job is not retryable")

    async def _trace(self, request):
        jobs = {str(job.id): job for each in self._project(request).jobs.values() for job in each}
        log = found(jobs[request.match_info["id"]].log)
        return web.Response(
            text=f"{log}\nsection_end:1:step_script\r\x1b[0K\x1b[31;1mERROR: Job failed\x1b[0;m\n"
        )

    async def _git(self, request):
        return await serve_git(request, self._project(request))
