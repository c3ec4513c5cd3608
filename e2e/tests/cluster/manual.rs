//! The examples in the manual, run as they are written. `e2e/manual/run_page.py` runs one page.

use kuberein_e2e::*;

fn assert_examples_work(place: &str) {
    let pages = run(command("find").args([place, "-name", "*.md"]), "");
    assert!(!pages.is_empty());
    let failure = |page| try_run(&mut run_page(page), "").err();
    let failures: Vec<_> = pages.lines().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_readme_and_the_first_steps_work() {
    assert_examples_work("README.md");
    assert_examples_work("docs/get-started");
}

#[test]
fn the_guides_work() {
    assert_examples_work("docs/guides");
}

#[test]
fn the_reference_is_right() {
    assert_examples_work("docs/reference");
}
