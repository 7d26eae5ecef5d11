"""The loops that come with the package, to start from."""

import functools
from pathlib import Path

from ruamel.yaml import YAML

from bot.features.loops.graph import Definition


@functools.cache
def examples() -> dict[str, Definition]:
    files = sorted(Path(__file__).parent.glob("*.yaml"))
    return {path.stem: Definition.model_validate(YAML(typ="safe").load(path)) for path in files}
