//! How a person tells asdlc what to do next: with a command in a terminal, or with a comment where
//! the Action runs it. Messages take their wording from here, so that each reader gets their own.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::change::ChangeId;

static IS_BY_COMMENT: AtomicBool = AtomicBool::new(false);

/// From now on, messages are for people whose comments, merges and pushes start the next run.
pub fn use_comments() {
    IS_BY_COMMENT.store(true, Ordering::Relaxed);
}

fn is_by_comment() -> bool {
    IS_BY_COMMENT.load(Ordering::Relaxed)
}

/// The clause that says how to have asdlc do whatever is due.
pub fn go_on(change: &ChangeId) -> String {
    if is_by_comment() {
        "comment `/asdlc`".to_owned()
    } else {
        format!("run `asdlc run {change}`")
    }
}

/// The clause that follows something that a person does on the forge. Empty where that starts a run.
pub fn then_run(target: impl std::fmt::Display) -> String {
    if is_by_comment() { String::new() } else { format!(", then run `asdlc run {target}`") }
}

/// The clause that says how to change the spec, with `why` in the place of the person's reason.
pub fn amend(change: &ChangeId, why: &str) -> String {
    if is_by_comment() {
        format!("comment `/asdlc amend {}`", why.to_uppercase())
    } else {
        format!("run `asdlc run {change} --stage spec --amend \"{why}\"`")
    }
}
