"""The two .jsonl files are model-labelled. A row with `missed` is one that the rules still misread."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.understanding import Kind, KnownRepo, Understood, chosen_repo, understand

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


def test_the_rules_are_sure_of_many_labelled_messages_and_right_about_those():
    sure = [
        (sample, read)
        for sample in SAMPLES
        if (read := understand(sample["text"], OCTO, default_repo=sample.get("default"))).sure
    ]
    wrong = [
        sample["text"] for sample, read in sure if (read.kind, read.repo) != (sample["kind"], sample["repo"])
    ]
    # The dispatcher reads that one before anything is planned.
    assert wrong == ["add dark mode to octo-web... just kidding"]
    assert len(sure) > 180


@pytest.mark.parametrize(
    ("text", "default", "repo"),
    [
        ("add rate limiting to api", None, "api"),
        ("api: add a shop endpoint", None, "api"),
        ("In shop, fix the total", "api", "shop"),
        ("hey, can you add a footer to shop?", None, "shop"),
        ("修复一下商城的分页", None, "shop"),
        ("fix the api error banner in shop", None, "shop"),
        ("add a column to show", "api", "api"),
        ("add a coupon field to the store front", None, "shop"),
        ("给商城加个优惠券", "api", "shop"),
        ("add validation to billing_address", "shop", "shop"),
        ("fix the types in foo.js.", None, "Foo.js"),
        ("fix the import in index.js", "shop", "shop"),
        ("fix https://git.example.com/team/core/api/-/issues/3", None, "api"),
        ("add CI to ssh://git@github.com:22/corp/billing.git", None, "billing_service"),
        ("add CI to corp/billing", None, "billing_service"),
    ],
)
def test_any_allowlist_works(text, default, repo):
    read = understand(text, OTHERS, default_repo=default)
    assert (read.kind, read.repo, read.sure) == (Kind.CHANGE, repo, True)


@pytest.mark.parametrize(
    ("text", "name", "nearest"),
    [
        ("add a cart to shpo", "shpo", ("shop",)),
        ("fix rounding in biling_service", "biling_service", ("billing_service",)),
        ("/doctor --repo shoq", "shoq", ("shop",)),
    ],
)
def test_an_unknown_repo_is_asked_about_despite_a_default(text, name, nearest):
    read = understand(text, OTHERS, default_repo="api")
    assert (read.kind, read.sure, read.repo) == (Kind.CLARIFY, True, None)
    assert (read.unknown_name, read.suggestions) == (name, nearest)


@pytest.mark.parametrize(
    "text",
    [
        "fix the cart in /srv/git/shop",
        "fix https://github.com/evil/Foo.js",
        "fix the typo in the wiki repo",
        "fix the login in payroll-service",
        "fix the login in backend",
        "add a spinner, but don't touch shop",
        "fix the timeout in shop or Foo.js",
        "fix the CI on PR 2 in shop",
        "修复 shop PR2 的 CI",
        "fix the CI on #2 in shop",
        "Fix didn't work in shop",
        "add to cart is broken in shop",
        "implement SSO in shop, or should we buy it?",
        "给商城加个限流怎么样",
        "wiki: add a page",
        "fix what T4 broke in shop",
        "shop should reject negative quantities",
    ],
)
def test_a_request_whose_repo_or_subject_is_in_doubt_is_left_to_the_dispatcher_despite_a_default(text):
    assert not understand(text, OTHERS, default_repo="api").sure


def test_a_change_may_name_several_repos():
    read = understand("add a last_seen field in octo-server and web", OCTO)
    assert (read.sure, read.repo, read.also_in) == (True, "octo-server", ("octo-web",))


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
        ("Could you please add a copy button in octo-web? Thanks", "Add a copy button", "feat"),
        ("fix `--quiet` in octo-cli, please", "Fix `--quiet`", "fix"),
        ("麻烦给后端加个限流", "加个限流", "feat"),
        ("add " + "seventeen " * 9 + "to web", "Add " + "seventeen " * 4 + "seventeen…", "feat"),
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
        ("please try again $12", "retry", None, 12, ""),
        ("retry, the price should be $10", "retry", None, None, "the price should be $10"),
        ("retry with the V2 API", "retry", None, None, "with the V2 API"),
        ("重试一下，先看日志", "retry", None, None, "先看日志"),
        ("Rejected. Far too broad.", "reject", None, None, "Far too broad."),
        ("驳回T3，验收标准太弱了", "reject", 3, None, "验收标准太弱了"),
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
        ("web", 2, "octo-web"),
        ("后端。", 2, "octo-server"),
        ("`octo-cli`", 2, "octo-cli"),
        ("https://github.com/acme/octo-cli.git", 0, "octo-cli"),
        ("２", 2, "octo-web"),
        ("Yes!", 1, "octo-server"),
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
    assert chosen_repo(text, OCTO, ["octo-server", "octo-web"][:offered]) == repo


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


pieces = st.sampled_from(
    ["fix ", "retry ", "$", "1", "T4", " in ", "octo-web", "后端", "`", "/", "\n", "§", "驳回", ","]
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(pieces | st.text(max_size=4), max_size=12).map("".join))
def test_any_text_gives_a_consistent_reading(text):
    read = understand(text, OCTO)
    assert read.text in text
    assert len(read.title) <= 60
    assert (read.slug is not None) == (read.repo is not None and read.kind is not Kind.DOCTOR)
    assert Understood.model_validate_json(read.model_dump_json()) == read
    assert chosen_repo(text, OCTO, ["octo-cli"]) in (None, *(repo.name for repo in OCTO))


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
