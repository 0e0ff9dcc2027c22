//! The credentials whose values this machine knows.

use std::ffi::OsString;

use super::{Secret, shapes};

/// A shorter value, such as `ollama`, stands in for a key and is also an ordinary word.
const MIN_LENGTH: usize = 12;

/// The host's own credentials: those that asdlc has read, and those in its environment.
pub fn of_host() -> Vec<Secret> {
    let in_environment = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str()?;
        let value = value.to_str()?.trim();
        let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        let is_credential = ends(&["_TOKEN", "_API_KEY"])
            || ends(&["SECRET", "SECRET_KEY", "ACCESS_KEY", "PASSWORD"])
                && shapes::looks_random(value);
        is_credential.then(|| Secret::untracked(value))
    });
    in_environment.chain(Secret::all_held()).filter(is_long_enough).collect()
}

/// The variables that hold a credential which asdlc has read, whatever their names are.
pub fn variables_in_use() -> Vec<OsString> {
    let mut held = Secret::all_held();
    held.retain(is_long_enough);
    let holds = |value: &str| held.iter().any(|secret| value.contains(secret.expose()));
    let variables = std::env::vars_os().filter(|(_, value)| holds(&value.to_string_lossy()));
    variables.map(|(name, _)| name).collect()
}

fn is_long_enough(secret: &Secret) -> bool {
    secret.expose().len() >= MIN_LENGTH
}
