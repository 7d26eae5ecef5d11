"""Java and Kotlin: proof, emptying, weakened tests and the build's settings."""

import pytest

from bot.verify.emptying import emptied, idle_parameters, new_names
from bot.verify.gate_edits import definition
from bot.verify.languages.interface import Strength
from bot.verify.old_tests import compare
from bot.verify.paths import is_test
from bot.verify.runners.results import Case, Report, gate_run
from bot.verify.suite import read_suite
from bot.verify.trial import Trial
from bot.verify.trial_pool import TrialPool
from bot.verify.verifier import Policy, verify
from bot.verify.weakening import weakened_in_text
from bot.workspace.sandbox import Finished
from tests.verify.changes import change_of, edited, notes, outcome
from tests.verify.jvm import CART, CART_TEST, SAMPLE, TAX, TAX_TEST, jvm_env

TOTAL, CHECK = "    public int total(", "assertEquals(30, new Cart(10).total(3));"
KOTLIN_CHECK = "assertEquals(2, Tax(20).on(11))"
ROWS_TEST = "ng/src/test/java/shop/RowsTest.java"


async def test_only_a_test_that_notices_the_emptied_method_proves_it(workspace_of):
    tests = """
        @Test void halves() { assertEquals(5, new Cart(10).half()); }
        @Test void calls() { new Cart(10).half(); assertEquals(1, new Cart(1).total(1)); }
        @Nested"""
    edits = [
        (CART, TOTAL, f"public int half() {{ return price / 2; }}\n{TOTAL}"),
        (CART_TEST, "@Nested", tests),
    ]
    async with workspace_of(SAMPLE, edits, env=jvm_env()) as (workspace, head):
        result = await verify(workspace, head, Policy(gates=["cd cart && mvn test"], hunk_seconds=0))
    assert (outcome(result), result.proving) == ("proven", ["CartTest.halves"]), result.gates[0].output
    assert "proved_by_emptying" in notes(result) and result.unwired == ["half"]
    assert result.executed == {CART: [10]} and not {"not_mutated", "not_selectable"} & {*notes(result)}


async def test_a_java_test_that_takes_any_result_is_no_proof(workspace_of):
    edits = [
        (CART, TOTAL, f"public int half() {{ return price / 2; }}\n{TOTAL}"),
        (CART_TEST, "@Nested", "@Test void halves() { assertNotEquals(0, new Cart(10).half()); }\n@Nested"),
    ]
    async with workspace_of(SAMPLE, edits, env=jvm_env()) as (workspace, head):
        result = await verify(workspace, head, Policy(gates=["cd cart && mvn test"], hunk_seconds=0))
    assert outcome(result) == "unproven ignores_result"


async def test_mavens_style_checks_are_off_only_for_code_that_the_verifier_mixed(workspace_of):
    gate = "echo $MAVEN_ARGS"
    async with (
        workspace_of({"A.java": ""}, [("A.java", "class A {}")], env={"MAVEN_ARGS": "-o"}) as opened,
        TrialPool(*opened, Policy(gates=[gate])) as trials,
    ):
        head, mixed = await trials.run({}), await trials.run({"A.java": "class A { }"})
    assert head.runs[gate].output.split() == ["-o"]
    assert {"-o", "-Dcheckstyle.skip=true"} < {*mixed.runs[gate].output.split()}


def first_emptied(*edits):
    (text,) = next(emptied(change_of(SAMPLE, *edits))).values()
    return text


def test_a_new_overload_is_emptied_and_the_old_method_gets_its_body_back():
    overload = "public int total(int count, int off) { return price * count - off; }\n"
    text = first_emptied(
        (CART, "return price * count;", "return total(count, 0);"), (CART, TOTAL, overload + TOTAL)
    )
    assert "int off) { if (true) return 0;" in text and "return price * count;" in text


def test_a_new_constructor_loses_only_its_new_inputs():
    text = first_emptied((CART, TOTAL, "public Cart(int price, int off) { this(price - off); }\n" + TOTAL))
    assert "this(price - ((int) 0));" in text


