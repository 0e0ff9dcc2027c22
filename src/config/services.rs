//! `[[services]]` and `test.env`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Seconds;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestService {
    name: Option<String>,
    pub image: String,
    #[serde(default)]
    pub env: Variables,
    /// Replaces the image's own arguments.
    #[serde(default)]
    pub command: Vec<String>,
    pub user: Option<String>,
    /// Runs in the service's container until it succeeds.
    pub ready: Option<ShellCommand>,
    pub timeout: Option<Seconds>,
    /// Keeps it, and its data, from one test run to the next.
    #[serde(default)]
    pub reuse: bool,
}

/// Text for a shell, or a program and its arguments, for an image that has no shell.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a shell command, or a list of a program and its arguments")]
pub enum ShellCommand {
    Text(String),
    Words(Vec<String>),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Value>")]
pub struct Variables(pub Vec<(String, String)>);

impl TestService {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.image)
    }
}

impl ShellCommand {
    pub fn argv(&self) -> Vec<&str> {
        match self {
            ShellCommand::Text(text) => vec!["sh", "-c", text],
            ShellCommand::Words(words) => words.iter().map(String::as_str).collect(),
        }
    }
}

impl TryFrom<BTreeMap<String, Value>> for Variables {
    type Error = String;

    fn try_from(table: BTreeMap<String, Value>) -> Result<Self, String> {
        let variable = |name: String, value: Value| match value {
            _ if name.is_empty() || name.contains(['=', '\0']) => {
                Err(format!("`{name}` cannot be a variable's name"))
            }
            Value::String(text) if !text.contains('\0') => Ok((name, text)),
            Value::Number(_) | Value::Bool(_) => Ok((name, value.to_string())),
            _ => Err(format!("the value of `{name}` is not text or a number")),
        };
        table
            .into_iter()
            .map(|(name, it)| variable(name, it))
            .collect::<Result<_, _>>()
            .map(Variables)
    }
}
