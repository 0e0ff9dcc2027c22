//! `asdlc init`

use anyhow::Result;
use camino::Utf8PathBuf;
use serde_json::json;

use super::project::Project;
use super::{Format, json};
use crate::change::ChangeId;
use crate::config::Layers;
use crate::init::{Ci, GITLAB_JOBS_PATH, GITLAB_PIPELINE_PATH};
use crate::projects::{Listing, Projects};
use crate::stages::Workplace;
use crate::support::error::Exit;
use crate::support::paths::Portable;
use crate::support::{console, text};
use crate::{forge, init};

pub fn run(format: Format) -> Result<Exit> {
    let repo = Workplace::checkout()?;
    let projects = Projects::new(&Layers::default().settings(), Listing::of_work_tree(&repo)?).ok();
    let project = Project::of(&repo);

    let is_gitlab = Workplace::current_address()?.as_ref().map(forge::is_gitlab).transpose()?;
    let ci = if is_gitlab == Some(true) { Ci::GitLab } else { Ci::GitHub };

    let files = init::files(projects.as_ref(), ci);
    project.check_checked_out(&Vec::from_iter(files.iter().map(|(path, _)| path.clone())))?;
    let edited = project.prepare_for(&ChangeId::from_words("any"))?;
    let mut created = Vec::<Utf8PathBuf>::new();
    let mut kept = Vec::new();
    for (path, content) in files {
        let has_twin = matches!(path.extension(), Some("yml" | "yaml"))
            && ["yml", "yaml"]
                .iter()
                .any(|it| project.root.slash(&path).with_extension(it).exists());
        let is_unneeded =
            path.ends_with(".gitkeep") && project.root.slash(&path).sibling("").is_dir();
        let is_new = !has_twin && !is_unneeded && project.create(&path, content.as_bytes())?;
        if is_new { &mut created } else { &mut kept }.push(path);
    }

    let pipeline = std::fs::read(project.root.slash(GITLAB_PIPELINE_PATH)).unwrap_or_default();
    if ci == Ci::GitLab && !text::decode(&pipeline).contains(GITLAB_JOBS_PATH) {
        console::progress(format_args!(
            "Add `- local: {GITLAB_JOBS_PATH}` under `include:` in {GITLAB_PIPELINE_PATH}."
        ));
    }

    if format == Format::Json {
        let runner = projects.as_ref().and_then(Projects::sole_runner).map(ToString::to_string);
        json::print(
            json!({ "ok": true, "created": created, "edited": edited, "kept": kept, "runner": runner }),
        );
    } else if created.is_empty() && edited.is_empty() {
        console::data("Everything is in place already.");
    } else {
        created.iter().for_each(|path| console::data(format_args!("created {path}")));
        console::progress("Commit these to the default branch and push. Then run `asdlc doctor`.");
    }
    Ok(Exit::Done)
}
