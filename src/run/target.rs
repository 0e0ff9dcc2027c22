//! What the one free argument of `asdlc run` names.

use anyhow::Result;

use crate::change::ChangeId;
use crate::config::Naming;
use crate::forge::Address;
use crate::support::error;

pub enum Target {
    Words(String),
    Change(ChangeId),
    Pull { number: u64, repository: Option<Address> },
}

impl Target {
    /// As [`Target::parse`], but a branch may also have the name that a policy gives it.
    pub fn parse_with(typed: &str, naming: impl FnOnce() -> Naming) -> Result<Target> {
        let parsed = Target::parse(typed);
        if !typed.contains('/') || matches!(parsed, Ok(Target::Words(_) | Target::Pull { .. })) {
            return parsed;
        }
        naming().change_of(typed.trim()).map_or(parsed, |(change, _)| Ok(Target::Change(change)))
    }

    pub fn parse(typed: &str) -> Result<Target> {
        let typed = typed.trim();
        if let Ok(number) = typed.strip_prefix(['#', '!']).unwrap_or(typed).parse() {
            return Ok(Target::Pull { number, repository: None });
        }
        // Some languages put no spaces between their words.
        if typed.contains(char::is_whitespace) || !typed.is_ascii() {
            return Ok(Target::Words(typed.to_owned()));
        }
        if let Some((repository, number)) = Address::of_pull_url(typed) {
            return Ok(Target::Pull { number, repository: Some(repository) });
        }
        let change =
            ChangeId::of_branch(typed).map(|(change, _)| change).or(ChangeId::existing(typed));
        change.map(Target::Change).ok_or_else(|| {
            error::usage(
                format!("`{typed}` is not a requirement, a change or a pull request"),
                "Pass a file with --from-file, and a ticket with --from-issue.",
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_start_like_a_branch_are_a_requirement() {
        let policy = b"naming.spec_branch = 'spec/{ticket}-{id}'";
        let parse = |typed| Target::parse_with(typed, || Naming::of_policy(Some(policy)).unwrap());
        assert!(matches!(parse("spec/helpers should load lazily"), Ok(Target::Words(_))));
        assert!(
            matches!(parse("spec/PAY-1-retry"), Ok(Target::Change(id)) if id.as_str() == "retry")
        );
    }
}
