"""`.octospec/manifest.yaml`, read from a commit."""

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.config.model import Many
from bot.problems import Stop
from bot.workspace.git import Git


class Verify(BaseModel):
    gate: Many[str] = []


class Manifest(BaseModel):
    verify: Verify | None = None


async def read_manifest(git: Git, commit: str) -> Manifest | None:
    for path in (".octospec/manifest.yaml", ".octospec/manifest.yml"):
        if (content := await git.read(commit, path)) is not None:
            try:
                return Manifest.model_validate(YAML(typ="safe").load(content) or {})
            except (YAMLError, ValidationError) as error:
                raise Stop("octospec_broken", path=path, detail=str(error)) from None
    return None
