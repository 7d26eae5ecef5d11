"""GitHub's `${{ … }}` expressions, as far as they can be worked out without a run."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

EXPRESSION = re.compile(r"\$\{\{(.{0,500}?)\}\}", re.DOTALL)
# Comparisons of names and texts only, so that working one out is always quick.
PLAIN = re.compile(r"(?:'[^']*'|&&|\|\||[!=<>]=?|[\w.,()\s-])*+")
KNOWN_ONLY_IN_A_RUN = re.compile(
    r"\b(?:needs|steps|inputs|vars|secrets)\.|github\.(?:repository|actor|event\.)"
)
FUNCTIONS = {
    "startsWith": lambda text, start: str(text).lower().startswith(str(start).lower()),
    "endsWith": lambda text, end: str(text).lower().endswith(str(end).lower()),
    "contains": lambda text, part: str(part).lower() in str(text).lower(),
    "always": lambda: True,
    "success": lambda: True,
    "failure": lambda: False,
    "cancelled": lambda: False,
}

_jinja = SandboxedEnvironment(undefined=jinja2.ChainableUndefined)


def fill(text: str, context: Mapping[str, Any]) -> str:
    """`text` with its expressions worked out. One that can't be becomes empty."""

    def value(found: re.Match[str]) -> str:
        result = _evaluate(found[1], context)
        return result if isinstance(result, str) else ""

    return EXPRESSION.sub(value, text)


def may_hold(condition: str, context: Mapping[str, Any]) -> bool:
    """Whether an `if:` can be true on a pull request."""
    condition = EXPRESSION.sub(r"\1", condition).strip()
    if not condition:
        return True
    if KNOWN_ONLY_IN_A_RUN.search(condition):
        return not re.search(r"github\.ref\s*==|refs/tags|secrets\.", condition)
    return _evaluate(condition, context) not in (None, False, "", "false")


def _evaluate(expression: str, context: Mapping[str, Any]) -> Any:
    """GitHub's syntax is Jinja's, but for its operators and the hyphens in names."""
    if len(expression) > 500 or not PLAIN.fullmatch(expression):
        return None
    parts = re.split(r"('[^']*')", expression)
    for index in range(0, len(parts), 2):
        code = re.sub(r"\.([A-Za-z_][\w-]*)", r"['\1']", parts[index])
        parts[index] = re.sub(r"!(?!=)", " not ", code).replace("&&", " and ").replace("||", " or ")
    with contextlib.suppress(jinja2.TemplateError, TypeError, ValueError, RecursionError):
        return _jinja.compile_expression("".join(parts).strip())(**FUNCTIONS, **context)
    return None
