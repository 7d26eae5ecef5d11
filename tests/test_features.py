"""A feature is its folders and one line."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.console.desk import open_desk, person

ROOT = Path(__file__).parent.parent
FEATURES = ("loops", "improve", "multica")


def without_features(source):
    """Copy the source, and remove each feature's folders and its line."""
    for package in ("bot", "handlers", "prompts"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("node_modules"))
    registry = source / "bot/app/features.py"
    for name in FEATURES:
        shutil.rmtree(source / "bot/features" / name)
        shutil.rmtree(source / "handlers/features" / name)
        registry.write_text(registry.read_text().replace(f'register("{name}")\n', ""))
    return source


def test_without_its_features_the_bot_still_works(tmp_path):
    source = without_features(tmp_path / "source")
    script = shutil.copy(ROOT / "tests/without_features.py", source)

    ran = subprocess.run(
        [sys.executable, script, "demo", "--json"],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8", "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )

    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["outcome"] == "Succeeded"


async def test_help_and_the_menu_name_what_a_feature_adds(tmp_path):
    async with open_desk(tmp_path) as desk:
        assert "`/loops` · `/doctor`" in desk.say("help", person("u_ann"))[0].text
        await desk.sign_in("u_ann")
        assert re.search(r">Tasks</a>\s*<a [^>]*>Loops</a>\s*<a [^>]*>Repos<", (await desk.get("loops"))[1])
        assert ".loop " in (await desk.get("loops.css"))[1]


def test_the_command_line_starts_without_loading_a_feature():
    script = (
        "import sys; from handlers.features import provided; import handlers.cli;"
        "print(*sorted(dict(provided('cli', 'COMMANDS'))));"
        "print([name for name in sys.modules if name.startswith(('bot.features', 'dbos', 'sqlalchemy'))])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed.splitlines() == ["eval improve loops", "[]"]
