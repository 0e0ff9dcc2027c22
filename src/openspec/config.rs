//! `openspec/config.yaml`: what a team tells every author, and the schemas that it has.

use std::collections::BTreeMap;
use std::fmt::Display;

use anyhow::Result;
use camino::Utf8Path;
use serde::Deserialize;

use super::metadata::{self, BUILT_IN_SCHEMA, CONFIG_PATHS, SCHEMAS_DIR};
use super::schema::{Schema, Work};
use super::source::{File, FileSource};
use crate::support::error;

/// OpenSpec's own limit.
const MAX_CONTEXT_BYTES: usize = 50 << 10;

/// A project's OpenSpec settings. Without a file, they ask for nothing.
pub struct Config {
    pub context: String,
    /// The schema that a new change gets. It is one of `schemas`.
    pub schema: String,
    /// The settings that have no effect, each with the reason.
    pub warnings: Vec<String>,
    /// By artifact.
    rules: BTreeMap<String, Vec<String>>,
    apply_guidance: Vec<String>,
    schemas: BTreeMap<String, Schema>,
}

/// The file as it is written. Any key may be there with no value.
#[derive(Default, Deserialize)]
#[serde(expecting = "keys such as `schema` and `context`")]
struct Fields {
    schema: Option<String>,
    context: Option<String>,
    rules: Option<BTreeMap<String, Option<Vec<String>>>>,
    operations: Option<Operations>,
}

#[derive(Deserialize)]
#[serde(expecting = "the key `apply`")]
struct Operations {
    apply: Option<Operation>,
}

#[derive(Deserialize)]
#[serde(expecting = "the key `guidance`")]
struct Operation {
    guidance: Option<Vec<String>>,
}

impl Config {
    /// Fails if the file or the schema that it names is broken. To go on would drop the team's
    /// rules without a word.
    pub fn read(source: &impl FileSource) -> Result<Config> {
        let (path, fields) = read_fields(source)?;
        let context = fields.context.unwrap_or_default();
        if context.len() > MAX_CONTEXT_BYTES {
            return Err(broken(path, format!("`context` is over {} KiB", MAX_CONTEXT_BYTES >> 10)));
        }

        let mut warnings = Vec::new();
        let mut schema = fields.schema.unwrap_or_else(|| BUILT_IN_SCHEMA.into());
        let schemas = read_schemas(source, &schema)?;
        if !schemas.contains_key(&schema) {
            // OpenSpec also looks in the user's home folder, which a run in CI does not have.
            warnings.push(format!(
                "{path} names the schema `{schema}`, which is not in {SCHEMAS_DIR}, so new changes \
                 get `{BUILT_IN_SCHEMA}`"
            ));
            schema = BUILT_IN_SCHEMA.into();
        }

        let rules = fields.rules.unwrap_or_default().into_iter();
        let rules = BTreeMap::from_iter(rules.filter_map(|(id, rules)| Some((id, rules?))));
        let is_artifact =
            |id: &str| schemas.values().flat_map(|it| &it.artifacts).any(|it| it.id == id);
        for id in rules.keys().filter(|id| !is_artifact(id)) {
            warnings.push(format!("{path} has rules for `{id}`, which is no schema's artifact"));
        }
        let apply_guidance =
            fields.operations.and_then(|it| it.apply?.guidance).unwrap_or_default();
        Ok(Config { context, schema, warnings, rules, apply_guidance, schemas })
    }

    /// What the team demands of these kinds of work, for a change whose `.openspec.yaml` is
    /// `metadata`. It is empty if the team says nothing.
    pub fn guidance(&self, metadata: &str, kinds: &[Work]) -> String {
        let named = metadata::schema_named_in(metadata).and_then(|name| self.schemas.get(&name));
        let schema = named.unwrap_or(&self.schemas[&self.schema]);
        let mut sections = Vec::new();
        for &work in kinds {
            for artifact in schema.artifacts_of(work) {
                let file = if work == Work::Tasks { "tasks.md" } else { &artifact.generates };
                let rules = self.rules.get(&artifact.id).map_or(&[][..], Vec::as_slice);
                sections.extend(section(&format!("`{file}`"), artifact.guide(), rules));
            }
            if work == Work::Code {
                let guide = Vec::from_iter(schema.apply_instruction().map(|it| it.trim().into()));
                sections.extend(section("tests and code", guide, &self.apply_guidance));
            }
        }
        sections.join("\n\n")
    }

    /// Whether a schema has `path`, relative to a change's folder, written before the tasks.
    pub fn is_spec_artifact(&self, path: &Utf8Path) -> bool {
        let mut artifacts = self.schemas.values().flat_map(|it| it.artifacts_of(Work::Spec));
        artifacts.any(|artifact| artifact.has_file(path))
    }
}

fn section(subject: &str, mut paragraphs: Vec<String>, rules: &[String]) -> Option<String> {
    let rules = rules.iter().map(|rule| rule.trim()).filter(|rule| !rule.is_empty());
    let bullets: Vec<String> = rules.map(|it| format!("- {}", it.replace('\n', "\n  "))).collect();
    paragraphs.push(bullets.join("\n"));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    (!paragraphs.is_empty()).then(|| format!("## For {subject}\n{}", paragraphs.join("\n\n")))
}

fn read_fields(source: &impl FileSource) -> Result<(&'static str, Fields)> {
    for path in CONFIG_PATHS {
        if let Some(yaml) = read_text(source, path.as_ref())? {
            let fields: Option<Fields> =
                yaml_serde::from_str(&yaml).map_err(|cause| broken(path, cause))?;
            return Ok((path, fields.unwrap_or_default()));
        }
    }
    Ok((CONFIG_PATHS[0], Fields::default()))
}

/// The built-in schema and the project's own. Only the one `in_use` has to be valid.
fn read_schemas(source: &impl FileSource, in_use: &str) -> Result<BTreeMap<String, Schema>> {
    let mut schemas = BTreeMap::from([(BUILT_IN_SCHEMA.to_owned(), Schema::built_in())]);
    for entry in source.list(SCHEMAS_DIR.as_ref()).unwrap_or_default() {
        let path = Schema::path_of(&entry.name);
        let schema = read_text(source, &path).and_then(|yaml| {
            let parsed = yaml.map(|yaml| Schema::parse(source, &entry.name, &yaml));
            parsed.transpose().map_err(|cause| broken(&path, cause))
        });
        match schema {
            Ok(Some(schema)) => drop(schemas.insert(entry.name, schema)),
            Err(cause) if entry.name == in_use => return Err(cause),
            _ => {}
        }
    }
    Ok(schemas)
}

fn read_text(source: &impl FileSource, path: &Utf8Path) -> Result<Option<String>> {
    match File::read(source, path.to_owned()) {
        Err(problem) => Err(broken(path, problem.message)),
        Ok(Some(File { damage: Some(_), .. })) => Err(broken(path, "it is not UTF-8 text")),
        Ok(file) => Ok(file.map(|file| file.text)),
    }
}

fn broken(path: impl Display, cause: impl Display) -> anyhow::Error {
    error::usage(
        format!("{path} is not valid: {cause}"),
        "Fix it, and merge the fix: runs read it from the base branch. A rule with `: ` in it needs \
         quotes.",
    )
}
