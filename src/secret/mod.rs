//! Credentials: kept out of messages by their type, and found in text by their shape.

pub mod gitleaks;
mod mask;
mod scan;
mod shapes;

use std::sync::Mutex;

pub use mask::Mask;
pub use scan::{Found, find, redact};

/// A shorter value, such as `ollama`, stands in for a key and is also an ordinary word.
const MIN_KNOWN_LENGTH: usize = 12;

/// Every credential that this process has read, so that no caller can forget to name one.
static HELD: Mutex<Vec<Secret>> = Mutex::new(Vec::new());

/// Has no `Display`, and its `Debug` form hides it.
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

    pub fn expose(&self) -> &str {
        &self.0
    }
}

/// The host's own credentials: those that asdlc has read, and those in its environment.
pub fn of_host() -> Vec<Secret> {
    let in_environment = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str()?;
        let value = value.to_str()?.trim();
        let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        let is_credential = ends(&["_TOKEN", "_API_KEY"])
            || ends(&["SECRET", "SECRET_KEY", "ACCESS_KEY", "PASSWORD"])
                && shapes::looks_random(value);
        is_credential.then(|| Secret(value.to_owned()))
    });
    let held = HELD.lock().unwrap().clone();
    in_environment.chain(held).filter(|secret| secret.0.len() >= MIN_KNOWN_LENGTH).collect()
}

/// The variables that hold a credential which asdlc has read, whatever their names are.
pub fn variables_in_use() -> Vec<std::ffi::OsString> {
    let mut held = HELD.lock().unwrap().clone();
    held.retain(|secret| secret.0.len() >= MIN_KNOWN_LENGTH);
    let holds = |value: &str| held.iter().any(|secret| value.contains(&secret.0));
    let variables = std::env::vars_os().filter(|(_, value)| holds(&value.to_string_lossy()));
    variables.map(|(name, _)| name).collect()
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
