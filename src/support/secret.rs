//! A credential's type, which keeps it out of messages.

use std::sync::Mutex;

/// Every credential that this process has read, so that no caller can forget to name one.
static HELD: Mutex<Vec<Secret>> = Mutex::new(Vec::new());

/// A credential. It has no `Display`, and its `Debug` form hides it.
#[derive(Clone, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(from = "String")]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Option<Self> {
        Some(Secret::from(value.into())).filter(|secret| !secret.0.is_empty())
    }

    pub fn from_env(name: &str) -> Option<Self> {
        Secret::new(std::env::var(name).ok()?)
    }

    /// A value that is only to be looked for, and does not join [`Secret::all_held`].
    pub fn untracked(value: &str) -> Self {
        Secret(value.to_owned())
    }

    /// Every credential that this process has read so far.
    pub fn all_held() -> Vec<Secret> {
        HELD.lock().unwrap().clone()
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(value: String) -> Self {
        let secret = Secret(value.trim().to_owned());
        let mut held = HELD.lock().unwrap();
        if !held.contains(&secret) {
            held.push(secret.clone());
        }
        secret
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("********")
    }
}
