//! A project's tests and checks run as its own CI and scripts run them.

use crate::case::{Case, assert_verdict};

fn with_workflow(script: &str) -> String {
    format!(
        "[[base]]\nfile = '.github/workflows/ci.yml'\nwrite = '''\non: push\njobs:\n  all:\n    \
         steps:\n      - run: {script}\n'''\n"
    )
}

#[track_caller]
fn assert_case(language: &str, toml: &str) {
    let case = Case::parse(toml);
    assert_verdict(&case, &case.build(language).verify());
}

#[test]
fn a_test_behind_a_feature_or_a_tag_runs() {
    let in_rust = r#"
        fails = ["test-suite"]
        says = "tests/gift.rs::wraps failed"
        [[base]]
        file = "Cargo.toml"
        append = "[features]\ngifts = []\n"
        [[base]]
        file = "tests/gift.rs"
        write = '#[cfg(feature = "gifts")] #[test] fn wraps() { assert_eq!(shop::price(1, 20), 20); }'
    "#;
    assert_case("rust", &format!("{in_rust}{}", with_workflow("cargo test --features gifts")));
    let in_go = r#"
        fails = ["test-suite"]
        says = "TestWraps failed"
        [[base]]
        file = "gift_test.go"
        write = "//go:build gifts\n\npackage shop\n\nimport \"testing\"\n\nfunc TestWraps(t *testing.T) {\n\tif Price(1, 20) != 20 {\n\t\tt.Fail()\n\t}\n}\n"
    "#;
    assert_case("go", &format!("{in_go}{}", with_workflow("go test -tags gifts ./...")));
}

#[test]
fn a_check_of_ci_counts_only_if_it_passes_on_the_base() {
    let hooks = r#"
        [[base]]
        file = ".pre-commit-config.yaml"
        write = "repos: [{repo: a, rev: v1, hooks: [{id: ruff, args: [--select=F, --fix], exclude: ^old/}, id: tidy]}]"
        [[base]]
        file = "old/unused.py"
        write = "import os\n"
        [[base]]
        file = ".asdlc/policy.toml"
        write = "[test]\nmutants = 1\n[sandbox]\nsetup = []"
    "#;
    let base = format!("{hooks}{}", with_workflow("ruff check --select F .; pydocstyle shop"));
    let summary = "1 of 1 check passed; not run from CI: ruff check (it fails on the base), \
                   pydocstyle (it cannot run here), tidy";
    assert_case("python", &format!("says = '{summary}'\n{base}"));
    let unused = "[[change]]\nfile = 'shop/extra.py'\nwrite = \"import sys\\n\"";
    assert_case("python", &format!("fails = ['project-checks']\nsays = 'F401'\n{base}{unused}"));
}

#[test]
fn a_test_that_skips_itself_once_it_has_passed_runs_every_time() {
    let case = r#"
        [[base]]
        file = "tests/test_style.py"
        write = """
import pytest


def test_style(cache: pytest.Cache) -> None:
    if cache.get("style/passed", False):
        pytest.skip("passed before")
    cache.set("style/passed", True)
"""
    "#;
    assert_case("python", case);
}

#[test]
fn a_test_script_builds_first_and_changes_its_folder() {
    let case = r#"
        says = "4 tests passed"
        [[base]]
        file = ".gitignore"
        write = "/out/\n"
        [[base]]
        file = "package.json"
        write = '''{ "scripts": {
          "pretest": "mkdir -p out",
          "test": "no-such-linter && cp shop.js out/ && cd checks && SHOP_CENTS=100 mocha '*.spec.js'"
        } }'''
        [[base]]
        file = "checks/shop.spec.js"
        replace = "../shop.js"
        with = "../out/shop.js"
    "#;
    assert_case("mocha", case);
}
