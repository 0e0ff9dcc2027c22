//! One source of settings, read and checked.

use std::fmt;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Map, Value};

use super::{KEYS, Key, POLICY_PATH, Scope};
use crate::support::{error, text, url};

/// The settings that one file, the variables or the flags give.
#[derive(Clone, Default)]
pub struct Layer {
    pub entries: Vec<Entry>,
}

#[derive(Clone)]
pub struct Entry {
    pub key: &'static Key,
    pub value: Value,
    pub source: ValueSource,
}

/// Where a setting's value comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueSource {
    Default,
    File { path: Utf8PathBuf, line: usize },
    Variable(String),
    Flag(&'static str),
}

impl Layer {
    pub fn get(&self, key: &Key) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key.name == key.name)
    }

    pub fn with_flag(mut self, flag: &'static str, key: &str, typed: Option<&str>) -> Result<Self> {
        if let Some(typed) = typed {
            let key = Key::named(key)?;
            let value = key.parse(typed).context(flag)?;
            self.entries.push(Entry { key, value, source: ValueSource::Flag(flag) });
        }
        Ok(self)
    }

    pub(super) fn defaults() -> Layer {
        let entry = |key: &'static Key| Entry {
            key,
            value: key.default_value(),
            source: ValueSource::Default,
        };
        Layer { entries: KEYS.iter().map(entry).collect() }
    }

    /// Takes `gitlab.url` from glab's or GitLab CI's variables, if one is set. `GITLAB_TOKEN`
    /// belongs to that host.
    pub(super) fn with_named_gitlab(mut self) -> Layer {
        let named = ["GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_URL"]
            .into_iter()
            .find_map(|name| Some((name, std::env::var(name).ok().filter(|it| !it.is_empty())?)));
        let entry = self.entries.iter_mut().find(|entry| entry.key.name == "gitlab.url");
        if let Some((variable, host)) = named
            && let Some(entry) = entry
        {
            entry.value = url::with_scheme(&host).into();
            entry.source = ValueSource::Variable(variable.to_owned());
        }
        self
    }

    pub(super) fn variables() -> Result<Layer> {
        let mut entries = Vec::new();
        for (variable, typed) in std::env::vars_os() {
            let variable = variable.to_string_lossy();
            let typed = typed.to_string_lossy();
            let Some(name) = variable.strip_prefix("ASDLC_") else { continue };
            let known = KEYS.iter().find(|key| key.variable() == variable);
            let name =
                known.map_or(name.to_lowercase().replacen('_', ".", 1), |key| key.name.into());
            // CI systems pass an input that was left blank as an empty variable.
            if typed.is_empty() || !is_meant_as_setting(&name) {
                continue;
            }
            let source = ValueSource::Variable(variable.into_owned());
            let key = Key::named(&name).context(source.clone())?;
            entries.push(Entry { key, value: key.parse(&typed).context(source.clone())?, source });
        }
        Ok(Layer { entries })
    }

    pub(super) fn user_file(path: Utf8PathBuf) -> Result<Layer> {
        Layer::parse(&read_if_present(&path)?, path)
    }

    pub fn policy(content: &[u8]) -> Result<Layer> {
        let layer = Layer::parse(&decode(content, POLICY_PATH.as_ref())?, POLICY_PATH.into())?;
        match layer.entries.iter().find(|entry| entry.key.scope == Scope::User) {
            None => Ok(layer),
            Some(Entry { key, source, .. }) => Err(error::usage(
                format!("{source}: a repository may not set `{}`", key.name),
                format!("Remove it there, and run `asdlc config set {} ...`.", key.name),
            )),
        }
    }

    pub(super) fn parse(content: &str, path: Utf8PathBuf) -> Result<Layer> {
        let malformed = |line: usize, cause: &str| {
            let text = content.lines().nth(line.saturating_sub(1)).unwrap_or_default();
            let unseen = match text {
                _ if text.contains('\u{a0}') => " (the line has a no-break space)",
                _ if text.starts_with('\t') => " (the line starts with a tab)",
                _ => "",
            };
            let message = format!("{path}:{line}: {}{unseen}", cause.trim());
            error::usage(message, "Correct the file's syntax.")
        };
        // Only the parsers' own words are shown: an excerpt of the file could hold a key.
        let root: Option<Map<String, Value>> = if path.extension() == Some("yaml") {
            // Reading it untyped first finds repeated keys, and faults of syntax without values.
            let line = |cause: &yaml_serde::Error| cause.location().map_or(1, |place| place.line());
            yaml_serde::from_str::<yaml_serde::Value>(content)
                .map_err(|cause| malformed(line(&cause), &cause.to_string()))?;
            yaml_serde::from_str(content).map_err(|cause| {
                malformed(line(&cause), "this is not a YAML mapping of sections to settings")
            })?
        } else {
            let root = toml_edit::de::from_str(content).map_err(|cause| {
                let offset = cause.span().map_or(0, |span| span.start);
                let line = content.bytes().take(offset).filter(|b| *b == b'\n').count() + 1;
                malformed(line, cause.message())
            })?;
            Some(root)
        };

        let mut entries = Vec::new();
        for (name, value) in root.into_iter().flatten().flat_map(|(name, it)| flatten(name, it)) {
            let source = ValueSource::File { path: path.clone(), line: line_of(content, &name) };
            let key = Key::named(&name).context(source.clone())?;
            let unset = value == "" || value.is_null();
            let value = key.check(value).context(source.clone())?;
            entries.extend((!unset).then_some(Entry { key, value, source }));
        }
        Ok(Layer { entries })
    }
}

