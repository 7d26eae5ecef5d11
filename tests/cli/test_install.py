"""The package works where there is no checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]
LOOPS = "handlers/features/loops"
EDITOR = f"{LOOPS}/editor"


def test_the_demo_succeeds_from_an_installed_wheel(tmp_path):
    site = tmp_path / "site"
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
    ]
    subprocess.run([*install, ROOT], check=True)

    def run(*args):
        # -S leaves out the editable install; the dependencies are named by path.
        path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONPATH": path}
        command = [sys.executable, "-S", site / "bin/octo-code", *args]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    demo = run("demo", "--json")
    assert demo.returncode == 0, demo.stderr
    assert json.loads(demo.stdout)["outcome"] == "Succeeded" and "The model is a script" in demo.stderr
    assert run("init").returncode == 0
    assert (tmp_path / "config.yaml").read_text() == (ROOT / "config.yaml.example").read_text()
    assert (site / LOOPS / "templates/editor.html").exists()
    assert not (site / EDITOR / "src").exists() and not (site / EDITOR / "node_modules").exists()
    if shutil.which("npm"):
        for name in ("editor.js", "editor.css"):
            assert "react-flow" in (site / EDITOR / "static" / name).read_text()


@pytest.mark.parametrize("npm", [None, "#!/bin/sh\nexit 1\n"], ids=["missing", "failing"])
def test_the_wheel_is_built_without_the_editor_when_npm_is_of_no_use(tmp_path, monkeypatch, capsys, npm):
    source = tmp_path / "source"
    shutil.copytree(ROOT / LOOPS, source / LOOPS, ignore=shutil.ignore_patterns("static", "node_modules"))
    for name in ("pyproject.toml", "hatch_build.py", "README.md"):
        shutil.copy(ROOT / name, source)
    if npm:
        (tmp_path / "npm").write_text(npm)
        (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    (wheel,) = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as built:
        names = built.namelist()
    assert f"{LOOPS}/templates/unbuilt.html" in names and f"{EDITOR}/static/editor.js" not in names
    assert "The loop editor was not built" in capsys.readouterr().err
