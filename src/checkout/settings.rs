//! The settings in force in the current folder, and edits of the user's own.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::Value;

use super::policy;
use crate::config::{self, Key, Layer, Layers, POLICY_PATH, ValueSource, edit};
use crate::git::Repo;
use crate::support::paths::Portable;
use crate::support::{console, error, text, url};

const MASK: &str = "********";

/// The settings as a run in the current folder would see them.
pub struct InForce {
    layers: Layers,
    /// The branch whose policy is among them.
    base: Option<String>,
}

/// A setting, fit to print.
#[derive(Serialize)]
pub struct Shown {
    pub key: &'static str,
    pub value: Value,
    pub source: String,
}

/// Writes a setting to the user's config file. Returns that file.
pub fn set(key: &'static Key, typed: &str) -> Result<Utf8PathBuf> {
    // A pipe whose source failed, or an unset shell variable, must not wipe the setting.
    if typed.is_empty() {
        return Err(error::usage(
            format!("the value for `{}` is empty", key.name),
            format!("Give a value, or run `asdlc config unset {}`.", key.name),
        ));
    }
    let path = config::user_config_path()?;
    edit::set(&path, key, typed)?;
    Ok(path)
}

impl InForce {
    pub fn read(base: Option<&str>) -> Result<InForce> {
        let user = Layers::of_user(Layer::default())?;
        let here = Utf8PathBuf::try_from(std::env::current_dir()?)?;
        let Some(repo) = Repo::discover(&here)? else {
            return Ok(InForce { layers: user, base: None });
        };
        let (base, policy) =
            policy::committed(&repo, base)?.map(|it| (it.branch, it.content)).unzip();
        let policy = policy.flatten();
        let branch = base.as_deref().unwrap_or("the base branch");

        // Whoever is editing the policy hears of a mistake now, and not after the merge.
        if let Ok(draft) = std::fs::read(repo.dir().slash(POLICY_PATH)) {
            Layer::policy(&draft)?;
            let draft = text::decode(&draft);
            let committed = policy.as_deref().unwrap_or_default();
            if !draft.lines().eq(text::decode(committed).lines()) {
                console::progress(format_args!(
                    "note: your edits to {POLICY_PATH} count once they are on {branch}"
                ));
            }
        }
        let layers = user.with_policy(policy.as_deref()).with_context(|| format!("on {branch}"))?;
        Ok(InForce { layers, base })
    }

    /// The setting, if its value comes from somewhere that beats the file `edited`.
    pub fn overriding(&self, key: &'static Key, edited: &Utf8Path) -> Option<Shown> {
        match &self.layers.get(key).source {
            ValueSource::Default => None,
            ValueSource::File { path, .. } if path == edited => None,
            _ => Some(self.shown(key)),
        }
    }

    pub fn shown(&self, key: &'static Key) -> Shown {
        let entry = self.layers.get(key);
        let source = match (&entry.source, &self.base) {
            (ValueSource::File { path, .. }, Some(base)) if path == POLICY_PATH => {
                format!("{} on {base}", entry.source)
            }
            (source, _) => source.to_string(),
        };
        let value = match &entry.value {
            value if key.is_secret() && !value.is_null() => MASK.into(),
            value => without_logins(value),
        };
        Shown { key: key.name, value, source }
    }
}

/// Masks the `user:password@` of each URL, which a base URL or a setup command may hold.
fn without_logins(value: &Value) -> Value {
    match value {
        Value::String(text) => url::replace_logins(text, &format!("{MASK}@")).into(),
        Value::Array(items) => items.iter().map(without_logins).collect(),
        Value::Object(table) => table.iter().map(|(key, it)| (key, without_logins(it))).collect(),
        other => other.clone(),
    }
}
