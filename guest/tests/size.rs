//! The guest stays small, and apart from asdlc.

use std::collections::BTreeSet;
use std::process::Command;

const MAX_CRATES: usize = 30;

#[test]
fn the_guest_needs_few_crates_and_none_of_asdlcs() {
    let listing = Command::new(env!("CARGO"))
        .args(["tree", "--offline", "--package=asdlc-guest", "--edges=normal", "--prefix=none"])
        .output()
        .unwrap();
    assert!(listing.status.success(), "{}", String::from_utf8_lossy(&listing.stderr));
    let listing = String::from_utf8(listing.stdout).unwrap();
    // Each line is a name and a version, and then remarks in brackets.
    let crates: BTreeSet<&str> =
        listing.lines().filter_map(|line| line.split(" (").next()).collect();
    assert!(crates.len() <= MAX_CRATES, "{} crates: {crates:?}", crates.len());
    let own: Vec<_> = crates.iter().filter(|name| name.starts_with("asdlc")).collect();
    assert_eq!(own.len(), 1, "{own:?}");
}
