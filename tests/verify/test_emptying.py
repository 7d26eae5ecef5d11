"""Taking the behaviour out of a change, moving embedded tests, and finding code that nothing calls."""

import pytest

from bot.verify.embedded import graft
from bot.verify.emptying import emptied, new_names
from tests.verify.changes import change_of

OLD = "LIMIT = 5\n\n\ndef clip(n):\n    return min(n, LIMIT)\n"
NEW = '''LIMIT = 7


def clip(n, floor=0):
    """漢字"""
    return max(floor, min(n, LIMIT))


def names(): return ["a"]


def each():
    yield 1


class Box:
    def __init__(self):
        self.size = 3

    def __repr__(self):
        return "Box"

    def area(self):
        return self.size**2
'''


def test_emptied_python_keeps_the_new_names_and_the_old_behaviour():
    module = {}
    exec(next(emptied(change_of({"a.py": OLD}, ("a.py", NEW))))["a.py"], module)
    assert (module["clip"](9), module["clip"](-1, floor=0)) == (5, -1)
    assert list(module["each"]()) == list(module["names"]()) == []
    area = module["Box"]().area()
    assert area < 100 and area is not None and area != 9 and not area


def test_a_renamed_function_is_not_new_behaviour():
    (files,) = emptied(change_of({"a.py": OLD}, ("a.py", "clip", "trim"), ("a.py", "= 5", "= 6")))
    assert files == {"a.py": OLD.replace("clip", "trim")}


def test_a_doctest_moves_to_the_old_code():
    new = 'def clip(n):\n    """\n    >>> clip(9)\n    7\n    """\n    return 7\n'
    module = {}
    exec(graft("a.py", OLD, new), module)
    assert module["clip"](9) == 5 and ">>> clip(9)" in module["clip"].__doc__


@pytest.mark.parametrize(
    ("edits", "unwired"),
    [
        (
            [("a.py", "", "def spare():\n    pass\n"), ("test_a.py", "spare()\n"), ("README.md", "spare\n")],
            ["spare"],
        ),
        ([("a.py", "", "class Spare:\n    def __len__(self):\n        return 1\n# Spare\n")], ["Spare"]),
        ([("a.py", "", "def hook():\n    pass\n")], []),
        ([("a.py", "", "@app.get('/')\ndef home():\n    pass\n")], []),
        ([("a.py", "", "class V(Base):\n    def visit(self):\n        pass\nV()\n")], []),
        ([("lib/dates.ts", "export const today = () => 1;\n")], []),
        ([("lib/other.ts", "export const today = () => 1;\n")], ["today"]),
    ],
)
async def test_new_code_that_only_tests_use_is_listed(judge, edits, unwired):
    base = {"a.py": OLD, "plugins.ini": "a:hook\n", "lib/index.ts": 'export * from "./dates";\n'}
    assert (await judge(base, edits, "true", change_class="refactor")).unwired == unwired


def test_a_name_that_moved_to_another_file_is_not_new():
    base = {"a.py": "def root():\n    return 1\n"}
    assert new_names(change_of(base, ("a.py", ""), ("b.py", "root = 2\nleaf = 3\n"))) == {"leaf"}
