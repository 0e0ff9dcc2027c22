//! Python's dependencies. They go into `$ASDLC_VENV`: the sandbox's own, or a subproject's `.venv`.

use anyhow::Result;
use serde_json::Value;

use super::file_names::FILE_NAMES;
use crate::ecosystems::interface::{
    C_COMPILER, ProjectEnvironment, Setup, SetupBuilds, SetupFiles, SystemProgram, Words,
    toml_as_json,
};
use crate::support::text::shell_quoted;

pub const MANIFESTS: Words =
    &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "requirements.txt", "Pipfile"];

pub const SETUP: Setup = Setup {
    is_needed: |project| project.has_any(MANIFESTS) || project.has_tests_in(FILE_NAMES.sources),
    toolchain: |_| vec![PYTHON, C_COMPILER],
    inputs: &[
        "*requirements*.txt",
        "*constraints*.txt",
        "/requirements/",
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "uv.lock",
        "uv.toml",
        "poetry.lock",
        "Pipfile",
        "Pipfile.lock",
        ".python-version",
    ],
    fetches_by_itself: false,
    install,
    // The second is the manifest of an extension that is written in Rust.
    runs_project_code: |project| Ok(project.has_any(&["setup.py", "Cargo.toml"])),
    builds: |_| Ok(SetupBuilds::Extensions),
    index_probe: Some("python3 -m pip download --no-deps --no-cache-dir --retries=1 six"),
    // Two projects' requirements may conflict.
    project_environment: Some(ProjectEnvironment {
        activate: r#"export ASDLC_VENV="$PWD/.venv" UV_PROJECT_ENVIRONMENT="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"; "#,
        guide: "A project's `.venv`, if it has one, holds its Python.",
    }),
};

const PYTHON: SystemProgram = SystemProgram {
    program: "python3",
    packages: "python3-dev python3-pip python3-pytest python3-venv python-is-python3",
};

/// What projects call the extra, group or file that their tests need.
const FOR_TESTS: [&str; 5] = ["test", "tests", "testing", "dev", "development"];

/// The environment is made anew each time, so that a dependency that a branch drops is gone.
/// Packages of the image stay visible, and pip can neither change nor remove them from here.
const NEW_ENVIRONMENT: &str = "rm -rf \"$ASDLC_VENV\" && venv='python3 -m venv --system-site-packages' \
    && { $venv \"$ASDLC_VENV\" || $venv --clear --without-pip \"$ASDLC_VENV\"; }";
const PIP: &str = "\"$ASDLC_VENV/bin/python\" -m pip install --no-user";
const LACKS_PYTEST: &str = "\"$ASDLC_VENV/bin/python\" -c 'import pytest' 2>/dev/null ||";

fn install(project: &dyn SetupFiles, root: &dyn SetupFiles) -> Result<Vec<String>> {
    // The root's `uv sync` installs the members of its workspace.
    if root.has("uv.lock") && !project.has("uv.lock") {
        return Ok(Vec::new());
    }
    let tool = |name: &str| {
        format!(
            "command -v {name} || {{ python3 -m venv \"$ASDLC_TOOLS\" && \"$ASDLC_TOOLS/bin/pip\" install {name}; }}"
        )
    };
    let manifest = toml_as_json(&project.text("pyproject.toml")?);
    if project.has("uv.lock") {
        return Ok(vec![
            tool("uv"),
            "uv sync --frozen".to_owned() + &uv_extras(&manifest),
            format!("{LACKS_PYTEST} uv pip install --python \"$ASDLC_VENV\" pytest"),
        ]);
    }
    let uses_poetry = project.has("poetry.lock") || manifest["tool"].get("poetry").is_some();
    let installs = if uses_poetry {
        vec![tool("poetry"), "VIRTUAL_ENV=\"$ASDLC_VENV\" poetry install --no-interaction".into()]
    } else if project.has("Pipfile.lock") {
        vec![tool("pipenv"), "VIRTUAL_ENV=\"$ASDLC_VENV\" pipenv sync --dev".into()]
    } else {
        let lists = requirement_files(project).chain(own_requirements(project, &manifest));
        lists.map(|arguments| format!("{PIP} {arguments}")).collect()
    };
    if installs.is_empty() {
        return Ok(installs);
    }
    Ok([vec![NEW_ENVIRONMENT.into()], installs, vec![format!("{LACKS_PYTEST} {PIP} pytest")]]
        .concat())
}

fn uv_extras(manifest: &Value) -> String {
    let present = |table: &Value, flag: &str| -> String {
        let names = FOR_TESTS.iter().filter(|name| table.get(name).is_some());
        names.map(|name| format!(" {flag} {name}")).collect()
    };
    let is_workspace = manifest["tool"]["uv"].get("workspace").is_some();
    present(&manifest["project"]["optional-dependencies"], "--extra")
        + &present(&manifest["dependency-groups"], "--group")
        + if is_workspace { " --all-packages" } else { "" }
}

/// `requirements.txt`, `requirements-dev.txt`, `requirements/base.txt` and their like.
fn requirement_files(project: &dyn SetupFiles) -> impl Iterator<Item = String> {
    let is_wanted = |path: &&camino::Utf8Path| {
        let Some(stem) = path.as_str().strip_suffix(".txt") else { return false };
        let mut words = stem.split(['-', '_', '.', '/']);
        let is_usual = |word: &str| FOR_TESTS.contains(&word) || ["base", "common"].contains(&word);
        (stem.starts_with("requirements") || !stem.contains('/') && stem.ends_with("requirements"))
            && words.all(|word| word == "requirements" || is_usual(word))
    };
    project.paths().filter(is_wanted).map(|path| format!("-r {}", shell_quoted(path.as_str())))
}

/// A project that is no package, or needs no installing, gets only what it depends on.
fn own_requirements(project: &dyn SetupFiles, manifest: &Value) -> Option<String> {
    let own = &manifest["project"];
    let mut wanted = Vec::new();
    let mut add = |list: &Value| {
        let items = list.as_array().into_iter().flatten().filter_map(Value::as_str);
        wanted.extend(items.filter(|it| !it.starts_with('-')).map(shell_quoted));
    };
    add(&own["dependencies"]);
    for name in FOR_TESTS {
        add(&own["optional-dependencies"][name]);
        add(&manifest["dependency-groups"][name]);
    }
    let has_src = project.paths().any(|it| it.starts_with("src") && it.extension() == Some("py"));
    let is_built = manifest.get("build-system").is_some();
    let needs_more = !wanted.is_empty() || own.get("dynamic").is_some() || !own.is_object();
    if project.has("setup.py") || own.is_object() && has_src || is_built && needs_more {
        wanted.insert(0, format!("-e '.[{}]'", FOR_TESTS.join(",")));
    }
    (!wanted.is_empty()).then(|| wanted.join(" "))
}
