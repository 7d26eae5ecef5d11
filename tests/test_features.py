"""A feature is its folder and one line."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
FEATURES = ("loops", "improve", "multica")
LOAD_ALL = """
import sys
from aiohttp import web
import handlers.mcp, handlers.service
from bot.app.operations import operations
from handlers.cli import main
from handlers.console.app import mount_console

assert handlers.__file__.startswith(sys.path[0])
assert "cancel" in operations()
mount_console(web.Application(), None)
main()
"""


def test_without_its_features_the_bot_still_carries_out_a_change(tmp_path):
    source = tmp_path / "source"
    left_out = shutil.ignore_patterns("node_modules")
    for package in ("bot", "handlers", "prompts"):
        shutil.copytree(ROOT / package, source / package, ignore=left_out)
    registry = source / "bot/app/features.py"
    for name in FEATURES:
        shutil.rmtree(source / "bot/features" / name)
        registry.write_text(re.sub(rf'register\("{name}"\)\n', "", registry.read_text()))
    (source / "start.py").write_text(LOAD_ALL)

    ran = subprocess.run(
        [sys.executable, source / "start.py", "demo", "--json"],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8"},
        capture_output=True,
        text=True,
    )

    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["outcome"] == "Succeeded"


def test_the_command_line_starts_without_loading_a_feature():
    script = (
        "import sys; from handlers.features import provided; import handlers.cli;"
        "print(*sorted(dict(provided('cli', 'COMMANDS'))));"
        "print([name for name in sys.modules if name.startswith(('bot.features', 'dbos', 'sqlalchemy'))])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed.splitlines() == ["eval improve loops", "[]"]
