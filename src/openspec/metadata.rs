//! A change's `.openspec.yaml`, and the workflow schema that it or the project names.

use yaml_serde::Value;

use super::markdown::{self, trim_start};
use super::source::{File, FileSource};
use crate::change::ChangeId;

pub const FILE_NAME: &str = ".openspec.yaml";
pub const BUILT_IN_SCHEMA: &str = "spec-driven";
pub const SCHEMAS_DIR: &str = "openspec/schemas";
/// The project's settings are in the first of these that exists.
pub const CONFIG_PATHS: [&str; 2] = ["openspec/config.yaml", "openspec/config.yml"];
pub const SKIP_SPECS: &str = "skip_specs";
pub const RETIRE_CAPABILITIES: &str = "retire_capabilities";

/// The state of `skip_specs` or `retire_capabilities`. Each counts only when the whole file is valid.
#[derive(Debug, PartialEq, Eq)]
pub enum Switch {
    Off,
    On { line: usize },
    Broken { line: usize, reason: String },
}

pub fn switch(source: &impl FileSource, metadata: Option<&File>, key: &str) -> Switch {
    // Few changes set a switch, and nothing else in the file decides a verdict.
    let Some(file) = metadata.filter(|file| file.text.contains(key)) else { return Switch::Off };
    let sets_key = |text: &str| {
        let rest = trim_start(text).trim_start_matches(['"', '\'']).strip_prefix(key);
        rest.is_some_and(|rest| trim_start(rest.trim_start_matches(['"', '\''])).starts_with(':'))
    };
    let set_on = markdown::lines(&file.text).into_iter().find(|line| sets_key(line.text));
    let line = set_on.map_or(1, |line| line.number);
    let fields: Value = match yaml_serde::from_str(&file.text) {
        Ok(fields) => fields,
        Err(_) if set_on.is_none() => return Switch::Off,
        Err(cause) => return Switch::Broken { line, reason: format!("it is not YAML: {cause}") },
    };
    match fields.get(key) {
        None | Some(Value::Bool(false)) => Switch::Off,
        Some(_) => match invalid_field(source, &fields) {
            Some(reason) => Switch::Broken { line, reason },
            None => Switch::On { line },
        },
    }
}

fn invalid_field(source: &impl FileSource, fields: &Value) -> Option<String> {
    type Check = fn(&Value) -> bool;
    const OPTIONAL: [(&str, &str, Check); 6] = [
        ("created", "a date such as 2026-01-31", |it| it.as_str().is_some_and(is_date)),
        ("goal", "text", is_text),
        ("affected_areas", "a list of names", |it| {
            it.as_sequence().is_some_and(|areas| areas.iter().all(is_text))
        }),
        ("initiative", "a `store` and an `id` in kebab case", is_initiative),
        (SKIP_SPECS, "true or false", Value::is_bool),
        (RETIRE_CAPABILITIES, "true or false", Value::is_bool),
    ];
    let Some(schema) = fields.get("schema").and_then(Value::as_str) else {
        return Some(format!("it lacks `schema: {BUILT_IN_SCHEMA}`"));
    };
    if schema != BUILT_IN_SCHEMA && custom_schema(source, schema).is_none() {
        return Some(format!("there is no schema `{schema}` in {SCHEMAS_DIR}"));
    }
    let wrong = OPTIONAL.iter().find(|(key, _, valid)| fields.get(key).is_some_and(|v| !valid(v)));
    wrong.map(|(key, expected, _)| format!("`{key}` must be {expected}"))
}

fn is_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
}

fn is_initiative(value: &Value) -> bool {
    let is_kebab = |key| value[key].as_str().is_some_and(|name| ChangeId::new(name).is_ok());
    value.as_mapping().is_some_and(|it| it.len() == 2) && is_kebab("store") && is_kebab("id")
}

/// Whether `text` has the shape YYYY-MM-DD.
pub fn is_date(text: &str) -> bool {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(*b"0000-00-00")
}

/// The schema that a change follows.
pub enum Workflow {
    BuiltIn,
    Custom { tasks_file: Option<String> },
}

impl Workflow {
    pub fn of(source: &impl FileSource, metadata: Option<&File>) -> Self {
        let config = || CONFIG_PATHS.iter().find_map(|path| read_yaml(source, path));
        let name = (metadata.and_then(|file| schema_named_in(&file.text)))
            .or_else(|| schema_of(&config()?))
            .unwrap_or_else(|| BUILT_IN_SCHEMA.into());
        match custom_schema(source, &name) {
            None if name == BUILT_IN_SCHEMA => Workflow::BuiltIn,
            schema => Workflow::Custom {
                tasks_file: schema.and_then(|it| Some(it["apply"]["tracks"].as_str()?.to_owned())),
            },
        }
    }

    pub fn tasks_file(&self) -> &str {
        match self {
            Workflow::Custom { tasks_file: Some(name) } if is_plain_path(name) => name,
            _ => "tasks.md",
        }
    }
}

/// The schema that a change's `.openspec.yaml` names.
pub fn schema_named_in(metadata: &str) -> Option<String> {
    schema_of(&yaml_serde::from_str(metadata).ok()?)
}

fn schema_of(fields: &Value) -> Option<String> {
    Some(fields.get("schema")?.as_str()?.to_owned())
}

/// Whether `path` stays below the folder that it is joined to.
pub fn is_plain_path(path: &str) -> bool {
    path.split(std::path::is_separator).all(|part| !matches!(part, "" | "." | ".."))
}

fn custom_schema(source: &impl FileSource, name: &str) -> Option<Value> {
    is_plain_path(name).then(|| read_yaml(source, &format!("{SCHEMAS_DIR}/{name}/schema.yaml")))?
}

/// OpenSpec carries on past a broken config or schema file, as if there were none.
fn read_yaml(source: &impl FileSource, path: &str) -> Option<Value> {
    yaml_serde::from_str(&File::read(source, path.into()).ok()??.text).ok()
}
