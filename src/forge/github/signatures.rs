//! Which branches take only signed commits, and what GitHub makes of a signature.

use anyhow::Result;
use globset::GlobBuilder;
use serde_json::{Value, json};

use super::repository::Repository;
use crate::git::Oid;

/// The fields of a `Ref` that tell of its protection. Only administrators see the second rule.
pub const PROTECTION: &str = "name refUpdateRule { requiresSignatures } \
    branchProtectionRule { requiresCommitSignatures }";
/// The rulesets of a `Repository`. Unlike protection, they tell of branches that do not exist yet.
pub const RULESETS: &str = "rulesets(first: 100, includeParents: true) { nodes { enforcement target \
    conditions { refName { include exclude } } \
    rules(first: 1, type: REQUIRED_SIGNATURES) { totalCount } } }";
/// The fields that a token or a plan may be without.
pub const OPTIONAL_FIELDS: [&str; 3] = ["rulesets", "refUpdateRule", "branchProtectionRule"];

/// A repository's rules that demand signed commits.
#[derive(Default)]
pub struct SignatureRules {
    default_branch: String,
    protected: Vec<String>,
    /// The `refName` condition of each ruleset that demands signatures.
    conditions: Vec<Value>,
}

impl SignatureRules {
    /// `repository` is an answer that has refs with [`PROTECTION`] anywhere in it.
    pub fn within(repository: &Value) -> SignatureRules {
        let mut protected = Vec::new();
        let mut values = vec![repository];
        while let Some(value) = values.pop() {
            if value["refUpdateRule"]["requiresSignatures"] == true
                || value["branchProtectionRule"]["requiresCommitSignatures"] == true
            {
                protected.extend(value["name"].as_str().map(String::from));
            }
            values.extend(value.as_object().into_iter().flat_map(|fields| fields.values()));
            values.extend(items(value));
        }
        let demanding = items(&repository["rulesets"]["nodes"]).filter(|it| {
            it["enforcement"] == "ACTIVE"
                && it["target"] == "BRANCH"
                && it["rules"]["totalCount"].as_u64() > Some(0)
        });
        SignatureRules {
            default_branch: repository["defaultBranchRef"]["name"].as_str().unwrap_or("").into(),
            conditions: demanding.map(|it| it["conditions"]["refName"].clone()).collect(),
            protected,
        }
    }

    pub fn cover(&self, branch: &str) -> bool {
        let fits = |pattern: &Value| match pattern.as_str().unwrap_or_default() {
            "~ALL" => true,
            "~DEFAULT_BRANCH" => branch == self.default_branch,
            pattern => {
                // As in fnmatch, only `**/` crosses a slash.
                let pattern =
                    pattern.strip_suffix("**").map_or(pattern.into(), |it| format!("{it}*"));
                let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
                glob.is_ok_and(|it| it.compile_matcher().is_match(format!("refs/heads/{branch}")))
            }
        };
        let applies =
            |it: &Value| items(&it["include"]).any(fits) && !items(&it["exclude"]).any(fits);
        self.protected.iter().any(|name| name == branch) || self.conditions.iter().any(applies)
    }
}

/// Why GitHub does not verify the signature of `commit`, if it does not.
pub fn fault(repository: &Repository, commit: &Oid) -> Result<Option<String>> {
    let fields = "object(oid: $oid) { ... on Commit { signature { isValid state } } }";
    let reply = repository.query("$oid: GitObjectID!", fields, json!({ "oid": commit }))?;
    let found: Value = reply.read("read the commit's signature", "/data/repository/object")?;
    // A commit that was just pushed may not have reached the server that answers.
    let is_faulty = !found.is_null() && found["signature"]["isValid"] != true;
    let state = found["signature"]["state"].as_str().unwrap_or("UNSIGNED");
    Ok(is_faulty.then(|| state.to_lowercase().replace('_', " ")))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_active_ruleset_with_the_rule_covers_the_branches_that_it_names() {
        let covered = |enforcement: &str, rules: u8, include: &str, exclude: &str| {
            let ruleset = json!({
                "enforcement": enforcement, "target": "BRANCH", "rules": { "totalCount": rules },
                "conditions": { "refName": { "include": [include], "exclude": [exclude] } },
            });
            let rules = SignatureRules::within(&json!({
                "defaultBranchRef": { "name": "main" }, "rulesets": { "nodes": [null, ruleset] },
            }));
            let branches = ["main", "impl/a", "impl/a/b"].into_iter();
            Vec::from_iter(branches.filter(|it| rules.cover(it))).join(" ")
        };
        assert_eq!(covered("ACTIVE", 1, "~ALL", "refs/heads/impl/*"), "main impl/a/b");
        assert_eq!(covered("ACTIVE", 1, "~DEFAULT_BRANCH", ""), "main");
        assert_eq!(covered("ACTIVE", 1, "refs/heads/impl/**/*", ""), "impl/a impl/a/b");
        assert_eq!(covered("ACTIVE", 1, "refs/heads/impl/**", ""), "impl/a");
        assert_eq!(covered("EVALUATE", 1, "~ALL", "") + &covered("ACTIVE", 0, "~ALL", ""), "");
    }
}
