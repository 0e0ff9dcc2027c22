//! The user's own config for an agent, and skills. They are read, never changed, and credentials
//! in them stay on the host.

use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::Utf8Path;
use serde_json::{Value, json};

use crate::config;
use crate::git::{Commit, Mode, Repo};
use crate::sandbox::HomeFile;
use crate::secret::{self, Secret};
use crate::support::paths::Portable;
use crate::support::{console, error, os, text};

/// A setting whose name has one of these may hold a credential, run a program of this machine, or
/// lead the agent past the gateway.
const LEFT_OUT: &str = "key token secret password credential auth header env url endpoint proxy \
    provider mcp hook plugin marketplace helper command statusline notify otel telemetry sandbox \
    projects profile";
/// These only look like the above.
const HARMLESS: [&str; 3] = ["tokens", "token_limit", "coauthored"];
const BASE_SKILLS: [&str; 5] =
    [".agents/skills", ".claude/skills", ".codex/skills", ".gemini/skills", ".opencode/skills"];
const MAX_BYTES: u64 = 32 << 20;
const MAX_DEPTH: usize = 10;

#[derive(Default)]
pub struct Native {
    pub folder: PathBuf,
    pub config: Value,
    pub model: Option<String>,
    pub base_url: Option<String>,
    /// With the variable that such a key belongs in.
    pub key: Option<(&'static str, Secret)>,
    /// The config names a service with keys of its own, which must get no other.
    pub takes_only_own_key: bool,
    /// `Name: value` lines.
    pub headers: String,
    /// Instructions, as files or folders inside `folder`.
    pub notes: &'static [&'static str],
    pub login_file: &'static str,
}

/// The folder that `variable` names, or else `usual` in the home folder.
pub fn folder(variable: &str, usual: &str) -> PathBuf {
    let named = std::env::var_os(variable).filter(|it| !it.is_empty());
    named.map_or_else(|| std::env::home_dir().unwrap_or_default().join(usual), PathBuf::from)
}

/// A table's entries that are text.
pub fn pairs(table: &Value) -> impl Iterator<Item = (String, String)> {
    let entries = table.as_object().into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())))
}

impl Native {
    /// A file that is missing is empty. JSON is read as YAML, which also allows trailing commas.
    pub fn read(folder: &Path, name: &str) -> Result<Native> {
        let path = folder.join(name);
        let bytes = std::fs::read(&path).unwrap_or_default();
        let content = text::decode(&bytes);
        let parsed: Option<Value> = if name.ends_with(".toml") {
            toml_edit::de::from_str(&content).ok()
        } else {
            let lines = content.lines().map(str::trim).filter(|line| !line.starts_with("//"));
            let content = Vec::from_iter(lines).join("\n");
            serde_json::from_str(&content).ok().or_else(|| yaml_serde::from_str(&content).ok())
        };
        let config = match parsed {
            Some(Value::Null) => json!({}),
            Some(table @ Value::Object(_)) => table,
            // The parser's own words could quote a key.
            _ => {
                return Err(error::usage(
                    format!("cannot read the settings in {}", path.display()),
                    "Fix the file's syntax, or move it away.",
                ));
            }
        };
        Ok(Native { folder: folder.to_owned(), config, ..Native::default() })
    }

    pub fn scrub(&mut self) {
        scrub(&mut self.config, &secret::of_host());
    }

    /// Instructions and skills, for the agent's folder in the sandbox. Later files replace earlier ones.
    pub fn files(&self, into: &Utf8Path, with_login: bool) -> Result<Vec<HomeFile>> {
        let mut copy = Copy { files: Vec::new(), size: 0, known: secret::of_host() };
        for name in self.notes.iter().chain(&["skills"]) {
            copy.add(&self.folder.join(name), &into.slash(name), 0)?;
        }
        copy.add(config::home()?.slash("skills").as_ref(), &into.slash("skills"), 0)?;
        if with_login && let Ok(login) = std::fs::read(self.folder.join(self.login_file)) {
            copy.files.push(HomeFile::new(into.slash(self.login_file), login));
        }
        Ok(copy.files)
    }
}

