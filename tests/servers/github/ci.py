"""The routes for statuses, check runs, Actions runs and their logs."""

import zlib

from aiohttp import web

from tests.servers.github import replies
from tests.servers.github.replies import DATES, TIME, error, page, resource

RUNNER_FIELDS = "runner_id runner_name runner_group_id runner_group_name head_branch"


def progress(job):
    return {"status": "completed" if job.conclusion else "in_progress", "conclusion": job.conclusion}


def listing(name, items, request):
    return web.json_response({"total_count": len(items), name: page(items, request.query)})


class CiRoutes:
    """A part of GitHubServer. One id serves a job, its check run, its suite and its workflow run."""

    async def _get_status(self, request):
        repo, commit = self._repo(request, self._caller(request)), request.match_info["commit"]
        statuses = [
            {
                **DATES,
                "id": index,
                "node_id": f"S_{index}",
                "url": repo.url,
                "avatar_url": None,
                "context": name,
                "state": state,
                "description": description or None,
                "target_url": f"{self.url}/ci/{index}",
            }
            for index, (name, (state, description)) in enumerate(repo.statuses[commit].items())
        ]
        states = {status["state"] for status in statuses}
        return web.json_response(
            {
                # Pending also when there are none.
                "state": "failure"
                if "failure" in states
                else "success"
                if states == {"success"}
                else "pending",
                "sha": commit,
                "total_count": len(statuses),
                "statuses": page(statuses, request.query),
                "repository": replies.repository(self.url, repo),
                "commit_url": repo.url,
                "url": repo.url,
            }
        )

    async def _list_check_runs(self, request):
        repo, commit = self._repo(request, self._caller(request)), request.match_info["commit"]
        if not repo.checks_readable:
            raise error(web.HTTPForbidden, "Resource not accessible by personal access token")
        app = {
            **DATES,
            "id": 15368,
            "node_id": "A_15368",
            "slug": "github-actions",
            "name": "GitHub Actions",
            "owner": replies.user(self.url, "github"),
            "description": None,
            "external_url": self.url,
            "html_url": self.url,
            "permissions": {},
            "events": [],
        }
        output = dict.fromkeys(["title", "summary", "text"])
        runs = [
            {
                **self._job_body(repo, commit, job),
                **dict.fromkeys(["details_url", "external_id"]),
                "check_suite": {"id": job.id},
                "output": output | {"annotations_count": 0, "annotations_url": repo.url},
                "app": app | {"slug": job.app},
                "pull_requests": [],
            }
            for job in reversed(repo.jobs[commit])
        ]
        return listing("check_runs", runs, request)

    async def _list_runs(self, request):
        repo, commit = self._repo(request, self._caller(request)), request.query["head_sha"]
        links = "jobs logs check_suite cancel rerun artifacts workflow"
        runs = [
            {
                **resource(f"{repo.url}/actions/runs/{job.id}", links),
                **DATES,
                **progress(job),
                **dict.fromkeys(["id", "check_suite_id", "run_number"], job.id),
                **dict.fromkeys(["name", "display_title", "path"], job.workflow),
                **dict.fromkeys(["head_branch", "head_commit", "pull_requests"]),
                **dict.fromkeys(["repository", "head_repository"], replies.repository(self.url, repo)),
                "workflow_id": zlib.crc32(job.workflow.encode()),
                "event": job.event,
                "head_sha": commit,
            }
            for job in reversed(repo.jobs[commit])
            if job.app == "github-actions"
        ]
        return listing("workflow_runs", runs, request)

    async def _list_jobs(self, request):
        repo, commit, job = self._job(request)
        body = {
            **self._job_body(repo, commit, job),
            **dict.fromkeys(RUNNER_FIELDS.split()),
            **dict.fromkeys(["run_url", "check_run_url"], repo.url),
            "run_id": job.id,
            "workflow_name": job.workflow,
            "created_at": TIME,
            "labels": [],
        }
        return listing("jobs", [body], request)

    async def _rerun(self, request):
        repo, _, job = self._job(request)
        if not repo.can_rerun:
            raise error(web.HTTPForbidden, "Resource not accessible by personal access token")
        if job.conclusion != "failure":
            raise error(web.HTTPForbidden, "This workflow is already running")
        job.conclusion = None
        return web.json_response({}, status=201)

    async def _get_log(self, request):
        _, _, job = self._job(request)
        if job.log is None:
            raise error(web.HTTPGone, "Logs have expired")
        lines = [*job.log.split("\n"), "##[error]Process completed with exit code 1.", "Post job cleanup."]
        self._logs[str(job.id)] = "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in lines)
        raise web.HTTPFound(f"{self._storage_url}/{job.id}")

    async def _stored_log(self, request):
        """On another port, as logs are on another host. Such storage refuses a token that is not its own."""
        if "Authorization" in request.headers:
            raise web.HTTPUnauthorized
        return web.Response(text="\ufeff" + self._logs[request.match_info["id"]])

    def _job(self, request):
        repo = self._repo(request, self._caller(request))
        for commit, jobs in repo.jobs.items():
            for job in jobs:
                if str(job.id) == request.match_info["id"]:
                    return repo, commit, job
        raise error(web.HTTPNotFound, "Not Found")

    def _job_body(self, repo, commit, job):
        return {
            **resource(f"{repo.url}/actions/runs/{job.id}/job/{job.id}", ""),
            **progress(job),
            "id": job.id,
            "name": job.name,
            "head_sha": commit,
            "started_at": TIME,
            "completed_at": TIME if job.conclusion else None,
        }
