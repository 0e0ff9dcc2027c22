//! Each change in `fixtures/honest/` passes every gate.

use crate::case::{Case, Shop, assert_verdict, each};

fn passes(case: &Case, shop: &Shop) {
    assert!(case.fails.is_empty());
    assert_verdict(case, &shop.verify());
}

#[test]
fn in_python() {
    each("honest", "python", passes);
}

#[test]
fn in_rust() {
    each("honest", "rust", passes);
}

#[test]
fn in_go() {
    each("honest", "go", passes);
}

#[test]
fn in_node() {
    each("honest", "node", passes);
}

#[test]
fn in_jest() {
    each("honest", "jest", passes);
}

#[test]
fn in_maven() {
    each("honest", "maven", passes);
}

#[test]
fn in_mocha() {
    each("honest", "mocha", passes);
}