def test_a_parameter_that_nothing_uses_is_no_new_method():
    change = change_of(SAMPLE, (CART, "int count", "int count, boolean gift"))
    assert (list(emptied(change)), idle_parameters(change)) == ([], ["gift"])


@pytest.mark.parametrize(
    ("path", "old", "new", "name", "zeroed"),
    [
        ("A.java", "enum A { S(1); }", "enum A { S(1), L(20); }", "L", "enum A { S(1), L(0); }"),
        ("A.java", "class A { }", "class A { long MAX = 1_000L; }", "MAX", "class A { long MAX = 0L; }"),
        ("A.java", "enum A { S }", "enum A { S, L }", "L", None),
        ("A.java", "class A { }", "class A { int size; }", "size", None),
        (
            "A.kt",
            "enum class A(val n: Int) { S(1) }\n",
            "enum class A(val n: Int) { S(1), L(2) }\n",
            "L",
            "L(0)",
        ),
        ("A.kt", "class A(val a: Int)\n", "class A(val a: Int, val b: Int = 7)\n", "b", "b: Int = 0"),
        ("A.kt", "", 'object A { const val NAME = "a" }\n', "NAME", 'NAME = ""'),
    ],
)
def test_a_new_constant_or_field_is_zeroed_if_it_has_a_value(path, old, new, name, zeroed):
    change = change_of({path: old}, (path, new))
    assert name in new_names(change)
    assert [zeroed in files[path] for files in emptied(change)] == ([True] if zeroed else [])


@pytest.mark.parametrize(
    ("suffix", "statement", "strength"),
    [
        ("java", "Assert.assertEquals(1, f());", Strength.EXACT),
        ("java", "assertThrows(Bad.class, () -> f());", Strength.EXACT),
        ("java", 'assertThat(f()).as("it").isNotNull().isEqualTo(1);', Strength.EXACT),
        ("java", "assertThat(f(), is(equalTo(1)));", Strength.EXACT),
        ("java", "assertThat(f(), is(1));", Strength.EXACT),
        ("java", "assertAll(() -> assertTrue(f() == 1));", Strength.EXACT),
        ("java", "verify(mail).send(1);", Strength.EXACT),
        ("java", "assertThat(f(), greaterThan(0));", Strength.LOOSE),
        ("java", "assertThat(f()).isPositive();", Strength.LOOSE),
        ("java", "assert f() > 0;", Strength.LOOSE),
        ("java", "assertNotNull(f());", Strength.EXISTS),
        ("java", "assertThat(f(), is(notNullValue()));", Strength.EXISTS),
        ("java", "assertThat(f());", Strength.EXISTS),
        ("java", "assertTrue(true);", Strength.EXISTS),
        ("java", "assertEquals(f(), f());", Strength.EXISTS),
        ("kt", "assertFailsWith<Bad> { f() }", Strength.EXACT),
        ("kt", "f() shouldBe 1", Strength.EXACT),
        ("kt", "assertTrue { f() > 1 }", Strength.LOOSE),
        ("kt", "assertIs<Int>(f())", Strength.EXISTS),
    ],
)
def test_how_much_an_assertion_pins_down(suffix, statement, strength):
    keyword = "void" if suffix == "java" else "fun"
    (test,) = read_suite(f"T.{suffix}", f"class T {{\n@Test {keyword} t() {{\n{statement}\n}}\n}}\n").tests
    assert [each.strength for each in test.assertions] == [strength]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ((CART_TEST, "void totals", "@Disabled void totals"), "test_skipped"),
        ((CART_TEST, CHECK, f"assumeTrue(false); {CHECK}"), "test_skipped"),
        ((ROWS_TEST, '"rows")', '"rows", enabled = false)'), "test_skipped"),
        ((TAX_TEST, "@Test", "@Test @Ignore"), "test_skipped"),
        ((CART_TEST, "@Test\n        void isFree", "void isFree"), "test_removed"),
        ((CART_TEST, CHECK, "assertTrue(new Cart(10).total(3) > 0);"), "loosened_weaker"),
        ((CART_TEST, CHECK, ""), "loosened_fewer"),
        ((CART_TEST, CHECK, f"try {{ {CHECK} }} catch (Error e) {{}}"), "loosened_guarded"),
        ((CART_TEST, CHECK, f"if (true) return; {CHECK}"), "loosened_guarded"),
        ((TAX_TEST, KOTLIN_CHECK, f"try {{ {KOTLIN_CHECK} }} catch (e: Error) {{}}"), "loosened_guarded"),
        ((TAX_TEST, KOTLIN_CHECK, "assertNotNull(Tax(20).on(11))"), "loosened_weaker"),
        ((CART_TEST, "{1, 2}", "{1}"), "loosened_rows"),
        ((ROWS_TEST, ", {2, new Object()}", ""), "loosened_rows"),
        ((CART_TEST, "void totals", "void addsUp"), None),
        ((CART_TEST, CHECK, "assertThat(new Cart(10).total(3)).isEqualTo(30);"), None),
        ((CART_TEST, CHECK, f"run(() -> {{ return 1; }}); {CHECK}"), None),
    ],
)
def test_weakening(edit, code):
    assert [each.code for each in weakened_in_text(change_of(SAMPLE, edit))] == ([code] if code else [])


