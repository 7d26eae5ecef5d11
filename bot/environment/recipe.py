"""A recipe: how to set up and test a repo whose files don't tell, as the `setup` role worked it out."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from bot.config.model import Many, Port, ToolName, ToolVersion
from bot.environment.ci import Container
from bot.environment.ci.jobs import usable_variables
from bot.environment.discovery import with_services
from bot.environment.model import Environment, Source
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
    setup: Many[ShellCommand] | None = Field(
        None, description="Shell commands that install the dependencies, from the root."
    )
    gates: Many[ShellCommand] = Field(
        [], description="Shell commands, from the root, that together run every test of the repo."
    )

    def laid_over(self, found: Environment, *, trusted: bool, commit: str) -> Environment:
        """The environment that the repo's files give, with this recipe's keys in place of theirs."""
        containers = [Container(each.image, each.env, [], each.port) for each in self.services]
        environment = with_services(found, containers) if self.services else found
        environment = environment.with_gates(self.gates, Source.RECIPE) if self.gates else environment
        environment = environment.with_setup(self.setup) if self.setup is not None else environment
        update = {
            "source": Source.RECIPE,
            "pinned_tools": [Tool(name=name, version=version) for name, version in self.tools.items()],
            "env": found.env | usable_variables(self.env),
            "trusted": trusted,
            # Nothing says which files a recipe depends on, so it is tried anew on every base.
            "build_files": commit,
        }
        return environment.model_copy(update=update)
