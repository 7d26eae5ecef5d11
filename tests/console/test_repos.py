"""The pages about repos and backtests, over records that the test writes."""

from playwright.async_api import expect

from bot.domain.backtest import NO_ENVIRONMENT, Attempt, Record, Replay
from bot.environment.model import Environment, Project
from bot.environment.records import ProjectState, Readiness
from bot.environment.sources import records_of
from bot.workspace.mirror import Mirror
from tests.browser import accessibility_faults
from tests.console.desk import open_desk
from tests.console.editor import photograph

API = Project(folder="api", ecosystem="go", setup=["go mod download"], candidates=[["go test ./..."]])
WEB = Project(folder="web", ecosystem="node", candidates=[["npm test"]])
FOUND = Environment(projects=[API, WEB], service_names=["redis:7 on port 6379"], env={"API_KEY": "hunter2"})
TRIED = ProjectState(
    suites=[["go test ./..."]],
    linters=["go vet ./..."],
    red=["go vet ./..."],
    left_out=["make e2e"],
    tests=214,
    seconds=192,
    gate_seconds={"go test ./...": 180, "go vet ./...": 12},
)
WRONG = Attempt(outcome="Succeeded", is_proven=True, is_solved=False, seconds=300, usd=1.5)
SOLVED = Attempt(outcome="Succeeded", is_proven=True, is_solved=True, seconds=240, usd=0.5)
REPLAYS = [
    Replay(
        commit="a" * 40,
        subject="Cap <b>discounts</b>",
        verdict="proven",
        seconds=40,
        attempts={"opus": WRONG},
    ),
    Replay(commit="b" * 40, subject="Add a fee", verdict="proven", seconds=35, attempts={"opus": SOLVED}),
    Replay(commit="c" * 40, subject="Port it", verdict=NO_ENVIRONMENT, seconds=2, findings=["No `go` here."]),
]


def store(desk, name):
    """Record what was found of a repo, and a backtest of it. Gives the backtest's address."""
    services, repo = desk.worker.services, desk.worker.config.repos[name]
    records = records_of(repo, Mirror(services.data / "mirrors", repo.url), services.sandbox, services.caches)
    records.keep_latest(repo, FOUND)
    records.keep_readiness(
        FOUND, Readiness(commit="d" * 40, versions={"go": "1.24.1"}, projects={API.name: TRIED})
    )
    path = Record.path(services.data, name)
    Record(url=repo.url, version="1.0", replays={each.commit: each for each in REPLAYS}).save(path)
    return f"repos/backtests/{path.stem}"


async def test_a_person_sees_the_environment_gates_and_backtests_of_their_own_repos(tmp_path, browser):
    async with open_desk(tmp_path, browser) as desk:
        await desk.sign_in("u_eve")
        assert "Not prepared yet" in (await desk.get("repos"))[1]
        own, hidden = store(desk, "shop"), store(desk, "vault")
        _, html = await desk.get("repos")
        assert "API_KEY" in html and "vault" not in html and hidden not in html
        assert not any(b"hunter2" in each.read_bytes() for each in tmp_path.rglob("*.json"))
        assert [(await desk.get(each))[0] for each in (own, hidden, "repos/backtests/x")] == [200, 404, 404]

        page = await desk.visit("u_eve", "repos")
        await expect(page.get_by_label("shop")).to_contain_text("Partly prepared")
        await expect(page.locator("dd")).to_contain_text(["go 1.24.1", "redis:7"])
        gates = [
            "go vet ./... Fails 12 s",
            "go test ./... Passes 3 min",
            "make e2e Can't run here",
            "npm test Not run",
        ]
        await expect(page.locator("tbody tr")).to_contain_text(gates)
        await photograph(page, "repos-en")
        await page.get_by_role("link", name="3 commits").click()
        await expect(page.locator("tbody tr")).to_have_text("opus 1 / 2 1 $2 9 min")
        await expect(page.locator(".replay")).to_contain_text(
            ["<b>discounts</b>", "Solved", "No environment"]
        )
        await photograph(page, "backtest-en")

        await page.set_viewport_size({"width": 375, "height": 740})
        await page.emulate_media(color_scheme="dark")
        await page.get_by_role("link", name="中文").click()
        await expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
        for path, words in ((own, "已证明但有错"), ("repos", "部分就绪")):
            await page.goto(desk.url(path))
            await expect(page.locator("main")).to_contain_text(words)
            await photograph(page, f"{'backtest' if path == own else path}-zh")
            assert await accessibility_faults(page) == []
            assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")

        # What was found with other settings says nothing of these.
        repos = desk.worker.config.repos
        repos["shop"] = repos["shop"].model_copy(update={"gates": ["make test"]})
        assert "Not prepared yet" in (await desk.get("repos"))[1]
