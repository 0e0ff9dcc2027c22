//! A change's id, and the paths and branches that follow from it.

use std::fmt;

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use crate::support::error;
use crate::support::paths::Portable;

pub const CHANGES_DIR: &str = "openspec/changes";
const MAX_SLUG_LENGTH: usize = 48;
const DIGEST_LENGTH: usize = 6;

/// The name of a change, and of its folder in [`CHANGES_DIR`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ChangeId(String);

/// Which of a change's two branches, and so which of its two pull requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Track {
    Spec,
    Impl,
}

/// The ticket that a change came from, by its key. The repository's own issue 12 has `ISSUE-12`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    key: String,
    /// Whether it is one of the repository's own issues. The key cannot tell, since a tracker may
    /// have a project called `ISSUE`.
    is_issue: bool,
}

impl Track {
    pub const BOTH: [Track; 2] = [Track::Spec, Track::Impl];
}

impl ChangeId {
    /// Names a folder that may exist. OpenSpec accepts nearly any name there.
    pub fn existing(name: &str) -> Option<Self> {
        let reserved = name.is_empty() || name == "archive" || name.starts_with('.');
        (!reserved && !name.contains(['/', '\\'])).then(|| ChangeId(name.to_owned()))
    }

    /// Names a change that is about to be made.
    pub fn new(name: &str) -> Result<Self> {
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        };
        ChangeId::existing(name).filter(|_| name.len() <= 200 && name.split('-').all(is_word)).ok_or_else(|| {
            error::usage(
                format!("`{name}` cannot be a change id"),
                "Use up to 200 lower-case letters, digits and single hyphens, as in `add-payment-retry`.",
            )
        })
    }

    /// The id that `words` spell, always the same one. A digest stands in for the words that it
    /// cannot spell. Symbols are dropped, so whose change an id names is for `intake::Identity` to
    /// say.
    pub fn from_words(words: &str) -> Self {
        let lower = words.to_lowercase();
        let words: Vec<&str> =
            lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut length = 0;
        let mut parts: Vec<String> = (words.iter().filter(|word| word.is_ascii()))
            .take_while(|word| {
                length += word.len() + 1;
                length <= MAX_SLUG_LENGTH
            })
            .map(|word| word.to_string())
            .collect();
        if parts.len() < words.len() || ChangeId::existing(&parts.join("-")).is_none() {
            if parts.is_empty() {
                parts.push("change".into());
            }
            parts.push(sha256_hex(words.join(" ").as_bytes())[..DIGEST_LENGTH].to_owned());
        }
        ChangeId(parts.join("-"))
    }

    /// This id, set apart by a digest of `text`.
    pub fn with_digest(&self, text: &str) -> Self {
        ChangeId(format!("{self}-{}", &sha256_hex(text.as_bytes())[..DIGEST_LENGTH]))
    }

    /// Whether [`ChangeId::with_digest`] can make this id of `stem`.
    pub fn is_with_digest_of(&self, stem: &ChangeId) -> bool {
        let digest = self.0.strip_prefix(&format!("{stem}-")).unwrap_or_default();
        digest.len() == DIGEST_LENGTH && digest.bytes().all(|b| b.is_ascii_hexdigit())
    }

    /// The change and the track of a branch, by the default names. `Naming` knows a team's own.
    pub fn of_branch(branch: &str) -> Option<(Self, Track)> {
        let (track, name) = match branch.split_once('/')? {
            ("spec", name) => (Track::Spec, name),
            ("impl", name) => (Track::Impl, name),
            _ => return None,
        };
        Some((ChangeId::existing(name)?, track))
    }

    /// As [`ChangeId::of_branch`], for a name to which no template can give another meaning.
    pub fn of_plain_branch(branch: &str) -> Option<(Self, Track)> {
        ChangeId::of_branch(branch).filter(|(id, _)| ChangeId::new(id.as_str()).is_ok())
    }

    /// The change in whose folder a file lies.
    pub fn of_path(path: &Utf8Path) -> Option<Self> {
        ChangeId::existing(path.strip_prefix(CHANGES_DIR).ok()?.parent()?.iter().next()?)
    }

    /// What stands for a change's id on a pull request that has no change folder.
    pub fn of_plain_pull(number: u64) -> Self {
        Self::from_words(&format!("pr {number}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The default name of one of the change's branches.
    pub fn branch(&self, track: Track) -> String {
        match track {
            Track::Spec => format!("spec/{self}"),
            Track::Impl => format!("impl/{self}"),
        }
    }

    pub fn dir(&self) -> Utf8PathBuf {
        Utf8Path::new(CHANGES_DIR).slash(&self.0)
    }

    pub fn file(&self, name: &str) -> Utf8PathBuf {
        self.dir().slash(name)
    }

    /// The file that holds the edits of workflows that asdlc could not push, until a person does.
    pub fn workflows_patch(&self) -> Utf8PathBuf {
        self.file("workflows.patch")
    }

    /// What a person approves, and what may not change afterwards.
    pub fn locked_paths(&self) -> [Utf8PathBuf; 2] {
        [self.file("proposal.md"), self.file("specs")]
    }
}

impl fmt::Display for ChangeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Ticket {
    /// The ticket that a name in the intake's index stands for: `issue-12`, `PAY-12`, or a skill's
    /// `linear-PAY-12`.
    pub fn named(name: &str) -> Option<Ticket> {
        let (rest, number) = name.rsplit_once('-')?;
        let is_issue = rest == "issue";
        let project = if is_issue { "ISSUE" } else { rest.rsplit('-').next()? };
        let is_project = project.len() > 1
            && project.starts_with(|c: char| c.is_ascii_uppercase())
            && project.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        let is_number = !number.is_empty() && number.bytes().all(|b| b.is_ascii_digit());
        (is_project && is_number).then(|| Ticket { key: format!("{project}-{number}"), is_issue })
    }

    /// The key, such as `PAY-12`. Its capitals tell it from an id in a branch's name.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Whether it is one of the repository's own issues.
    pub fn is_issue(&self) -> bool {
        self.is_issue
    }

    /// Its number, if it is one of the repository's own issues.
    pub fn issue_number(&self) -> Option<u64> {
        self.key.strip_prefix("ISSUE-").filter(|_| self.is_issue)?.parse().ok()
    }

    /// The id that it gives a change by default.
    pub fn change(&self) -> ChangeId {
        ChangeId::from_words(&self.key)
    }
}

/// As a forge links it.
impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.issue_number() {
            Some(number) => write!(f, "#{number}"),
            None => f.write_str(&self.key),
        }
    }
}

