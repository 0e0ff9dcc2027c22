//! Hatch: the scripts of its environments, each with what that environment installs.

use serde_json::Value;

use super::scripts;
use crate::ecosystems::interface::{
    CiCommand, SetupFiles, after_options, json_strings, toml_as_json,
};

/// The commands that `hatch run`, `hatch test` or `hatch fmt` runs.
pub fn commands(hatch: &CiCommand, files: &dyn SetupFiles) -> Option<Vec<CiCommand>> {
    let environments = environments(|name| files.text_in(&hatch.folder, name));
    let (subcommand, rest) = after_options(hatch.arguments(), &["-e", "--env"]).split_first()?;
    let mut words: Vec<String> = rest.iter().filter(|it| !it.starts_with('+')).cloned().collect();
    let mut name = hatch.values_of(&["-e", "--env"]).pop().unwrap_or("default").to_owned();
    match subcommand.as_str() {
        "test" => {
            name = "hatch-test".to_owned();
            words = vec!["pytest".to_owned()];
        }
        "fmt" => return Some(hatch.script("ruff check .; ruff format .")),
        "run" => {
            if let Some((environment, script)) = words.first()?.clone().split_once(':') {
                // An entry of a matrix has its environment's name, and more behind a dot.
                name = environment.split('.').next()?.to_owned();
                words[0] = script.to_owned();
            }
        }
        _ => return None,
    }
    let own = &environments[&name];
    let inherited = &environments[own["template"].as_str().unwrap_or("default")];
    let command = CiCommand { packages: packages(&environments, &name), ..hatch.with_words(words) };
    let script = |name: &str| own["scripts"].get(name).or(inherited["scripts"].get(name));
    Some(scripts::resolve(&command, &script))
}

/// What the environments install that tests usually run in, as pip's arguments.
pub fn test_packages(text_of: impl Fn(&str) -> String) -> Vec<String> {
    let environments = environments(text_of);
    ["default", "test", "hatch-test"].iter().flat_map(|it| packages(&environments, it)).collect()
}

fn environments(text_of: impl Fn(&str) -> String) -> Value {
    let own_file = toml_as_json(&text_of("hatch.toml"));
    let manifest = toml_as_json(&text_of("pyproject.toml"));
    own_file.get("envs").unwrap_or(&manifest["tool"]["hatch"]["envs"]).clone()
}

fn packages(environments: &Value, name: &str) -> Vec<String> {
    let own = &environments[name];
    let inherited = &environments[own["template"].as_str().unwrap_or("default")];
    let list = |key: &str| json_strings(own.get(key).unwrap_or(&inherited[key]));
    let extras = list("features").map(|extra| format!(".[{extra}]"));
    let groups = list("dependency-groups").map(|group| format!("--group={group}"));
    list("dependencies").chain(list("extra-dependencies")).chain(extras).chain(groups).collect()
}
