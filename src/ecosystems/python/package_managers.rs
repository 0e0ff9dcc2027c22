//! The commands that install a project's locked dependencies, or those of its manifest.

use anyhow::Result;
use camino::Utf8Path;
use serde_json::Value;

use super::requirements::{self, Requested, requirements_in};
use crate::ecosystems::interface::{
    SetupCommand, SetupFiles, json_entries, shell_word, toml_as_json,
};
use crate::support::text::shell_quoted;

/// What projects call the extra, group or file that their tests need.
const FOR_TESTS: [&str; 5] = ["test", "tests", "testing", "dev", "development"];
pub const PIP: &str = "\"$ASDLC_VENV/bin/python\" -m pip install --no-user";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Uv,
    Poetry,
    Pdm,
    Pipenv,
    Pip,
}

impl Manager {
    pub fn of(project: &dyn SetupFiles, manifest: &Value) -> Manager {
        // Beside another build backend, Poetry's table is only there for some other tool to read.
        let backend = manifest["build-system"]["build-backend"].as_str();
        let is_poetrys = manifest["tool"].get("poetry").is_some()
            && backend.is_none_or(|name| name.contains("poetry"));
        if project.has("uv.lock") || manifest["tool"]["uv"].get("workspace").is_some() {
            Manager::Uv
        } else if project.has("poetry.lock") || is_poetrys {
            Manager::Poetry
        } else if project.has("pdm.lock") {
            Manager::Pdm
        } else if project.has("Pipfile.lock") {
            Manager::Pipenv
        } else {
            Manager::Pip
        }
    }

    /// The commands that make the environment. None if there is nothing to install.
    /// `for_tests` is what CI installs for the tests.
    pub fn commands(
        self,
        project: &dyn SetupFiles,
        manifest: &Value,
        for_tests: &Requested,
    ) -> Result<Vec<SetupCommand>> {
        let installs = match self {
            Manager::Uv => return uv(project, manifest, for_tests),
            Manager::Poetry => poetry(manifest, for_tests),
            Manager::Pdm => pdm(project, for_tests)?,
            Manager::Pipenv => vec![fetch("pipenv"), in_environment("pipenv sync --dev")],
            Manager::Pip => {
                let lists = requirement_files(project).chain(own_requirements(project, manifest));
                let install = |arguments: String| {
                    SetupCommand::new(
                        format!("pip install {arguments}"),
                        format!("{PIP} {arguments}"),
                    )
                };
                lists.map(install).collect()
            }
        };
        let first = (!installs.is_empty()).then(new_environment);
        Ok(first.into_iter().chain(installs).collect())
    }
}

/// Makes the environment anew, so that a dependency that a branch drops is gone. Packages of the
/// image stay visible, and pip can neither change nor remove them from here.
pub fn new_environment() -> SetupCommand {
    let text = "rm -rf \"$ASDLC_VENV\" && venv='python3 -m venv --system-site-packages' \
        && { $venv \"$ASDLC_VENV\" || $venv --clear --without-pip \"$ASDLC_VENV\"; }";
    SetupCommand::new("python3 -m venv", text)
}

/// A command of a package manager that installs into the environment which is active.
fn in_environment(command: &str) -> SetupCommand {
    SetupCommand::new(command, format!("export VIRTUAL_ENV=\"$ASDLC_VENV\"; {command}"))
}

/// Runs pip, and again on the usual index if a private one has taken its place. That may hold
/// only the company's own packages, and `install` is for a public tool of asdlc's choosing.
pub fn from_any_index(install: &str) -> String {
    format!(
        "{{ {install} || {{ [ \"${{ASDLC_USUAL_INDEX+set}}\" ] && PIP_INDEX_URL=$ASDLC_USUAL_INDEX {install}; }}; }}"
    )
}

fn fetch(tool: &str) -> SetupCommand {
    let install = from_any_index(&format!("\"$ASDLC_TOOLS/bin/pip\" install {tool}"));
    let text = format!("command -v {tool} || {{ python3 -m venv \"$ASDLC_TOOLS\" && {install}; }}");
    SetupCommand::new(format!("installing {tool}, unless it is there"), text)
}

/// `flag` and each of the `declared` names that the tests need.
fn flags<'a>(
    flag: &str,
    declared: impl IntoIterator<Item = &'a String>,
    is_requested: impl Fn(&String) -> bool,
) -> String {
    let mut names: Vec<&String> = declared.into_iter().collect();
    names.retain(|name| FOR_TESTS.contains(&name.as_str()) || is_requested(name));
    names.sort();
    names.dedup();
    names.iter().map(|name| format!(" {flag} {}", shell_word(name))).collect()
}

fn keys(table: &Value) -> impl Iterator<Item = &String> {
    json_entries(table).map(|(key, _)| key)
}

