"""Turning an environment into what the sandbox needs, with its toolchains installed."""

from collections.abc import Sequence

from bot.domain.problems import Problem, Stop
from bot.environment.model import Environment, Project
from bot.workspace.runtime import Runtime, Setup
from bot.workspace.tool_store import ToolStore
from bot.workspace.tools import Tool


def tools_of(environment: Environment, projects: Sequence[Project]) -> list[Tool]:
    pinned = {tool.name for tool in environment.pinned_tools}
    found = [*(tool for project in projects for tool in project.tools), *environment.service_tools]
    return [*environment.pinned_tools, *(tool for tool in found if tool.name not in pinned)]


async def provision(
    store: ToolStore, environment: Environment, attempt: int = 0
) -> tuple[Runtime, dict[str, Problem]]:
    """The runtime, and by name the projects that it leaves out because their tools can't be had."""
    projects, problems = environment.projects, dict[str, Problem]()
    try:
        toolset = await store.provide(tools_of(environment, projects))
    except Stop:
        # One project's toolchain must not hold up the others.
        projects = []
        for project in environment.projects:
            try:
                toolset = await store.provide(tools_of(environment, [*projects, project]))
                projects.append(project)
            except Stop as stop:
                problems[project.name] = stop.problem
        if not any(project.candidates and project.tools for project in projects):
            raise
    setups = [
        Setup(project=each.name, folder=each.folder, commands=each.setup) for each in projects if each.setup
    ]
    runtime = Runtime(
        setups=setups,
        toolset=toolset,
        services=environment.services,
        host_names=environment.host_names,
        env=environment.env,
        path=[project.programs for project in projects if project.programs][:1] or [".venv/bin"],
        trusted=environment.trusted,
        manifests=environment.build_files if all(each.tools for each in projects if each.setup) else None,
        attempt=attempt,
    )
    return runtime, problems
