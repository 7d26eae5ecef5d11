"""The package works where there is no checkout."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]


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