pub(super) fn read_if_present(path: &Utf8Path) -> Result<String> {
    match std::fs::read(path) {
        Ok(bytes) => decode(&bytes, path),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        Err(cause) => Err(error::usage(
            format!("cannot read {path}: {cause}"),
            "Make it a file that you can read, or remove it.",
        )),
    }
}

/// Refuses what would be read, and then written back, with characters missing.
fn decode(bytes: &[u8], path: &Utf8Path) -> Result<String> {
    let content = text::decode(bytes);
    match text::undecodable_line(bytes, &content) {
        None => Ok(content.into_owned()),
        Some(line) => Err(error::usage(
            format!("{path}:{line}: this line is not UTF-8 text"),
            "Save the file as UTF-8.",
        )),
    }
}

/// Whether a variable's name is that of a setting, or a near miss. Other `ASDLC_` variables, such
/// as those that an agent is given, are no settings.
fn is_meant_as_setting(name: &str) -> bool {
    let is_slip = |key: &Key| strsim::damerau_levenshtein(key.name, name) <= 1;
    KEYS.iter().any(|key| section(key.name) == section(name) || is_slip(key))
}

fn section(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

pub(super) fn is_section(name: &str) -> bool {
    KEYS.iter().any(|key| key.name != name && section(key.name) == name)
}

/// The settings in one entry of a file, each by its dotted name.
fn flatten(name: String, value: Value) -> Vec<(String, Value)> {
    let is_key = KEYS.iter().any(|key| key.name == name);
    let is_section = is_section(&name);
    match value {
        Value::Object(table) if is_section || !(is_key || table.is_empty()) => {
            table.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)).collect()
        }
        Value::Null if is_section => Vec::new(),
        value => vec![(name, value)],
    }
}

/// The line that names the key, at or after the one that names its section, in TOML or YAML.
fn line_of(content: &str, name: &str) -> usize {
    let lines: Vec<&str> = content.lines().collect();
    let names = |line: &str, word: &str| {
        let keys = line.split(['#', '=', ':']).next().unwrap_or_default();
        keys.split(|c: char| c.is_whitespace() || "[]\"'.".contains(c)).any(|key| key == word)
    };
    let find =
        |from: usize, word| (from..lines.len()).find(|i| names(lines[*i], word)).unwrap_or(from);
    name.split('.').fold(0, find) + 1
}

impl fmt::Display for ValueSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ValueSource::Default => f.write_str("default"),
            ValueSource::File { path, line } => write!(f, "{path}:{line}"),
            ValueSource::Variable(name) => f.write_str(name),
            ValueSource::Flag(flag) => f.write_str(flag),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn refusal(policy: &str) -> String {
        format!("{:#}", Layer::policy(policy.as_bytes()).err().expect("the policy is refused"))
    }

    #[test]
    fn a_wrong_key_is_named_with_its_line_and_the_nearest_right_one() {
        assert_eq!(
            refusal("# runer\r\n[sandbox]\r\nimage = 'x'\r\n[test]\r\nruner = 'pytest'\r\n"),
            ".asdlc/policy.toml:5: unknown setting `test.runer`; the nearest is `test.runner`"
        );
        assert!(refusal("image = 'x'").ends_with("the nearest is `sandbox.image`"));
        assert!(refusal("[Test]\nRunner = 'go'").ends_with("the nearest is `test.runner`"));
    }

    #[test]
    fn a_wrong_value_is_named_with_its_line() {
        let message = refusal("[sandbox]\nnetwork = 'host'");
        assert!(message.starts_with(".asdlc/policy.toml:2: `sandbox.network` has a wrong value"));
    }

    #[test]
    fn a_repository_cannot_redirect_the_users_key() {
        assert!(refusal("[agent]\nbase_url = 'http://127.0.0.1:1'").contains("may not set"));
    }

    #[test]
    fn a_syntax_error_does_not_show_the_secret_on_its_line() {
        assert!(!refusal("[agent]\napi_key = \"hush-hush").contains("hush"));
    }

    #[test]
    fn a_fault_that_is_hard_to_see_is_named() {
        assert!(refusal("[agent]\nmodel\u{a0}= 'x'").contains("no-break space"));
        let yaml = |text| Layer::parse(text, "config.yaml".into()).err().unwrap().to_string();
        assert!(yaml("agent:\n\tmodel: x\n").contains("a tab"));
        assert!(yaml("agent:\n  model: x\nagent:\n  timeout: 5\n").contains("duplicate"));
        for text in ["hush", "agent:\n  api_key: \"hush", "agent:\n  api_key: *hush"] {
            assert!(!yaml(text).contains("hush"), "{}", yaml(text));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_text_gives_settings_or_an_error_that_names_the_file(
            content in r#"(\[agent\]|\[\[checks\]\]|model|timeout|agent:|=|: |"x"|7|é|\.| |\r?\n){0,14}"#,
            name in "config\\.(toml|yaml)",
        ) {
            if let Err(error) = Layer::parse(&content, name.as_str().into()) {
                let message = format!("{error:#}");
                prop_assert!(message.starts_with(&name), "{}", message);
            }
        }
    }
}
