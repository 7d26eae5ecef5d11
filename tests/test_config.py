import pytest

from bot.config import ConfigError, load_config

CLEAN = """\
access:
  groups: ['0123e4']
budget: {daily: 50}
repos:
  web:
    url: /srv/web
    gates: [make test]
"""


def load(tmp_path, content):
    (tmp_path / "config.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(tmp_path / "config.yaml")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("['0123e4']", "0123e4"),
        CLEAN.replace("[make test]", "make test"),
        CLEAN.replace("50", "$50"),
        CLEAN + "notify:\nengine: ~\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    config = load(tmp_path, content)
    assert config == load(tmp_path, CLEAN) and config.access.groups == ["0123e4"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("gates", "gate"), "repos.web: unknown key 'gate'; the nearest known one is 'gates'"),
        (CLEAN.replace("  web", "\tweb"), "line 5"),
        (CLEAN + "repos: {}\n", "duplicate key"),
        (CLEAN.replace("50", "nan"), "budget.daily"),
        (CLEAN.replace("url: ", "url："), "line"),
        (CLEAN.replace("/srv/web", "https://me:hunter2@git.example/web"), "take the login out"),
        (CLEAN.replace("/srv/web", "ext::sh"), "not a git URL"),
        (CLEAN + "  api: {url: /srv/api, aliases: [Web]}\n", "points to both web and api"),
        (CLEAN + "notify: {default_dm: u_ann}\n", "dm:<uid>"),
        ("# 配置\n".encode("gbk") + CLEAN.encode(), "Save it as UTF-8"),
        ("- a list\n", "key: value"),
    ],
)
def test_a_broken_file_names_the_cause(tmp_path, content, words):
    with pytest.raises(ConfigError) as error:
        load(tmp_path, content)
    assert words in str(error.value) and "hunter2" not in str(error.value)


def test_a_folder_is_relative_to_the_file(tmp_path):
    assert load(tmp_path, "repos: {web: {url: ./web}}").repos["web"].url == str(tmp_path / "web")
