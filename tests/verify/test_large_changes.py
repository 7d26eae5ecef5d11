"""The work on a large file grows with its size and no faster. Steps are counted, so no clock is involved."""

import random
import sys
import threading
import tracemalloc
from types import SimpleNamespace

import pytest

from bot.verify import syntax
from bot.verify.safety import find_unsafe
from bot.verify.weakening import weakened_in_text
from bot.workspace.git import Git
from handlers.demo.sample import CART, GATE, SAMPLE, TESTS
from tests.repos import git, make_repo
from tests.scripts import RED_TEST
from tests.verify.changes import change_of


def many(line, count):
    return "".join(line.format(n=n) for n in range(count))


def steps(work, *args):
    """Count the calls that the work makes. Listing a node's children counts once for each child."""
    counted = []

    def count(_frame, event, function):
        lists = event == "c_call" and function.__name__ in ("children", "named_children")
        counted.append(len(function()) if lists else 1)

    sys.setprofile(count)
    try:
        assert work(*args)
    finally:
        sys.setprofile(None)
    return sum(counted)


def read_code(path, text):
    return [file.new.outline for file in change_of({path: text}, (path, "", "\nend()")).code]


@pytest.mark.parametrize(
    ("path", "line"),
    [("app.py", "def f{n}(a):\n    return a + {n}\n"), ("app.js", "\n  .f{n}({n})")],
    ids=["functions", "a chain of calls"],
)
def test_four_times_the_code_takes_about_four_times_the_steps(path, line):
    _, few, more = (steps(read_code, path, "q\n" + many(line, count)) for count in (1, 100, 400))
    assert more < few * 5


def test_four_times_the_tests_take_about_four_times_the_steps():
    def match(count):
        path, text = "test_app.py", many("def test_{n}():\n    assert f({n})\n", count)
        change = change_of({path: text}, (path, "", "def test_new():\n    assert g()\n"))
        results = [SimpleNamespace(id=f"test_{n}", name=f"test_{n}", file=path) for n in range(count)]
        assert len(change.own_tests) == 1 and not list(weakened_in_text(change))
        return all(change.new_index.code_for(each).name == each.name for each in results)

    _, few, more = (steps(match, count) for count in (1, 100, 400))
    assert more < few * 5


def test_a_minified_file_takes_no_more_steps_for_being_longer():
    line = "function f{n}(a){{return a+{n}}};"
    _, few, more = (steps(read_code, "app.js", many(line, count)) for count in (1, 1000, 4000))
    assert more < few * 1.5


async def test_no_file_is_parsed_on_the_event_loop(judge, monkeypatch):
    threads, parser = set(), syntax.SgRoot

    def parse(*args):
        threads.add(threading.current_thread())
        return parser(*args)

    monkeypatch.setattr(syntax, "SgRoot", parse)
    assert (
        await judge(SAMPLE, [(CART, "- percent", "- min(percent, 50)"), (TESTS, RED_TEST)], GATE)
    ).accepted
    assert threads and threading.current_thread() not in threads


async def test_a_large_binary_is_searched_for_secrets_without_being_read_into_memory(tmp_path):
    folder, noise = make_repo(tmp_path / "repo"), random.Random(1).randbytes(2**21)
    (folder / "model.bin").write_bytes(noise + b"\0ghp_" + b"q7Zk2mW9xT4vB8nR3pL6hJ1sD5fG0cY2uE7a\0")
    git(folder, "add", "model.bin")
    git(folder, "commit", "-m", "Add a model")
    tracemalloc.start()
    try:
        [found] = await find_unsafe(Git(folder / ".git"), "HEAD~", "HEAD~", "HEAD", [])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.subjects == ["model.bin"] and peak < len(noise)
