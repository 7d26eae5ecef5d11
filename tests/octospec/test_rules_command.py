import json
import os
import subprocess
import sys

import pytest

RULE = "---\ntype: Rule\nid: {}\npriority: 95\ninject_when: {{paths: ['**']}}\n---\nText"
INDEX = """rules:
- {id: api, priority: 60, load_bearing: true, inject_when: {paths: [api/*.go]}}
- {id: auth, inject_when: {touches: [auth]}}
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def rules(tmp_path):
    write(tmp_path / "plain/.octospec", {"manifest.yaml": "pin: 1.2.0", "rules/_index.yaml": INDEX})

    def run(*args, repo="plain"):
        command = [
            sys.executable,
            "-c",
            "from handlers.cli import main; main()",
            "rules",
            "--repo",
            repo,
            *args,
        ]
        env = {"PATH": os.environ["PATH"], "OCTO_CODE_DATA_DIR": str(tmp_path / "data")}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def injected(done):
    assert done.returncode == 0, done.stderr
    return [(each["id"], each["source"]) for each in json.loads(done.stdout)["injected"]]


@pytest.mark.parametrize(
    "file", ["./api/new.go", "docs/../api/new.go", "{}/plain/api/new.go", "{}/link/api/a.go"]
)
def test_a_file_can_be_named_in_any_way(rules, tmp_path, file):
    (tmp_path / "link").symlink_to("plain")
    assert injected(rules("--json", file.format(tmp_path))) == [("api", "repo")]


def test_each_rule_is_shown_with_its_reason(rules):
    done = rules("--touches", "auth", "api/a.go")
    first, second = done.stdout.splitlines()
    assert "load-bearing" in first and first.endswith("api/a.go matches api/*.go")
    assert second.endswith("touches auth") and "Global rules are left out" in done.stderr


def test_global_rules_come_from_the_folder_or_else_the_config(rules, tmp_path):
    write(tmp_path, {"spec/VERSION": "1.2.0", "spec/global/pr.md": RULE.format("pr")})
    write(tmp_path, {"config.yaml": f"octospec: {{source: {tmp_path / 'spec'}}}"})
    assert injected(rules("--json", "api/a.go")) == [("api", "repo"), ("pr", "global")]
    write(tmp_path, {"plain/.octospec/_global/security.md": RULE.format("security")})
    assert injected(rules("--json", "a.md")) == [("security", "global")]


def test_a_repo_that_is_not_onboarded_has_no_rules_and_says_so(rules):
    done = rules("--json", "a.go", repo=".")
    assert injected(done) == [] and "manifest.yaml" in done.stderr


def test_a_wrong_folder_or_file_is_wrong_usage(rules):
    for done, words in ((rules("a.go", repo="typo"), "not a folder"), (rules("../a.go"), "not a file in")):
        assert done.returncode == 2 and words in done.stderr
