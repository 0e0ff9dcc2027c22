//! The files under `fixtures/releases/`: how a project's state is saved to them, and restored.

use std::{fs, os::unix::fs::PermissionsExt};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use toml_edit::{de::from_str, ser::to_string_pretty};

use super::{
    history::{History, Refs},
    project::Project,
};
use crate::{
    faults::OrFail,
    fixtures::{project_root, write_file},
    github::saved::SavedForge,
    world::Host,
};

const FORMAT_VERSION: u32 = 1;
/// The name of the file that holds a release's git objects. Every other file is a step.
const HISTORY: &str = "history";

/// The content of a step's file.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Recording {
    host: Host,
    /// The user's `config.toml`.
    settings: String,
    checkout: Refs,
    origin: Refs,
    forge: Option<SavedForge>,
}

pub fn releases_folder() -> Utf8PathBuf {
    project_root().join("fixtures/releases")
}

/// The folder of each release that has a recording of `step`.
#[track_caller]
pub fn releases_with(step: &str) -> Vec<Utf8PathBuf> {
    let entries = releases_folder().read_dir_utf8().or_fail();
    let folders = entries.map(|entry| entry.or_fail().into_path());
    let mut releases: Vec<_> = folders.filter(|folder| file(folder, step).exists()).collect();
    releases.sort();
    releases
}

/// Adds the state of `project` to the folder `release`, under the name `step`.
pub fn save(project: &Project, release: &Utf8Path, step: &str) -> Result<()> {
    let history_file = file(release, HISTORY);
    let mut history = if history_file.exists() { read(&history_file)? } else { History::default() };
    let recording = Recording {
        host: project.host,
        settings: fs::read_to_string(settings_file(project))?,
        checkout: history.save(&project.checkout())?,
        origin: history.save(project.origin())?,
        forge: project.has_forge().then(|| SavedForge::of(&project.forge().forge())),
    };

    let mut text = to_string_pretty(&recording)?;
    for (placeholder, value) in placeholders(project) {
        text = text.replace(&value, placeholder);
    }
    write(&file(release, step), &text)?;

    // A placeholder in an object would change the object's id.
    let objects = to_string_pretty(&history)?;
    ensure!(!objects.contains(project.root().as_str()), "a commit holds a path of this machine");
    write(&history_file, &objects)
}

/// A project in the state that the folder `release` holds for `step`, with `asdlc` as its binary.
#[track_caller]
pub fn restore(asdlc: &Utf8Path, release: &Utf8Path, step: &str) -> Project {
    try_restore(asdlc, release, step)
        .with_context(|| format!("cannot restore {}", file(release, step)))
        .or_fail()
}

fn try_restore(asdlc: &Utf8Path, release: &Utf8Path, step: &str) -> Result<Project> {
    let mut text = read_text(&file(release, step))?;
    // What the placeholders stand for is known only once the host runs.
    let project = Project::new(asdlc, from_str::<Recording>(&text)?.host);
    for (placeholder, value) in placeholders(&project) {
        text = text.replace(placeholder, &value);
    }
    let recording: Recording = from_str(&text)?;
    let history: History = read(&file(release, HISTORY))?;

    history.restore(&project.checkout(), &recording.checkout)?;
    project.git(&["reset", "--hard"]);
    match recording.forge {
        Some(saved) => {
            // Locked first, so that the stand-in does not take the new branches for pushes.
            let mut forge = project.forge().forge();
            history.restore(project.origin(), &recording.origin)?;
            saved.restore(&mut forge)?;
        }
        None => history.restore(project.origin(), &recording.origin)?,
    }
    let settings = settings_file(&project);
    write_file(&settings, recording.settings)?;
    fs::set_permissions(settings, fs::Permissions::from_mode(0o600))?;
    Ok(project)
}

/// What differs from one world to the next, after the word that stands for it in a file.
fn placeholders(project: &Project) -> Vec<(&'static str, String)> {
    let mut placeholders = vec![("[WORLD]", project.root().to_string())];
    if project.host == Host::GitLab {
        placeholders.push(("[GITLAB]", project.forge().gitlab_url()));
    }
    placeholders
}

fn settings_file(project: &Project) -> Utf8PathBuf {
    project.asdlc_home().join("config.toml")
}

fn file(release: &Utf8Path, name: &str) -> Utf8PathBuf {
    release.join(format!("{name}.toml"))
}

fn first_line() -> String {
    format!("format = {FORMAT_VERSION}\n")
}

fn write(path: &Utf8Path, toml: &str) -> Result<()> {
    write_file(path, first_line() + toml)
}

/// The text of a file, after its format's version.
fn read_text(path: &Utf8Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    let rest = text.strip_prefix(&first_line());
    Ok(rest.with_context(|| format!("{path} is not in format {FORMAT_VERSION}"))?.to_owned())
}

fn read<T: DeserializeOwned>(path: &Utf8Path) -> Result<T> {
    from_str(&read_text(path)?).with_context(|| format!("{path} is not valid"))
}
