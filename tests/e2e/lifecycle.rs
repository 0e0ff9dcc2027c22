//! The life of a change on GitHub, in the container.

use xtask::world::{Host, Sample};

use crate::common::lifecycle;
use crate::on_github;

#[test]
fn a_requirement_becomes_two_pull_requests() {
    let world = on_github(&Sample::Python.script());
    lifecycle::a_requirement_becomes_two_pull_requests(Host::GitHub, world);
}

#[test]
fn a_named_repository_needs_no_checkout_and_a_dry_run_changes_nothing() {
    let world = on_github(&Sample::Python.script());
    lifecycle::a_named_repository_needs_no_checkout_and_a_dry_run_changes_nothing(
        Host::GitHub,
        world,
    );
}