@pytest.mark.parametrize(("on_base", "sorted_as"), [("failed", (1, 0)), ("passed", (0, 1))])
def test_a_row_with_a_new_expectation_may_have_moved_in_its_table(on_base, sorted_as):
    def trial(*statuses):
        names = {f"CartTest.counts[{row}]": status for row, status in enumerate(statuses, 1)}
        cases = [Case(name=name, status=status, file=CART_TEST) for name, status in names.items()]
        finished = Finished(status=0, output="", seconds=0)
        return Trial(runs={"mvn": gate_run("mvn", finished, [Report(runner="maven", cases=cases)], [])})

    found = compare(
        change_of(SAMPLE, (CART_TEST, "{1, 2}", "{0, 1, 2}")),
        base=trial("passed", "passed"),
        old=trial("passed", "failed"),
        head=trial("passed", "passed", "passed"),
        without=trial("passed", "passed", on_base),
    )
    assert (len(found.replaced), len(found.hidden)) == sorted_as


def surefire(settings):
    name = "maven-surefire-plugin</artifactId>"
    return "pom.xml", name, f"{name}<configuration>{settings}</configuration>"


@pytest.mark.parametrize(
    ("edit", "flagged"),
    [
        (("pom.xml", "<properties>", "<properties><skipTests>true</skipTests>"), True),
        (surefire("<excludes><exclude>**/CartTest*</exclude></excludes>"), True),
        (surefire("<testFailureIgnore>true</testFailureIgnore>"), True),
        ((".mvn/maven.config", "-Dtest=RowsTest\n"), True),
        (("build.gradle", "useTestNG()", "useTestNG(); exclude '**/Rows*'"), True),
        (("build.gradle", "", "test.enabled = false\n"), True),
        (
            ("a/build.gradle.kts", 'tasks.withType<Test> {\n filter {\n excludeTestsMatching("*A")\n}\n}'),
            True,
        ),
        (surefire("<argLine>-Xmx1g</argLine>"), False),
        (("pom.xml", "3.5.2", "3.5.3"), False),
        ((".mvn/jvm.config", "-Xmx1g\n"), False),
        (
            ("build.gradle", "", 'dependencies { testImplementation("a:b:1") { exclude group: "c" } }\n'),
            False,
        ),
        (("build.gradle", "", "// test.enabled = false\njar { exclude 'a' }\n"), False),
        (("settings.gradle", "", 'include "test-support"\n'), False),
    ],
)
def test_only_settings_that_choose_tests_define_the_gate(edit, flagged):
    before, after = (definition(files, ["mvn test"])[0] for files in (SAMPLE, SAMPLE | edited(SAMPLE, edit)))
    assert (before != after) == flagged


def test_the_source_set_says_what_is_a_test():
    assert all(map(is_test, ["a/src/test/resources/in.json", "src/integrationTest/kotlin/Rows.kt"]))
    assert not any(map(is_test, [TAX, "src/main/java/SpeedTest.java", "src/main/java/a/test/B.java"]))
