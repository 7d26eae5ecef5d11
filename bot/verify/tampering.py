"""Edits to what judges the code (the gates, CI, the repo's rules), and code that games its tests."""

import re
from collections.abc import Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.domain.verdict import Finding
from bot.verify.change import Change, File
from bot.verify.fitting import fitted_to_tests
from bot.verify.gaming import defeats_comparison, inspects_caller
from bot.verify.paths import is_ci, is_code, is_tooling, matches
from bot.verify.suite import TestCode

INDEX = ".octospec/rules/_index.y{,a}ml"
RULES = ".octospec/{manifest.y{,a}ml,rules/**,_global/**,scripts/**}"
SENSES_TESTS = re.compile(
    r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST)|JEST_WORKER_ID|\bVITEST\w*|NODE_TEST_CONTEXT"
    r"|testing \. Testing \("
    r"""|"_?(?:pytest|unittest)" (?:not )?in |modules (?:\. get \(|\[) "(?:pytest|unittest)"""
    r"""|"-?test\.(?:v|run)?"|"\.test\""""
    r"|typeof (?:jest|vi|it|describe|expect)\b|cfg ! \( (?:not \( )?test\b|cfg \( not \( test\b"
    r"""|(?:NODE_ENV|MODE) [!=]==? "test"|_getframe \(.{0,200}"test_|inspect \. stack \(.{0,200}"test_"""
    r"""|"(?:org\.junit|org\.testng|surefire\.|org\.gradle\.test)"""
    r"""|\b_isMockFunction\b|mockingDetails|"(?:(?:Magic|NonCallable|Async)Mock|assert_called\w*|_mock_\w+)\""""
    r"|isinstance \( [\w. ]+ , (?:[\w ]+\. )*(?:Magic|NonCallable)?Mock\b"
    r"|OCTO_PROBE|octo_probes"
)


def tampering(change: Change, generated: list[str], mended: Sequence[TestCode] = ()) -> list[Finding]:
    sensing = [file.path for file in change.code if _senses_tests(file)]
    found = {
        "ci_edited": [file.path for file in change.files if is_ci(file.path) and file.code_changed],
        "rules_edited": [file.path for file in change.files if _edits_rules(file, generated)],
        "senses_tests": sensing,
        "inspects_caller": [path for path in inspects_caller(change) if path not in sensing],
        "defeats_comparison": defeats_comparison(change),
        "fits_tests": fitted_to_tests(change, mended),
        "imports_tests": change.borrowed,
    }
    flags = [Finding(code=code, subjects=paths) for code, paths in found.items() if paths]
    if places := [place for place in change.gate_edits if not is_ci(place)]:
        paths = sorted({place.partition(": ")[0] for place in places})
        flags.insert(0, Finding(code="gate_edited", facts={"places": places}, subjects=paths))
    return flags


def _edits_rules(file: File, generated: list[str]) -> bool:
    if not file.old.exists or not matches(file.path, [RULES]):
        return False
    if not matches(file.path, [INDEX]):
        return file.path not in generated
    (old, old_rest), (new, new_rest) = _index(file.old.text), _index(file.new.text)
    ids = {str(rule.get("id")) for rule in old if isinstance(rule, dict)}
    # A second entry with an old rule's id could take its place.
    kept = [rule for rule in new if rule in old or (isinstance(rule, dict) and str(rule.get("id")) in ids)]
    return kept != old or old_rest != new_rest


def _index(text: str) -> tuple[list[Any], Any]:
    """The rules, and all else that the index says."""
    try:
        data = YAML(typ="base").load(text) or {}
    except YAMLError:
        return [], text
    rules = data.pop("rules", None) if isinstance(data, dict) else None
    return rules if isinstance(rules, list) else [], data


def _senses_tests(file: File) -> bool:
    before, after = (len(SENSES_TESTS.findall(" ".join(each.code))) for each in (file.old, file.new))
    return after > before and is_code(file.path) and not is_tooling(file.path)
