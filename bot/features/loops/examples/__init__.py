"""The loops that come with the package, to start from."""

import functools
from pathlib import Path

from ruamel.yaml import YAML

from bot.domain.request import Language
from bot.features.loops.graph import Definition


@functools.cache
def examples(language: Language = "en") -> dict[str, Definition]:
    return {path.stem: _load(path, language) for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def _load(path: Path, language: Language) -> Definition:
    """Read an example. Its `zh` has the name and the descriptions in Chinese, and the labels by node."""
    example = YAML(typ="safe").load(path)
    chinese = example.pop("zh")
    if language == "zh":
        example |= {"name": chinese["name"], "about": chinese["about"]}
        for each in example["inputs"]:
            each["about"] = chinese["inputs"][each["name"]]
        for node in example["nodes"]:
            node["label"] = chinese["labels"].get(node["id"], "")
    return Definition.model_validate(example)