/// The SHA-256 digest of `bytes`, in lower-case hexadecimal.
pub fn sha256_hex(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn words_become_a_readable_id() {
        assert_eq!(ChangeId::from_words("Add payment retry!").as_str(), "add-payment-retry");
    }

    #[test]
    fn words_that_the_id_cannot_spell_still_tell_changes_apart() {
        assert_ne!(ChangeId::from_words("添加 重试"), ChangeId::from_words("删除 重试"));
        let long = "make the nightly export of all customer invoices much faster for";
        assert_ne!(
            ChangeId::from_words(&format!("{long} Europe")),
            ChangeId::from_words(&format!("{long} Asia"))
        );
    }

    #[test]
    fn a_trackers_project_called_issue_is_not_the_repositorys_own() {
        let shown = |name| Ticket::named(name).map(|it| (it.to_string(), it.is_issue()));
        assert_eq!(shown("issue-7"), Some(("#7".into(), true)));
        for name in ["ISSUE-7", "tracker-ISSUE-7"] {
            assert_eq!(shown(name), Some(("ISSUE-7".into(), false)));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_words_give_a_valid_id(words in ".{0,120}|archive") {
            let id = ChangeId::from_words(&words);
            prop_assert_eq!(ChangeId::new(id.as_str()).ok(), Some(id));
        }
    }
}