fn uv(
    project: &dyn SetupFiles,
    manifest: &Value,
    for_tests: &Requested,
) -> Result<Vec<SetupCommand>> {
    let settings = &manifest["tool"]["uv"];
    let is_workspace = settings.get("workspace").is_some();
    // What different jobs ask for may exclude each other.
    let nothing = Requested::default();
    let for_tests = if settings.get("conflicts").is_some() { &nothing } else { for_tests };
    let extras = keys(&manifest["project"]["optional-dependencies"]);
    let groups = keys(&manifest["dependency-groups"]);
    let options = flags("--extra", extras, |it| for_tests.has_extra(it))
        + &flags("--group", groups, |it| for_tests.groups.contains(it))
        + if is_workspace { " --all-packages" } else { "" };

    let install = if project.has("uv.lock") {
        // The lock file has the address of each package, so `sync` would go past a mirror.
        let list = "\"$ASDLC_TOOLS.txt\"";
        format!(
            "{{ [ \"$UV_DEFAULT_INDEX$UV_INDEX_URL\" ] && uv export --frozen{options} > {list} \
             && rm -rf \"$ASDLC_VENV\" && uv venv \"$ASDLC_VENV\" \
             && uv pip install --python \"$ASDLC_VENV\" -r {list}; }} || uv sync --frozen{options}"
        )
    } else {
        format!("uv sync{options}")
    };
    // uv leaves pip out, which the next commands and the probe of the index need.
    let add_pip = "\"$ASDLC_VENV/bin/python\" -m ensurepip --default-pip || uv pip install \
                   --python \"$ASDLC_VENV\" pip";
    Ok(vec![
        fetch("uv"),
        SetupCommand::new(format!("uv sync{options}"), install),
        SetupCommand::new("adding pip", add_pip),
    ])
}

fn poetry(manifest: &Value, for_tests: &Requested) -> Vec<SetupCommand> {
    let own = &manifest["tool"]["poetry"];
    let extras = keys(&own["extras"]).chain(keys(&manifest["project"]["optional-dependencies"]));
    let options = flags("--extras", extras, |it| for_tests.has_extra(it))
        + &flags("--with", keys(&own["group"]), |it| for_tests.groups.contains(it));
    vec![
        fetch("poetry"),
        in_environment(&format!("poetry install --no-interaction --no-root{options}")),
        // An application may have no package of its name, which Poetry 2 takes for an error.
        in_environment("poetry install --no-interaction --only-root || true"),
    ]
}

fn pdm(project: &dyn SetupFiles, for_tests: &Requested) -> Result<Vec<SetupCommand>> {
    // PDM refuses a group that is not locked.
    let lock = toml_as_json(&project.text("pdm.lock")?);
    let locked = Vec::from_iter(requirements_in(&lock["metadata"]["groups"]));
    let options =
        flags("--group", &locked, |it| for_tests.has_extra(it) || for_tests.groups.contains(it));
    Ok(vec![fetch("pdm"), in_environment(&format!("PDM_CHECK_UPDATE=0 pdm sync{options}"))])
}

/// `requirements.txt`, `requirements-dev.txt`, `requirements/base.txt`, `tests/requirements.txt`
/// and their like.
pub fn requirement_files(project: &dyn SetupFiles) -> impl Iterator<Item = String> {
    let is_wanted = |path: &&Utf8Path| {
        let Some(stem) = path.as_str().strip_suffix(".txt") else { return false };
        let mut words = stem.split(['-', '_', '.', '/']);
        let is_usual = |word: &str| FOR_TESTS.contains(&word) || ["base", "common"].contains(&word);
        stem.contains("requirements")
            && path.iter().count() <= 2
            && words.all(|word| word == "requirements" || is_usual(word))
    };
    project.paths().filter(is_wanted).map(|path| format!("-r {}", shell_quoted(path.as_str())))
}

/// A project that is no package, or needs no installing, gets only what it depends on.
fn own_requirements(project: &dyn SetupFiles, manifest: &Value) -> Option<String> {
    let own = &manifest["project"];
    let mut wanted = Vec::from_iter(requirements_in(&own["dependencies"]));
    for name in FOR_TESTS {
        wanted.extend(requirements_in(&own["optional-dependencies"][name]));
        wanted.extend(requirements::group(manifest, name));
    }
    wanted.extend(requirements_in(&manifest["tool"]["uv"]["dev-dependencies"]));
    let mut arguments: Vec<String> = wanted.iter().map(|it| shell_quoted(it)).collect();

    let has_src = project.paths().any(|it| it.starts_with("src") && it.extension() == Some("py"));
    let is_built = manifest.get("build-system").is_some();
    let needs_more = !wanted.is_empty() || own.get("dynamic").is_some() || !own.is_object();
    if project.has("setup.py") || own.is_object() && has_src || is_built && needs_more {
        arguments.insert(0, format!("-e '.[{}]'", FOR_TESTS.join(",")));
    }
    (!arguments.is_empty()).then(|| arguments.join(" "))
}
