//! What a repository demands of commits, and which tokens it takes.

use serde_json::Value;

use super::{GitHub, model::Forge};
use crate::{
    faults::{OrFail, lock},
    git,
};

/// The stand-in tells of these, and refuses no push for them.
#[derive(Clone, Default)]
pub(crate) struct Rules {
    /// The pattern of a ruleset that demands signatures. On GitLab, any is the push rule.
    pub signed_by_ruleset: Option<String>,
    /// A branch whose protection demands them.
    pub signed_by_protection: Option<String>,
}

const SIGNERS: &str = "allowed-signers";

impl Forge {
    /// As GraphQL names it, by git's own check. `None` for an unsigned commit.
    pub fn signature_state(&self, oid: &str) -> anyhow::Result<Option<&'static str>> {
        let signers = self.bare.join(SIGNERS);
        std::fs::File::options().append(true).create(true).open(&signers)?;
        let setting = format!("gpg.ssh.allowedSignersFile={signers}");
        let said =
            git::run(&self.bare, &["-c", &setting, "log", "-1", "--format=%G? %GS %ce", oid])?;
        Ok(match Vec::from_iter(said.split(' '))[..] {
            ["N", ..] => None,
            ["G", signer, committer] if signer == committer => Some("VALID"),
            ["G", ..] => Some("BAD_EMAIL"),
            _ => Some("UNKNOWN_KEY"),
        })
    }

    pub(crate) fn push_rule(&self) -> Value {
        let rule = self.rules.signed_by_ruleset.as_ref();
        rule.map(|_| serde_json::json!({ "reject_unsigned_commits": true })).into()
    }
}

impl GitHub {
    pub fn demand_signatures_by_ruleset(&self, pattern: &str) {
        self.forge().rules.signed_by_ruleset = Some(pattern.to_owned());
    }

    pub fn demand_signatures_by_protection(&self, branch: &str) {
        let signed_by_protection = Some(branch.to_owned());
        self.forge().rules = Rules { signed_by_protection, ..Rules::default() };
    }

    #[track_caller]
    pub fn add_signing_key(&self, email: &str, public_key: &str) {
        std::fs::write(self.bare_repository().join(SIGNERS), format!("{email} {public_key}"))
            .or_fail();
    }

    /// From now on it takes only the token that `current` gives at the time of a request.
    pub fn take_only(&self, current: impl Fn() -> String + Send + 'static) {
        lock(&self.shared.traffic).token = Some(Box::new(current));
    }

    /// Makes the token a classic one, whose scopes come with each answer.
    pub fn name_scopes(&self, scopes: &str) {
        lock(&self.shared.traffic).scopes = Some(scopes.to_owned());
    }
}
