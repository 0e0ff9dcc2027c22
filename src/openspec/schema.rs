//! A workflow schema: the artifacts that a change consists of, and how each is written.

use camino::{Utf8Path, Utf8PathBuf};
use globset::GlobBuilder;
use serde::Deserialize;

use super::metadata::{SCHEMAS_DIR, is_plain_path};
use super::source::{File, FileSource};

const TASKS_FILE: &str = "tasks.md";

/// A part of the work on a change, which has guidance of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// All that is written before the tasks.
    Spec,
    Tasks,
    /// Tests and code: what OpenSpec calls apply.
    Code,
}

#[derive(Deserialize)]
pub struct Schema {
    pub artifacts: Vec<Artifact>,
    apply: Option<Apply>,
}

#[derive(Default, Deserialize)]
pub struct Artifact {
    pub id: String,
    /// A path or a glob, in the change's folder.
    pub generates: String,
    description: Option<String>,
    instruction: Option<String>,
    /// The template's name, in the schema's `templates/`.
    template: Option<String>,
    #[serde(skip)]
    template_text: Option<String>,
    /// The ids of the artifacts that come first.
    #[serde(default)]
    requires: Vec<String>,
}

#[derive(Deserialize)]
struct Apply {
    tracks: Option<String>,
    instruction: Option<String>,
}

impl Schema {
    /// `spec-driven`. asdlc's own prompts say how its artifacts are written.
    pub fn built_in() -> Schema {
        let artifacts = [
            ("proposal", "proposal.md"),
            ("specs", "specs/**/*.md"),
            ("design", "design.md"),
            ("tasks", TASKS_FILE),
        ];
        let artifacts = artifacts.map(|(id, generates)| Artifact {
            id: id.into(),
            generates: generates.into(),
            ..Artifact::default()
        });
        Schema { artifacts: artifacts.into(), apply: None }
    }

    pub fn path_of(name: &str) -> Utf8PathBuf {
        format!("{SCHEMAS_DIR}/{name}/schema.yaml").into()
    }

    /// The schema `name`, whose `schema.yaml` is `yaml`, with its templates.
    pub fn parse(source: &impl FileSource, name: &str, yaml: &str) -> yaml_serde::Result<Schema> {
        let mut schema: Schema = yaml_serde::from_str(yaml)?;
        for artifact in &mut schema.artifacts {
            let template = artifact.template.as_deref().filter(|it| is_plain_path(it));
            let path = template.map(|it| format!("{SCHEMAS_DIR}/{name}/templates/{it}"));
            let file = path.and_then(|path| File::read(source, path.into()).ok()?);
            artifact.template_text = file.map(|file| file.text);
        }
        Ok(schema)
    }

    /// The artifacts that `work` writes. Those that need the tasks first belong to no work.
    pub fn artifacts_of(&self, work: Work) -> Vec<&Artifact> {
        let tracked = self.apply.as_ref().and_then(|apply| apply.tracks.as_deref());
        let is_task_list =
            |it: &&Artifact| it.generates == TASKS_FILE || Some(it.generates.as_str()) == tracked;
        let (mut later, mut earlier): (Vec<_>, Vec<_>) =
            self.artifacts.iter().partition(is_task_list);
        match work {
            Work::Tasks => later,
            Work::Code => Vec::new(),
            Work::Spec => {
                while let Some(last) = later.pop() {
                    later.extend(earlier.extract_if(.., |it| it.requires.contains(&last.id)));
                }
                earlier
            }
        }
    }

    pub fn apply_instruction(&self) -> Option<&str> {
        self.apply.as_ref()?.instruction.as_deref()
    }
}

impl Artifact {
    /// Whether `path`, which is relative to the change's folder, is one of its files.
    pub fn has_file(&self, path: &Utf8Path) -> bool {
        let glob = GlobBuilder::new(&self.generates).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
    }

    /// The paragraphs that tell an author how to write it.
    pub fn guide(&self) -> Vec<String> {
        let prose = [&self.description, &self.instruction].into_iter().flatten();
        let template = self.template_text.iter().map(|text| {
            let quoted: Vec<String> = text.trim().lines().map(|it| format!("> {it}")).collect();
            format!("Its template:\n{}", quoted.join("\n"))
        });
        prose.map(|text| text.trim().to_owned()).chain(template).collect()
    }
}
