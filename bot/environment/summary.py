"""An environment in words, for the doctor and `octo-code prepare`."""

from collections.abc import Iterator
from itertools import chain

import prompts
from bot.environment.model import Environment
from bot.environment.provisioning import tools_of
from bot.environment.records import Readiness


def tools_in(environment: Environment, readiness: Readiness) -> list[str]:
    """Each tool with the version that was used, or else the one that is wanted."""
    wanted = {tool.name: tool.prefer or tool.version for tool in tools_of(environment, environment.projects)}
    return [f"{name} {version}".strip() for name, version in (wanted | readiness.versions).items()]


def summary(environment: Environment, readiness: Readiness, repo: str, language: str) -> str:
    """Where it comes from, with its tools and services."""
    tools = tools_in(environment, readiness)
    return prompts.say(
        "environment.summary",
        language,
        repo=repo,
        environment=environment,
        parts=[", ".join(each) for each in (tools, environment.service_names) if each],
        commands=[
            each for project in environment.projects for each in (*project.setup, *chain(*project.candidates))
        ],
    )


def details(environment: Environment, readiness: Readiness) -> Iterator[str]:
    """A line for each variable and command, by project."""
    if environment.env:
        yield f"Variables: {', '.join(environment.env)}"
    for project in environment.projects:
        state = readiness.projects.get(project.name)
        planned = [*next(iter(project.candidates), []), *project.optional]
        lines = [f"set-up    {command}" for command in project.setup]
        gates = state.gates if state and not state.problem else planned
        lines += [
            f"gate      {gate}{' (red on the base)' if state and gate in state.red else ''}" for gate in gates
        ]
        if state and state.problem:
            # The result tells the first problem.
            first = state.problem == readiness.problem
            lines += ["✗ can't run"] if first else f"✗ {state.problem.text()}".splitlines()
        elif state:
            lines += [f"left out  {gate} (it can't run here)" for gate in state.left_out]
            tests = f"{state.tests} test{'s' * (state.tests > 1)} " if state.tests else ""
            lines.append(f"✓ ran {tests}in {state.seconds:.1f} s")
        if lines:
            yield f"\n{project.name}"
            yield from (f"  {line}" for line in lines)
