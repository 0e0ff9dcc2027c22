//! `asdlc config`

use std::io::{read_to_string, stdin};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Format, json};
use crate::checkout::settings::{self, InForce, Shown};
use crate::config::{self, KEYS, Key, edit};
use crate::support::console;
use crate::support::error::Exit;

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
            json::print_success(shown);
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
    let path = settings::set(key, &typed)?;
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
    if let Some(Shown { key, value, source }) = in_force.overriding(key, edited) {
        let value = as_toml(&value);
        console::progress(format_args!("note: here {key} is {value}, from {source}"));
    }
}

fn as_toml(value: &Value) -> String {
    let toml = value.serialize(toml_edit::ser::ValueSerializer::new());
    toml.map_or_else(|_| "(unset)".into(), |toml| toml.to_string())
}
