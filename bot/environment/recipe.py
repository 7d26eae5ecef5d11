"""A recipe: how to set up and test a repo whose files don't tell, as the `setup` role worked it out."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from bot.config.model import Many, Port, ToolName, ToolVersion
from bot.environment.ci import Container
from bot.environment.ci.jobs import usable_variables
from bot.environment.discovery import with_services
from bot.environment.model import Environment, Project, Source
from bot.workspace.tools import Tool

# Committed to the repo, a recipe is the team's own word and needs no acceptance.
RECIPE_FILE = ".octo-code.yaml"

ShellCommand = Annotated[str, StringConstraints(pattern=r"\S", max_length=4000)]


class RecipeService(BaseModel):
    model_config = ConfigDict(extra="forbid")

    image: str = Field(description="mysql, mariadb, postgres or redis, with a tag such as `postgres:16`.")
    env: dict[str, str] = Field(
        {}, description="The variables of its Docker image, such as POSTGRES_PASSWORD."
    )
    port: Port | None = None


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tools: dict[ToolName, ToolVersion] = Field(
        {},
        description='conda-forge packages, each with a version or "", such as {"node": "22", "gettext": ""}.',
    )
    services: list[RecipeService] = Field([], description="Started on localhost, empty, before each gate.")
    env: dict[str, str] = Field({}, description="Variables for set-up and the gates.")
    setup: Many[ShellCommand] = Field(
        [], description="Shell commands that install the dependencies, from the root."
    )
    gates: Many[ShellCommand] = Field(
        min_length=1, description="Shell commands, from the root, that together run every test of the repo."
    )

    def environment(self, *, trusted: bool, build_files: str) -> Environment:
        project = Project(
            folder="",
            ecosystem="recipe",
            tools=[Tool(name=name, version=version) for name, version in self.tools.items()],
            setup=self.setup,
            candidates=[self.gates],
            programs=".venv/bin",
        )
        environment = Environment(
            source=Source.RECIPE,
            projects=[project],
            env=usable_variables(self.env),
            trusted=trusted,
            build_files=build_files,
        )
        return with_services(
            environment, [Container(each.image, each.env, [], each.port) for each in self.services]
        )
