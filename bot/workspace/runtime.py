"""What a repo's commands need besides its files."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from bot.config import Service
from bot.workspace.tools import Toolset

# CI's names for the root of the checkout, which its commands and variables may use.
ROOT_VARIABLES = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR")


class Setup(BaseModel, frozen=True):
    """The commands that install one project's dependencies."""

    project: str
    folder: str
    commands: list[str]


class Runtime(BaseModel, frozen=True):
    setups: list[Setup] = []
    toolset: Toolset = Toolset()
    services: list[Service] = []
    host_names: list[str] = []
    env: dict[str, str] = {}
    path: list[str] = []  # folders of the tree that go first on PATH
    # Whether set-up may use registry logins and reach private addresses.
    trusted: bool = True
    # A hash of the manifests, if set-up only installs what they name and so can serve other commits too.
    manifests: str | None = None
    attempt: int = 0  # raised to run set-up again although its result is cached

    def variables(self, tree: Path) -> Mapping[str, str]:
        env = dict.fromkeys(ROOT_VARIABLES, str(tree)) | self.env
        for name in ROOT_VARIABLES:
            for spelling in (f"${{{name}}}", f"${name}"):
                env = {key: value.replace(spelling, str(tree)) for key, value in env.items()}
        return env
