//! The key in the status comment's marker, which says what was last done to which commit.

use std::fmt;

use crate::oid::Oid;

/// The name of the commit status that holds the gates' verdict. Branch rules require it by name.
pub const COMMIT_STATUS: &str = "asdlc/verify";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatusKey {
    /// No commit is marked, or there is no status comment.
    Empty,
    /// The spec passed lint at this commit.
    SpecReady(Oid),
    /// The gates passed `head`, for the spec whose commit has the short id `spec`.
    Verified { head: Oid, spec: String },
    /// This commit passed, and lacks only a writer's approval.
    Unapproved(Oid),
    /// A key that this version does not write. It is kept as it is.
    Unknown(String),
}

impl StatusKey {
    pub fn verified(head: &Oid, spec_sha: Option<&Oid>) -> StatusKey {
        StatusKey::Verified { head: head.clone(), spec: spec_sha.map_or("", Oid::short).to_owned() }
    }

    pub fn parse(key: &str) -> StatusKey {
        let words: Vec<&str> = key.split(' ').collect();
        let known = match words[..] {
            [""] => Ok(StatusKey::Empty),
            ["ready", head] => head.parse().map(StatusKey::SpecReady),
            ["unapproved", head] => head.parse().map(StatusKey::Unapproved),
            ["verified", head, spec] => {
                head.parse().map(|head| StatusKey::Verified { head, spec: spec.to_owned() })
            }
            _ => return StatusKey::Unknown(key.to_owned()),
        };
        known.unwrap_or_else(|_| StatusKey::Unknown(key.to_owned()))
    }
}

impl fmt::Display for StatusKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            StatusKey::Empty => Ok(()),
            StatusKey::SpecReady(head) => write!(f, "ready {head}"),
            StatusKey::Verified { head, spec } => write!(f, "verified {head} {spec}"),
            StatusKey::Unapproved(head) => write!(f, "unapproved {head}"),
            StatusKey::Unknown(key) => f.write_str(key),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_key_has_its_released_form() {
        let head: Oid = "a".repeat(40).parse().unwrap();
        let spec: Oid = "b".repeat(40).parse().unwrap();
        for (key, stored) in [
            (StatusKey::Empty, String::new()),
            (StatusKey::SpecReady(head.clone()), format!("ready {head}")),
            (StatusKey::Unapproved(head.clone()), format!("unapproved {head}")),
            (StatusKey::verified(&head, Some(&spec)), format!("verified {head} bbbbbbbbbb")),
        ] {
            assert_eq!(key.to_string(), stored);
            assert_eq!(StatusKey::parse(&stored), key);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_key_is_written_back_as_it_was_read(
            key in "(ready|verified|unapproved|x)?( [a-f]{40}| | x){0,3}",
        ) {
            prop_assert_eq!(StatusKey::parse(&key).to_string(), key);
        }
    }
}
