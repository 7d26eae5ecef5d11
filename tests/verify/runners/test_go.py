from bot.verify.runners.gate import run_gate
from tests.verify.go import GO_ENV

HEAD = 'package {}\nimport ("fmt"; "os"; "testing")\nvar _, _ = fmt.Print, os.Exit\n'
FILES = {
    "svc/go.mod": "module example.com/m\n\ngo 1.21\n",
    "svc/cart/cart_test.go": HEAD.format("cart")
    + """
func TestWrong(t *testing.T) {
    fmt.Println("--- PASS: TestPrinted (0.00s)")
    t.Fatal("want 500, got 200")
}
func TestCap(t *testing.T) {
    t.Run("at half", func(t *testing.T) { t.Parallel(); t.Log("chatter") })
    t.Run("later", func(t *testing.T) { t.Skip() })
}
""",
    "svc/broken/a_test.go": HEAD.format("broken") + "func TestNew(t *testing.T) { Capped() }\n",
    "svc/empty/empty.go": "package empty\n",
    "svc/fine/a_test.go": HEAD.format("fine") + "func TestFine(t *testing.T) {}\n",
    "svc/left/a_test.go": HEAD.format("left") + "func TestMain(m *testing.M) { os.Exit(0) }\n",
    "svc/panics/a_test.go": HEAD.format("panics")
    + "func TestBeside(t *testing.T) { t.Parallel() }\n"
    + 'func TestA(t *testing.T) { panic("boom") }\nfunc TestB(t *testing.T) {}\n',
}


async def test_go_test_with_failures_build_errors_early_exits_and_cached_results(project):
    # Sandbox off, to keep a build cache between runs: compiling the standard library is slow.
    env = GO_ENV | {"GOFLAGS": f"-vet=off {GO_ENV['GOFLAGS']}"}
    worktree = project(FILES, needs=["go"], sandbox="none", env=env)
    gate = "cd svc && go test -failfast ./cart ./broken ./empty ./fine"
    run = await run_gate(worktree, gate, timeout=240)
    assert {test.id: (test.status, test.file) for test in run.tests} == {
        "svc:example.com/m/cart::TestWrong": ("failed", "svc/cart/cart_test.go"),
        "svc:example.com/m/cart::TestCap": ("passed", "svc/cart/cart_test.go"),
        "svc:example.com/m/cart::TestCap/at_half": ("passed", "svc/cart/cart_test.go"),
        "svc:example.com/m/cart::TestCap/later": ("skipped", "svc/cart/cart_test.go"),
        "svc:example.com/m/fine::TestFine": ("passed", "svc/fine/a_test.go"),
    }, run.output
    assert any("want 500, got 200" in test.message for test in run.tests)
    assert (run.status, run.runners, run.unloaded, run.cut_short) == (
        1,
        ["go"],
        ["example.com/m/broken"],
        False,
    )
    assert "undefined: Capped" in run.output and "--- FAIL: TestWrong" in run.output
    assert "chatter" not in run.output and '"Action"' not in run.output

    again = await run_gate(worktree, "go -C svc test -json ./fine", timeout=240)
    assert [test.file for test in again.tests] == ["svc/fine/a_test.go"]
    assert '"Action":"pass"' in again.output and "(cached)" not in again.output

    left = await run_gate(worktree, "cd svc/left && go test .", timeout=240)
    assert (left.status, left.cut_short) == (0, True)
    panicked = await run_gate(worktree, "cd svc/panics && go test", timeout=240)
    assert ([test.status for test in panicked.tests], panicked.cut_short) == (["failed"], True)


async def test_modules_of_one_name_in_two_subfolders_keep_their_tests_apart(project):
    test = 'package app\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {}\n'
    module = {"go.mod": "module app\n", "a_test.go": test}
    files = {f"{folder}/{name}": text for folder in "ab" for name, text in module.items()}
    worktree = project(files, needs=["go"], sandbox="none", env=GO_ENV)
    run = await run_gate(worktree, "cd a && go test ./... && cd ../b && go test ./...", timeout=240)
    assert {test.id: test.file for test in run.tests} == {
        "a:app::TestIt": "a/a_test.go",
        "b:app::TestIt": "b/a_test.go",
    }
