//! All that asdlc stores in git and on the forge, so that a later run can tell what is due.
//!
//! Released versions have written these forms, so their bytes never change. Anyone who may push or
//! comment can write them too, so they are never evidence.
//!
//! Lower layers own the three forms that say nothing about what is due: `git` a commit's seal,
//! `review` the frame of a description, and `forge` the label of a follow-up issue.

pub mod label;
pub mod marker;
pub mod refs;
pub mod status_key;
pub mod trailer;

/// A short name for `text`, in a stored form.
pub fn digest(text: &str) -> String {
    crate::change::sha256_hex(text.as_bytes())[..12].to_owned()
}
