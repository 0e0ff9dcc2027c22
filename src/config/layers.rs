//! Which layer's value is in force, and what a flag or a variable may not override.

use anyhow::Result;

use super::keys::{KEYS, Key, Scope};
use super::layer::{Entry, Layer};
use super::locations::{POLICY_PATH, home, user_config_path};
use super::naming::Naming;
use super::settings::Settings;
use crate::support::error;
use crate::support::paths::Portable;

/// Every layer that applies, weakest first.
#[derive(Clone)]
pub struct Layers(Vec<Layer>);

impl Layers {
    /// Every layer but the policy, which is known only once the base branch is.
    pub fn of_user(flags: Layer) -> Result<Layers> {
        let home = home()?;
        let yaml = Layer::user_file(home.slash("config.yaml"))?;
        let toml = Layer::user_file(user_config_path()?)?;
        let layers = Layers(vec![
            Layer::defaults().with_named_gitlab(),
            yaml,
            toml,
            Layer::variables()?,
            flags,
        ]);
        Ok(layers)
    }

    /// Adds the policy, below the variables and flags.
    pub fn with_policy(&self, content: Option<&[u8]>) -> Result<Layers> {
        let policy = Layer::policy(content.unwrap_or_default())?;
        let mut layers = self.0.clone();
        let policy_index = layers.len() - 2;
        for entry in layers[policy_index..].iter().flat_map(|layer| &layer.entries) {
            let differs = policy.get(entry.key).is_some_and(|set| set.value != entry.value);
            // `test.command` would replace the policy's `test.runner` as surely as `test.runner`.
            let displaces = |set: &Entry| set.key.is_test_command() && set.key != entry.key;
            let displaces = entry.key.is_test_command() && policy.entries.iter().any(displaces);
            if entry.key.scope == Scope::Pinned && (differs || displaces) {
                return Err(error::usage(
                    format!(
                        "{} overrides `{}`, which the policy fixes",
                        entry.source, entry.key.name
                    ),
                    format!("Remove the override, or change {POLICY_PATH} on the base branch."),
                ));
            }
        }
        if policy.entries.iter().any(|set| set.key.is_test_command()) {
            for layer in &mut layers[1..policy_index] {
                layer.entries.retain(|entry| !entry.key.is_test_command());
            }
        }
        layers.insert(policy_index, policy);
        let layers = Layers(layers);
        for key in KEYS.iter().filter(|key| key.is_policy_only()) {
            let Entry { value, source, .. } = layers.get(key);
            if *value != key.default_value() && layers.0[policy_index].get(key).is_none() {
                return Err(error::usage(
                    format!("{source} sets `{}`, which only the policy may change", key.name),
                    format!("Remove it there, and set it in {POLICY_PATH} on the base branch."),
                ));
            }
        }
        if layers.0[policy_index].entries.iter().any(|set| set.key.name.starts_with("naming.")) {
            layers.settings().naming.check()?;
        }
        Ok(layers)
    }

    /// The value that is in force, and where it comes from.
    pub fn get(&self, key: &Key) -> &Entry {
        self.0.iter().rev().find_map(|layer| layer.get(key)).expect("each key has a default")
    }

    pub fn settings(&self) -> Settings {
        Settings::from_values(KEYS.iter().map(|key| (key.name, &self.get(key).value)))
            .expect("each value was checked when it was read")
    }
}

impl Default for Layers {
    fn default() -> Layers {
        Layers(vec![Layer::defaults(), Layer::default(), Layer::default()])
    }
}

impl Naming {
    /// The templates of a policy. No other layer may set them.
    pub fn of_policy(content: Option<&[u8]>) -> Result<Naming> {
        Ok(Layers::default().with_policy(content)?.settings().naming)
    }
}

impl Default for Naming {
    fn default() -> Naming {
        Layers::default().settings().naming
    }
}
