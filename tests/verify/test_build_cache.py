from bot.verify.verifier import Policy, verify

BASE = {"go.mod": "module example.test/a\n", "README.md": "a\n"}


async def test_later_runs_get_what_the_baseline_built_and_cannot_add_to_it(workspace_of, tmp_path):
    log, cache = tmp_path / "log", "$HOME/.cache/go-build"
    gate = f"mkdir -p {cache}; echo had $(ls {cache}) >> {log}; touch {cache}/$(cat README.md)"
    for text in ("b\n", "c\n"):
        async with workspace_of(BASE, [("README.md", text)]) as (workspace, head):
            assert (await verify(workspace, head, Policy(gates=[gate], change_class="docs"))).accepted
    assert log.read_text().splitlines() == ["had", "had a", "had a"]
