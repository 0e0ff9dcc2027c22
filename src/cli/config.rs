//! `asdlc config`

use std::io::{read_to_string, stdin};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Format, json, policy};
use crate::config::{self, KEYS, Key, Layer, Layers, POLICY_PATH, Source, edit};
use crate::git::Repo;
use crate::support::error::{self, Exit};
use crate::support::paths::Portable;
use crate::support::{console, text};

const MASK: &str = "********";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Read the policy from this branch [default: the repository's default branch]
    #[arg(long, global = true, value_name = "BRANCH")]
    base: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the value in force, and where it comes from
    Get {
        /// A setting, such as agent.model
        key: String,
    },
    /// Write a setting to your config file
    Set {
        /// A setting, such as agent.model
        key: String,
        /// Text as it stands, a number or list as in TOML, or - to read it from stdin
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Take a setting out of your config file
    Unset {
        /// A setting, or a misspelt key that is in the file
        key: String,
    },
    /// Print every setting, and where its value comes from
    List,
}

/// The settings as a run in the current folder would see them.
struct InForce {
    layers: Layers,
    /// The branch whose policy is among them.
    base: Option<String>,
}

/// One setting, fit to print.
#[derive(Serialize)]
struct Shown {
    key: &'static str,
    value: Value,
    source: String,
}

#[derive(Serialize)]
struct Success<T> {
    ok: bool,
    #[serde(flatten)]
    fields: T,
}

pub fn run(Args { action, base }: Args, format: Format) -> Result<Exit> {
    let base = base.as_deref();
    match action {
        Action::Get { key } => get(Key::named(&key)?, base, format),
        Action::List => list(base, format),
        Action::Set { key, value } => set(Key::named(&key)?, value, base, format),
        Action::Unset { key } => unset(&key, base, format),
    }?;
    Ok(Exit::Done)
}

fn get(key: &'static Key, base: Option<&str>, format: Format) -> Result<()> {
    let shown = InForce::read(base)?.shown(key);
    match (format, &shown.value) {
        (Format::Json, _) => {
            json::print(Success { ok: true, fields: shown });
            return Ok(());
        }
        (_, Value::Null) => {
            console::progress(format_args!("{} is not set", key.name));
            return Ok(());
        }
        (_, Value::String(text)) => console::data(text),
        (_, value) => console::data(as_toml(value)),
    }
    console::progress(format_args!("from {}", shown.source));
    Ok(())
}

fn list(base: Option<&str>, format: Format) -> Result<()> {
    let in_force = InForce::read(base)?;
    let settings = Vec::from_iter(KEYS.iter().map(|key| in_force.shown(key)));
    if format == Format::Json {
        json::print(json!({ "ok": true, "settings": settings }));
        return Ok(());
    }
    for Shown { key, value, source } in settings {
        let setting = format!("{key} = {}", as_toml(&value));
        console::data(format_args!("{setting:<44} # {source}"));
    }
    Ok(())
}

fn set(key: &'static Key, typed: String, base: Option<&str>, format: Format) -> Result<()> {
    let typed = match typed.as_str() {
        "-" => read_to_string(stdin()).context("cannot read the value from stdin")?.trim().into(),
        _ => typed,
    };
    // A pipe whose source failed, or an unset shell variable, must not wipe the setting.
    if typed.is_empty() {
        return Err(error::usage(
            format!("the value for `{}` is empty", key.name),
            format!("Give a value, or run `asdlc config unset {}`.", key.name),
        ));
    }
    let path = config::user_config_path()?;
    edit::set(&path, key, &typed)?;
    match format {
        Format::Json => json::print(json!({ "ok": true, "key": key.name, "path": path })),
        Format::Text => console::progress(format_args!("Set {} in {path}", key.name)),
    }
    mention_other_source(key, &path, base);
    Ok(())
}

fn unset(name: &str, base: Option<&str>, format: Format) -> Result<()> {
    let path = config::user_config_path()?;
    let removed = edit::unset(&path, name)?;
    let key = if removed { Key::named(name).ok() } else { Some(Key::named(name)?) };
    match format {
        Format::Json => {
            json::print(json!({ "ok": true, "key": name, "path": path, "removed": removed }));
        }
        Format::Text if removed => console::progress(format_args!("Removed {name} from {path}")),
        Format::Text => console::progress(format_args!("{name} was not set in {path}")),
    }
    if let Some(key) = key {
        mention_other_source(key, &path, base);
    }
    Ok(())
}

/// Says so when an edit of `edited` has no effect. The edit itself has succeeded by now.
fn mention_other_source(key: &'static Key, edited: &Utf8PathBuf, base: Option<&str>) {
    let in_force = match InForce::read(base) {
        Ok(in_force) => in_force,
        Err(error) => return console::progress(format_args!("warning: {error:#}")),
    };
    match &in_force.layers.get(key).source {
        Source::Default => {}
        Source::File { path, .. } if path == edited => {}
        _ => {
            let Shown { key, value, source } = in_force.shown(key);
            let value = as_toml(&value);
            console::progress(format_args!("note: here {key} is {value}, from {source}"));
        }
    }
}

impl InForce {
    fn read(base: Option<&str>) -> Result<InForce> {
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

    fn shown(&self, key: &'static Key) -> Shown {
        let entry = self.layers.get(key);
        let source = match (&entry.source, &self.base) {
            (Source::File { path, .. }, Some(base)) if path == POLICY_PATH => {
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
        Value::String(text) => {
            let login = regex::Regex::new(r"://[^/\s]+@").expect("the pattern is valid");
            login.replace_all(text, format!("://{MASK}@")).into()
        }
        Value::Array(items) => items.iter().map(without_logins).collect(),
        Value::Object(table) => table.iter().map(|(key, it)| (key, without_logins(it))).collect(),
        other => other.clone(),
    }
}

fn as_toml(value: &Value) -> String {
    let toml = value.serialize(toml_edit::ser::ValueSerializer::new());
    toml.map_or_else(|_| "(unset)".into(), |toml| toml.to_string())
}