/// The base branch's skills, whichever agent they were written for.
pub fn base_skills(repo: &Repo, base: &Commit, into: &Utf8Path) -> Result<Vec<HomeFile>> {
    let mut listed = repo.files(&base.tree, &BASE_SKILLS.map(Utf8Path::new))?;
    listed.retain(|(_, blob)| blob.is_file());
    let files = repo.contents(listed.clone())?.into_iter().zip(listed);
    let moved = files.map(|((path, content), (_, blob))| HomeFile {
        path: path.iter().skip(1).fold(into.to_owned(), |folder, part| folder.slash(part)),
        content,
        is_executable: blob.mode == Mode::Executable,
    });
    Ok(moved.collect())
}

fn scrub(value: &mut Value, known: &[Secret]) {
    let is_clean = |it: &Value| it.as_str().is_none_or(|it| secret::find(it, known).is_empty());
    match value {
        Value::Object(table) => {
            table.retain(|name, value| {
                let name = HARMLESS.iter().fold(name.to_lowercase(), |name, it| match value {
                    Value::Number(_) | Value::Bool(_) => name.replace(it, ""),
                    _ => name,
                });
                is_clean(value) && !LEFT_OUT.split_whitespace().any(|word| name.contains(word))
            });
            table.values_mut().for_each(|it| scrub(it, known));
        }
        Value::Array(list) => {
            list.retain(is_clean);
            list.iter_mut().for_each(|it| scrub(it, known));
        }
        _ => {}
    }
}

struct Copy {
    files: Vec<HomeFile>,
    size: u64,
    known: Vec<Secret>,
}

impl Copy {
    /// Links are followed, since skills are often linked in. Hidden files, such as `.env`, stay.
    fn add(&mut self, from: &Path, to: &Utf8Path, depth: usize) -> Result<()> {
        let Ok(metadata) = from.metadata() else { return Ok(()) };
        if metadata.is_dir() && depth < MAX_DEPTH {
            for entry in from.read_dir()?.flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                if !name.starts_with('.') && name != "node_modules" {
                    self.add(&entry.path(), &to.slash(name), depth + 1)?;
                }
            }
        } else if metadata.is_file() {
            self.size += metadata.len();
            if self.size > MAX_BYTES {
                return Err(error::usage(
                    format!(
                        "with {}, your skills are over {} MiB",
                        from.display(),
                        MAX_BYTES >> 20
                    ),
                    "Move the large files out of the skills folders.",
                ));
            }
            let mut content = std::fs::read(from)?;
            if let Some(found) = secret::find(&text::decode(&content), &self.known).first() {
                let path = from.display();
                let kind = found.kind;
                console::progress(format_args!(
                    "warning: {path} holds {kind}, so the agent does not get it"
                ));
                return Ok(());
            }
            let is_executable = os::is_executable(&metadata, &content);
            if is_executable && let Ok(script) = str::from_utf8(&content) {
                // Linux would take a carriage return for part of the interpreter's name.
                content = script.replace("\r\n", "\n").into();
            }
            self.files.push(HomeFile { path: to.to_owned(), content, is_executable });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn preferences_stay_and_whatever_could_be_a_credential_goes() {
        let mut config = json!({
            "model": "m", "model_max_output_tokens": 9, "apiKeyHelper": "hush", "env": { "A": "hush" },
            "mcp_servers": { "a": { "args": ["hush"] } }, "deep": [{ "bearerTokens": "hush", "pin_password": 1 }],
            "permissions": { "allow": ["Read", "Bash(curl -u hush-hush-hush)"] },
        });
        scrub(&mut config, &[Secret::new("hush-hush-hush").unwrap()]);
        let expected = json!({
            "model": "m", "model_max_output_tokens": 9, "deep": [{}], "permissions": { "allow": ["Read"] },
        });
        assert_eq!(config, expected);
    }

    #[test]
    fn a_config_reads_the_same_however_it_was_saved() {
        let dir = tempfile::tempdir().unwrap();
        let read = |content: &str| {
            std::fs::write(dir.path().join("a.json"), content).unwrap();
            Native::read(dir.path(), "a.json").map(|native| native.config)
        };
        for saved in ["{\"a\": \"b\"}", "\u{feff}{\r\n\t// Why\r\n\t\"a\": \"b\",\r\n}"] {
            assert_eq!(read(saved).unwrap(), json!({ "a": "b" }));
        }
        assert_eq!(read("").unwrap(), json!({}));
        assert!(!format!("{:#}", read("{\"key\": \"hush").unwrap_err()).contains("hush"));
    }
}
