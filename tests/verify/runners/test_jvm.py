"""Maven and Gradle, offline, on the project in `jvm_sample`."""

from dataclasses import replace

import pytest

from bot.verify.emptying import emptied
from bot.verify.runners.gate import run_gate
from bot.workspace.git import Git
from tests.repos import git
from tests.verify.changes import change_of, edited
from tests.verify.jvm import CART, CART_TEST, SAMPLE, TAX, TAX_TEST, jvm_env

JUNIT_5 = {
    f"{CART_TEST}::CartTest.totals": "failed",
    f"{CART_TEST}::CartTest.counts[1]": "passed",
    f"{CART_TEST}::CartTest.counts[2]": "passed",
    f"{CART_TEST}::CartTest.later": "skipped",
    f"{CART_TEST}::CartTest.Empty.isFree": "passed",
}
WRONG = (CART_TEST, "(30,", "(31,")
NEW_JAVA = """
    public enum Size { S(1), L(2); Size(int n) {} }
    public record Line(String name, long cents) { public Line { assert name != null; } }
    public Cart() { this(5); }
    public Cart(java.util.List<String> names, double rate, String... rest) {
        this.price = names == null ? 1 : (int) rate + rest.length;
    }
    public void clear() { System.gc(); }
    public <T> T same(T value) { return value; }
    public char mark() { return 'é'; }
    public Long big() { return 1L; }
    public int[] all() { return new int[] {price}; }
    public java.util.Map<String, Short> byName() { return java.util.Map.of("a", (short) 1); }
    public int total("""
NEW_KOTLIN = """
    constructor(name: String, rate: Double) : this(percent = name.length + rate.toInt())
    val label: String
        get() = "$percent %"
    val half get() = percent / 2
    fun twice(price: Int) = 2 * on(price)
    fun steps() = listOf(percent)
    fun next(): Tax = Tax(percent + 1)
    fun <T> keep(value: T?): T? { return value }
    fun names(): List<String> { return listOf("é") }
    fun show() { println(percent) }
    fun on("""
KOTLIN_TEST = """
    @Test
    fun emptied() {
        val tax = Tax(20)
        assertEquals("0 0 0 [] [] null ", "${Tax("a", 2.0).percent} ${tax.half} ${tax.twice(10)} " +
            "${tax.steps()} ${tax.names()} ${tax.keep(1)} ${tax.label}")
    }
    @Test"""


@pytest.fixture
def sample(project):
    def make(files, folder=""):
        worktree = project(
            {folder + path: text for path, text in files.items()}, sandbox="none", env=jvm_env()
        )
        git(worktree.tree, "init", "-q")
        git(worktree.tree, "add", ".")
        return replace(worktree, git=Git(worktree.tree / ".git", worktree.tree))

    return make


def statuses(run, folder=""):
    return {test.id.removeprefix(folder): test.status for test in run.tests}


async def test_maven_behind_make_in_a_subfolder_runs_emptied_code_and_names_each_tests_file(sample):
    change = change_of(SAMPLE, (CART, "    public int total(", NEW_JAVA), (TAX, "    fun on(", NEW_KOTLIN))
    files = SAMPLE | next(emptied(change)) | edited(SAMPLE, WRONG, (TAX_TEST, "    @Test", KOTLIN_TEST))
    files["Makefile"] = (
        "test:\n\tmvn -q -fae test org.apache.maven.plugins:maven-failsafe-plugin:integration-test\n"
    )
    files["cart/target/surefire-reports/TEST-Old.xml"] = '<testsuite><testcase name="old"/></testsuite>'
    run = await run_gate(
        sample(files, "api/"), "cd api && make test", timeout=280, junit=["**/*-reports/TEST-*.xml"]
    )
    rows = "ng/src/test/java/shop/RowsTest.java::RowsTest.positive"
    assert statuses(run, "api/") == JUNIT_5 | {
        "legacy/src/test/java/shop/CartTest.java::CartTest.totals": "passed",
        "legacy/src/test/java/shop/CartIT.java::CartIT.totals": "passed",
        f"{rows}[1, java.lang.Object](1)": "passed",
        f"{rows}[2, java.lang.Object](2)": "passed",
        f"{TAX_TEST}::TaxTest.is a share (rounded)": "passed",
        f"{TAX_TEST}::TaxTest.emptied": "passed",
    }, run.output
    assert all(test.id.startswith(f"{test.file}::") for test in run.tests)
    assert (run.status, run.runners, run.unloaded, run.cut_short) == (2, ["maven"], [], False)


async def test_gradle_runs_a_task_that_is_up_to_date_and_names_what_does_not_compile(sample):
    worktree = sample(SAMPLE | edited(SAMPLE, WRONG))
    gate = "gradle --offline --build-cache test --continue"
    first = await run_gate(worktree, gate, timeout=280, junit=["*/build/test-results/**/*.xml"])
    rows = {key: status for key, status in statuses(first).items() if key not in JUNIT_5}
    assert JUNIT_5.items() <= statuses(first).items() and len(rows) == 2, first.output
    assert (first.status, first.runners, first.cut_short) == (1, ["gradle"], False)

    (worktree.tree / CART_TEST).write_text(SAMPLE[CART_TEST].replace("total(3)", "sum(3)"))
    second = await run_gate(worktree, gate, timeout=280)
    assert (statuses(second), second.unloaded) == (rows, [CART_TEST]), second.output
