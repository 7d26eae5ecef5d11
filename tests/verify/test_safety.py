import random
import string

import pytest

from bot.domain.secrets import find_secrets
from bot.verify.verifier import Policy, verify
from tests.verify.changes import outcome


def noise(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


TOKEN = "ghp_" + noise(36)
BASE = {"README.md": "hello\n", "deploy/keys.txt": "none\n"}
POLICY = Policy(gates=["true"], change_class="chore")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"url = 'https://x:{TOKEN}@example.test'", "GitHub token"),
        ("AKIA" + noise(16, string.ascii_uppercase + "234567"), "AWS access key"),
        ("sk-ant-api03-" + noise(90), "Anthropic key"),
        ("-----BEGIN RSA PRIVATE" + f" KEY-----\n{noise(64)}\n", "private key"),
        (f'const apiKey = "{noise(32, "0123456789abcdef")}";', "password or key"),
        (f"DB_PASSWORD={noise(40)}", "password or key"),
        (f"postgres://app:{noise(40)}@db.internal/app", "password in a URL"),
    ],
)
def test_a_secret_is_named_by_its_kind(text, kind):
    assert find_secrets(text) == [kind]


@pytest.mark.parametrize(
    "text",
    [
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7" + "EXAMPLE",
        f'"integrity": "sha512-{noise(86)}=="',
        f"example.test/lib v1.2.3 h1:{noise(43)}=",
        'token = os.environ["A_VERY_LONG_NAME_OF_A_TOKEN"]',
        'password = "your-password-goes-in-here"',
        "token = read_the_token_from_the_keychain",
        'if pem.startswith("-----BEGIN PRIVATE KEY-----"):',
        "postgres://postgres:postgres@localhost/app",
        "task-list-of-the-things-that-are-still-left-to-do",
    ],
)
def test_hashes_placeholders_and_names_are_no_secrets(text):
    assert find_secrets(text) == []


async def test_a_secret_that_a_later_commit_removes_is_still_unsafe(workspace_of):
    async with workspace_of(BASE, [("机密 a.cfg", TOKEN)], [("机密 a.cfg", "gone")]) as (workspace, head):
        result = await verify(workspace, head, POLICY)
        assert (await verify(workspace, head, POLICY, since=f"{head}^")).accepted
    assert outcome(result) == "unsafe secret" and result.reasons[0].subjects == ["机密 a.cfg"]
    assert TOKEN not in result.model_dump_json() and not result.gates


async def test_a_secret_in_a_commit_message_is_unsafe(workspace_of):
    async with workspace_of(BASE, [("README.md", "hi\n")], message=f"Use {TOKEN}") as (workspace, head):
        assert outcome(await verify(workspace, head, POLICY)) == "unsafe secret_in_message"


async def test_moving_a_line_that_the_base_already_has_publishes_nothing(judge):
    base = BASE | {"a.cfg": f"one\nkey {TOKEN}\n"}
    edits = [("a.cfg", "one\n"), ("b.cfg", f"two\nthree\nkey {TOKEN}\n")]
    assert (await judge(base, edits, "true", change_class="chore")).accepted


@pytest.mark.parametrize("pattern", ["deploy", "deploy/", "deploy/**", "**/*.txt"])
async def test_moving_a_file_out_of_a_protected_path_is_unsafe(judge, pattern):
    result = await judge(BASE, [("deploy/keys.txt", None), ("keys", "none\n")], "true", protected=[pattern])
    assert outcome(result) == "unsafe protected" and result.reasons[0].subjects == ["deploy/keys.txt"]
