"""Reading a repo's own CI: which commands it runs on a pull request, with which services and variables."""

from bot.environment.ci import github, gitlab
from bot.environment.ci.jobs import Command, Container, Job, Purpose
from bot.environment.ci.other_repos import without_other_repos
from bot.environment.files import RepoFiles

__all__ = ["Command", "Container", "Job", "Purpose", "read_jobs"]


def read_jobs(files: RepoFiles) -> list[Job]:
    jobs = (*github.read_jobs(files), *gitlab.read_jobs(files))
    return [own for job in jobs if (own := without_other_repos(job, files))]
