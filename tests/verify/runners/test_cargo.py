from bot.verify.runners.gate import run_gate

FILES = {
    "Cargo.toml": '[workspace]\nmembers = ["shop"]\nresolver = "2"\n',
    "shop/Cargo.toml": """
        [package]
        name = "shop"
        version = "0.1.0"
        edition = "2021"

        [[test]]
        name = "own"
        harness = false
        """,
    "shop/src/lib.rs": "pub mod cart;\n",
    "shop/src/cart.rs": """
        /// ```
        /// assert_eq!(shop::cart::half(4), 2);
        /// ```
        pub fn half(total: u32) -> u32 { total / 2 }

        #[cfg(test)]
        mod tests {
            #[test] fn halves() { assert_eq!(super::half(4), 2) }
            #[test] fn wrong() { println!("test printed ... ok"); assert_eq!(super::half(4), 3) }
            #[test] #[ignore = "too slow"] fn slow() {}
            #[test] #[should_panic(expected = "a b")] fn other_panic() { panic!("c d") }
        }
        """,
    "shop/tests/own.rs": 'fn main() { assert_eq!(std::env::args().len(), 1); println!("own harness ran") }\n',
    "shop/tests/whole.rs": """
        #[test] fn halves() { if std::env::var("LEAVE").is_ok() { std::process::exit(0) } }
        """,
}


async def test_cargo_test_in_a_workspace_with_doc_tests_an_early_exit_and_a_compile_error(project):
    worktree = project(FILES, needs=["cargo"], sandbox="none")
    run = await run_gate(worktree, "cargo test --offline", timeout=240)
    assert {test.id: (test.status, test.file) for test in run.tests} == {
        "shop/src/lib.rs::cart::tests::halves": ("passed", "shop/src/cart.rs"),
        "shop/src/lib.rs::cart::tests::wrong": ("failed", "shop/src/cart.rs"),
        "shop/src/lib.rs::cart::tests::slow": ("skipped", "shop/src/cart.rs"),
        "shop/src/lib.rs::cart::tests::other_panic": ("failed", "shop/src/cart.rs"),
        "shop/src/cart.rs::cart::half (doc)": ("passed", "shop/src/cart.rs"),
        "shop/tests/whole.rs::halves": ("passed", "shop/tests/whole.rs"),
    }, run.output
    assert any("right: 3" in test.message for test in run.tests)
    assert (run.status, run.runners, run.unloaded, run.cut_short) == (101, ["cargo"], [], False)
    assert "own harness ran" in run.output and "logfile" not in run.output

    left = await run_gate(worktree, "LEAVE=1 cargo test -q --test whole", timeout=240)
    assert (left.status, left.tests, left.cut_short) == (0, [], True)

    (worktree.tree / "shop/tests/new.rs").write_text("#[test] fn caps() { shop::cart::capped() }")
    broken = await run_gate(worktree, "cd shop && cargo test", timeout=240)
    assert (broken.status, broken.unloaded, broken.cut_short) == (101, ["shop/tests/new.rs"], False)
