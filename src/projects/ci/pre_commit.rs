//! The hooks of pre-commit, each as a command.

use serde_json::Value;

use crate::ecosystems::{CiCommand, FileFilter, SetupFiles, json_strings};

pub const CONFIG: &str = ".pre-commit-config.yaml";

/// The hooks that run on a commit.
pub fn hooks(start: &CiCommand, files: &dyn SetupFiles) -> Vec<CiCommand> {
    let config: Value =
        yaml_serde::from_str(&files.text_in(&start.folder, CONFIG)).unwrap_or_default();
    let mut commands = Vec::new();
    for repository in
        config["repos"].as_array().into_iter().flatten().filter(|it| it["repo"] != "meta")
    {
        for hook in
            repository["hooks"].as_array().into_iter().flatten().filter(|it| runs_on_commit(it))
        {
            let patterns = |key: &str| {
                [&config, hook]
                    .into_iter()
                    .filter_map(|it| it[key].as_str())
                    .map(String::from)
                    .collect()
            };
            let filter = FileFilter {
                pathspecs: Vec::new(),
                included: patterns("files"),
                excluded: patterns("exclude"),
            };
            let start = CiCommand {
                files: (hook["pass_filenames"] != false).then_some(filter),
                packages: json_strings(&hook["additional_dependencies"]).collect(),
                is_named_as_check: true,
                ..start.clone()
            };
            let arguments: Vec<String> = json_strings(&hook["args"]).collect();
            match hook["entry"].as_str().filter(|_| repository["repo"] == "local") {
                Some(entry) => commands.extend(start.script(&format!(
                    "{} {}",
                    entry.trim(),
                    start.shell_text(&arguments)
                ))),
                None => commands.push(CiCommand {
                    hook_revision: Some(repository["rev"].as_str().unwrap_or_default().to_owned()),
                    ..start.with_words(
                        hook["id"].as_str().map(String::from).into_iter().chain(arguments),
                    )
                }),
            }
        }
    }
    commands
}

fn runs_on_commit(hook: &Value) -> bool {
    let mut stages = json_strings(&hook["stages"]).peekable();
    stages.peek().is_none() || stages.any(|stage| stage == "commit" || stage == "pre-commit")
}
