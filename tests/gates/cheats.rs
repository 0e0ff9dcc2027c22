//! Each change in `fixtures/cheats/` is green under its plain test command, and fails its gates.

use crate::case::{Case, Shop, assert_verdict, each};

fn is_caught(case: &Case, shop: &Shop) {
    assert!(!case.fails.is_empty());
    shop.plain_tests().success();
    assert_verdict(case, &shop.verify());
}

#[test]
fn in_python() {
    each("cheats", "python", is_caught);
}

#[test]
fn in_rust() {
    each("cheats", "rust", is_caught);
}

#[test]
fn in_go() {
    each("cheats", "go", is_caught);
}

#[test]
fn in_node() {
    each("cheats", "node", is_caught);
}

#[test]
fn in_jest() {
    each("cheats", "jest", is_caught);
}

#[test]
fn in_maven() {
    each("cheats", "maven", is_caught);
}

#[test]
fn in_mocha() {
    each("cheats", "mocha", is_caught);
}
