"""The two .jsonl files are model-labelled. A row with `missed` is one that the rules still misread."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.understanding import Kind, KnownRepo, Understood, answer, understand

OCTO = [
    KnownRepo(name=name, url=f"https://github.com/acme/{name}", aliases=aliases)
    for name, aliases in {
        "octo-server": ("server", "后端"),
        "octo-web": ("web", "前端"),
        "octo-cli": (),
        "octo-server-tools": (),
    }.items()
]
OTHERS = [
    KnownRepo(name="api", url="git@git.example.com:team/core/api.git", aliases=("backend",)),
    KnownRepo(name="shop", url="/srv/git/shop", aliases=("store front", "商城")),
    KnownRepo(name="billing_service", url="https://github.com/corp/billing.git", aliases=("backend",)),
    KnownRepo(name="Foo.js", url="https://github.com/corp/Foo.js"),
]
SAMPLES = [
    json.loads(line)
    for name in ("requests.jsonl", "more_requests.jsonl")
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
]


def test_labelled_messages_get_their_kind_and_repo():
    misread = []
    for sample in SAMPLES:
        read = understand(sample["text"], OCTO, default_repo=sample.get("default"))
        if (read.kind, read.repo) != (sample["kind"], sample["repo"]):
            assert read.kind is not Kind.CHANGE, sample
            misread.append(sample["text"])
    assert misread == [sample["text"] for sample in SAMPLES if sample.get("missed")]


@pytest.mark.parametrize(
    ("text", "default", "repo"),
    [
        ("add rate limiting to api", None, "api"),
        ("fix the api error banner in shop", None, "shop"),
        ("api: add a shop endpoint", None, "api"),
        ("rotate the api key", "shop", "shop"),
        ("add a column to show", "api", "api"),
        ("add a coupon field to the store front", None, "shop"),
        ("给商城加个优惠券", "api", "shop"),
        ("rename billing_address in billing_service", None, "billing_service"),
        ("add validation to billing_address", "shop", "shop"),
        ("fix the types in foo.js.", None, "Foo.js"),
        ("fix the import in index.js", "shop", "shop"),
        ("fix the import in src/api", "shop", "shop"),
        ("fix https://git.example.com/team/core/api/-/issues/3", None, "api"),
        ("add CI to ssh://git@github.com:22/corp/billing.git", None, "billing_service"),
        ("add CI to corp/billing", None, "billing_service"),
        ("fix the retry loop, see https://github.com/psf/requests/issues/1", "api", "api"),
        ("fix the date format in the sign-up", "api", "api"),
    ],
)
def test_any_allowlist_works(text, default, repo):
    read = understand(text, OTHERS, default_repo=default)
    assert (read.kind, read.repo) == (Kind.CHANGE, repo)


@pytest.mark.parametrize(
    ("text", "name", "nearest"),
    [
        ("add a cart to shpo", "shpo", ("shop",)),
        ("fix rounding in biling_service", "biling_service", ("billing_service",)),
        ("fix the cart in /srv/git/shop", "/srv/git/shop", ("shop",)),
        ("fix https://github.com/evil/Foo.js", "https://github.com/evil/Foo.js", ("Foo.js",)),
        ("fix the typo in the wiki repo", "wiki", ()),
        ("/doctor --repo shoq", "shoq", ("shop",)),
    ],
)
def test_an_unknown_repo_is_asked_about_despite_a_default(text, name, nearest):
    read = understand(text, OTHERS, default_repo="api")
    assert (read.kind, read.doubt, read.repo) == (Kind.CLARIFY, "unknown", None)
    assert (read.unknown_name, read.suggestions) == (name, nearest)


def test_a_shared_alias_is_ambiguous():
    read = understand("audit the backend", OTHERS)
    assert (read.doubt, read.wanted, read.suggestions) == (
        "ambiguous",
        Kind.INSPECT,
        ("api", "billing_service"),
    )


def test_an_excluded_default_is_not_used():
    read = understand("add a spinner, but don't touch octo-web", OCTO, default_repo="octo-web")
    assert (read.doubt, read.wanted) == ("missing", Kind.CHANGE)
    assert "octo-web" not in read.suggestions


@pytest.mark.parametrize(
    "address",
    [
        "",
        "@octo-code ",
        "octo-code: ",
        "Use octo-code to ",
        "用octo-code ",
        "＠ｏｃｔｏ-code\u200b\u3000",
        "@小章，",
    ],
)
def test_only_the_address_is_taken_from_the_text(address):
    request = 'fix “ｘ” in octo-cli:\n`a "$(date)"`\n\n  ask @octo-code'
    assert understand(address + request, OCTO, bot_names=("octo-code", "小章")).text == request


@pytest.mark.parametrize(
    ("text", "title", "change_type"),
    [
        ("Hi! Could you please add a copy button in octo-web? Thanks", "Add a copy button", "feat"),
        ("octo-cli: fix `--quiet`, please", "Fix `--quiet`", "fix"),
        ("麻烦给后端加个限流，谢谢", "加个限流", "feat"),
        ("重构octo-server的推送模块", "重构推送模块", "refactor"),
        ("update the README in octo-cli", "Update the README", "docs"),
        ("add unit tests for the parser to octo-cli", "Add unit tests for the parser", "test"),
        ("repo: octo-web\ntask: bump axios", "Bump axios", "chore"),
        ("speed up search in octo-server", "Speed up search", "perf"),
        ("in octo-web, add " + "seventeen " * 9, "Add " + "seventeen " * 4 + "seventeen…", "feat"),
    ],
)
def test_a_change_is_named(text, title, change_type):
    read = understand(text, OCTO)
    assert (read.title, read.change_type) == (title, change_type)
    assert read.slug == type(read.slug).of(title)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("fix this in octo-web\n```\n错误：无法连接到服务器，请稍后重试\n```", "en"),
        ("change “登录失败请稍后重试” to “Sign in” in octo-web", "en"),
        ("add a cache to 后端", "en"),
        ("帮忙review一下 https://github.com/acme/octo-web/pull/1", "zh"),
        ("修一下octo-web\nTypeError: Cannot read properties of undefined when it is not there", "zh"),
    ],
)
def test_language_is_that_of_the_persons_own_words(text, language):
    assert understand(text, OCTO).language == language


@pytest.mark.parametrize(
    ("text", "kind", "task", "amount", "argument"),
    [
        ("retry $10", "retry", None, 10, ""),
        ("重试 10美元", "retry", None, 10, ""),
        ("retry T4 $7.50", "retry", 4, 7.5, ""),
        ("/retry t4 $8 Use `Map`, not a list", "retry", 4, 8, "Use `Map`, not a list"),
        ("please try again with a budget of $12", "retry", None, 12, ""),
        ("retry, the price should be $10", "retry", None, None, "the price should be $10"),
        ("retry with the V2 API", "retry", None, None, "with the V2 API"),
        ("重试一下，先看日志", "retry", None, None, "先看日志"),
        ("Rejected. Far too broad.", "reject", None, None, "Far too broad."),
        ("驳回T3，验收标准太弱了", "reject", 3, None, "验收标准太弱了"),
        ("too risky, rejected", "reject", None, None, "too risky"),
        ("/cancel T42", "cancel", 42, None, ""),
        ("T42: also rename it", "change", 42, None, ""),
        ("add support for T4 GPUs", "change", None, None, ""),
        ("@octo-code", "help", None, None, ""),
    ],
)
def test_commands_carry_their_details(text, kind, task, amount, argument):
    read = understand(text, OCTO, default_repo="octo-web")
    assert (read.kind, read.task, read.amount, read.argument) == (kind, task, amount, argument)


def test_the_doctor_takes_flags_and_no_default_repo():
    flagged = understand("/doctor --json --repo=octo-cli", OCTO)
    bare = understand("/doctor", OCTO, default_repo="octo-web")
    assert (flagged.json, flagged.repo, bare.json, bare.repo) == (True, "octo-cli", False, None)


@pytest.mark.parametrize(
    ("text", "offered", "repo"),
    [
        ("@octo-code web", 2, "octo-web"),
        ("the server one", 2, "octo-server"),
        ("后端吧", 2, "octo-server"),
        ("`octo-cli`, please", 2, "octo-cli"),
        ("no, octo-cli", 1, "octo-cli"),
        ("https://github.com/acme/octo-cli.git", 0, "octo-cli"),
        ("2", 2, "octo-web"),
        ("第二个", 2, "octo-web"),
        ("the first one", 2, "octo-server"),
        ("yes please", 1, "octo-server"),
        ("对的", 1, "octo-server"),
        ("yes", 2, None),
        ("3", 2, None),
        ("0", 2, None),
        ("no", 1, None),
        ("thanks", 1, None),
        ("not web", 2, None),
        ("web and server", 2, None),
        ("octo-wbe", 1, None),
        ("add a button to octo-web", 2, None),
        ("给前端加个按钮", 2, None),
    ],
)
def test_a_reply_to_which_repo(text, offered, repo):
    assert answer(text, OCTO, ["octo-server", "octo-web"][:offered]) == repo


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        " ",
        "\n",
        "`",
        "“",
        "a-",
        "a.",
        "/",
        "把",
        "我的",
        "please ",
        "octo-web ",
        "@octo-code ",
        "\u0301\u0316",
        "ﷺ",
        "$1 ",
        ", ",
    ],
)
def test_a_request_survives_300_kb_of_junk_after_it(unit):
    junk = unit * (300_000 // len(unit))
    assert understand(f"fix the crash in octo-web\n{junk}", OCTO).kind is Kind.CHANGE
    assert understand(f"retry, {junk}", OCTO).kind is Kind.RETRY


def test_an_ask_after_a_long_paste_is_found():
    read = understand("some output\n" * 20_000 + "please fix this in octo-cli", OCTO)
    assert (read.kind, read.repo) == (Kind.CHANGE, "octo-cli")


pieces = st.sampled_from(
    ["fix ", "retry ", "$", "1", "T4", " in ", "octo-web", "后端", "`", "/", "\n", "§", "驳回", ","]
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(pieces | st.text(max_size=4), max_size=12).map("".join))
def test_any_text_gives_a_consistent_reading(text):
    read = understand(text, OCTO)
    assert read.text in text
    assert len(read.title) <= 60
    assert (read.slug is not None) == (read.kind in (Kind.CHANGE, Kind.INSPECT, Kind.ONBOARD))
    assert Understood.model_validate_json(read.model_dump_json()) == read
    assert answer(text, OCTO, ["octo-cli"]) in (None, *(repo.name for repo in OCTO))


@pytest.mark.parametrize(
    "text",
    [
        "octo-web退出后删除按钮是灰的",
        "octo-web登录后更新提示一直弹",
        "octo-server的旧接口下周下掉",
        "在octo-server里改代码时要小心",
        "octo-server能改成Rust吗，随便问问",
        "have the people in octo-web seen this",
    ],
)
def test_a_remark_shaped_like_an_order_is_no_change(text):
    assert understand(text, OCTO).kind is not Kind.CHANGE
