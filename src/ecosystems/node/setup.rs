//! Node's dependencies, installed by the package manager that the lock file belongs to.

use anyhow::Result;
use serde_json::Value;

use super::file_names::FILE_NAMES;
use crate::ecosystems::interface::{
    C_COMPILER, Setup, SetupBuilds, SetupCommand, SetupFiles, SetupRequest, SystemProgram, Version,
};

pub const SETUP: Setup = Setup {
    is_needed: |project| project.has("package.json") || project.has_tests_in(FILE_NAMES.sources),
    builds_for_others: false,
    system_programs,
    inputs: &[
        "package.json",
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "pnpm-workspace.yaml",
        "yarn.lock",
        ".npmrc",
        ".yarnrc",
        ".yarnrc.yml",
        "/.yarn/",
        "/patches/",
    ],
    fetches_by_itself: false,
    install,
    runs_project_code,
    builds: |project| {
        Ok(if runs_project_code(project)? { SetupBuilds::Anything } else { SetupBuilds::Nothing })
    },
    index_probe: Some("npm pack --fetch-retries=1 ms"),
    project_environment: None,
};

fn runs_project_code(project: &dyn SetupFiles) -> Result<bool> {
    const INSTALL_SCRIPTS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];
    let package = package_json(project)?;
    Ok(INSTALL_SCRIPTS.iter().any(|script| package["scripts"].get(script).is_some())
        || is_workspace(project, &package)
        || project.has("prisma/schema.prisma"))
}

/// node-gyp compiles a native module with Python and a C++ compiler.
fn system_programs(project: &dyn SetupFiles) -> Result<Vec<SystemProgram>> {
    const SIGNS: [&str; 4] =
        ["node-gyp", "node-addon-api", "prebuild-install", "node_modules/nan\""];
    const PYTHON: SystemProgram = SystemProgram { program: "python3", packages: "python3" };
    let mut has_native_module = project.has("binding.gyp");
    for file in ["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock"] {
        let text = project.text(file)?;
        has_native_module |= SIGNS.iter().any(|sign| text.contains(sign));
    }
    Ok(if has_native_module { vec![C_COMPILER, PYTHON] } else { Vec::new() })
}

fn install(request: &SetupRequest) -> Result<Vec<SetupCommand>> {
    let project = request.project;
    let package = package_json(project)?;
    let lists = ["dependencies", "devDependencies", "optionalDependencies"];
    let has_entries = |list: &&str| package[list].as_object().is_some_and(|it| !it.is_empty());
    Ok(if !lists.iter().any(has_entries) && !is_workspace(project, &package) {
        Vec::new()
    } else if project.has("pnpm-lock.yaml") {
        let major = pnpm_major(request, &package)?;
        let fetch = fetch("pnpm", &format!("^{major}\\."), &format!("pnpm@{major}"));
        vec![fetch, SetupCommand::plain("CI=1 pnpm install --frozen-lockfile")]
    } else if project.text("yarn.lock")?.contains("__metadata:") {
        // Yarn 1 refuses such a project. Corepack fetches the right Yarn, and takes a proxy only
        // with that variable.
        let install = "CI=1 NODE_USE_ENV_PROXY=1 yarn install --immutable";
        vec![fetch("yarn", "^[2-9]", "corepack"), SetupCommand::plain(install)]
    } else if project.has("yarn.lock") {
        vec![fetch("yarn", "^", "yarn"), SetupCommand::plain("yarn install --frozen-lockfile")]
    } else if project.has_any(&["package-lock.json", "npm-shrinkwrap.json"]) {
        vec![SetupCommand::plain("npm ci --no-audit --no-fund")]
    } else {
        vec![SetupCommand::plain("npm install --no-audit --no-fund --no-package-lock")]
    })
}

/// Installs `package`, unless the version of `program` matches `pattern` already. It goes beside
/// the sandbox's tools, into the folder that comes before the image's programs on PATH.
fn fetch(program: &str, pattern: &str, package: &str) -> SetupCommand {
    let text = format!(
        "{program} --version 2>/dev/null | grep '{pattern}' \
         || npm install --global --prefix \"$ASDLC_TOOLS/../.local\" {package}"
    );
    SetupCommand::new(format!("installing {package}, unless it is there"), text)
}

/// The pnpm that the project names, or else the oldest that its files need. Later ones refuse
/// build scripts that earlier ones ran, and no longer read their settings.
fn pnpm_major(request: &SetupRequest, package: &Value) -> Result<u32> {
    let pinned = package["packageManager"].as_str().and_then(|it| it.strip_prefix("pnpm@"));
    let in_ci = request.ci.actions.iter().find(|action| action.name == "pnpm/action-setup");
    if let Some(version) = pinned.or(in_ci.map(|it| it.input("version"))).and_then(Version::parse) {
        return Ok(version.0[0]);
    }
    let lock = request.project.text("pnpm-lock.yaml")?;
    let format = lock.lines().find_map(|line| line.strip_prefix("lockfileVersion:"));
    let format = format.and_then(|it| Version::parse(it.trim_matches([' ', '\'', '"'])));
    let workspace = request.project.text("pnpm-workspace.yaml")?;
    let has_settings = workspace.lines().any(|line| {
        line.starts_with(char::is_alphabetic)
            && !line.starts_with("packages")
            && !line.starts_with("catalog")
    });
    Ok(match format.map(|version| version.0[0]) {
        Some(..=5) => 7,
        Some(6) => 8,
        _ if workspace.contains("allowBuilds") => 11,
        _ if has_settings || lock.contains("Checksum: sha256-") => 10,
        _ => 9,
    })
}

/// The package's manifest. A broken one is null here, and is for npm to complain about.
fn package_json(project: &dyn SetupFiles) -> Result<Value> {
    Ok(serde_json::from_str(&project.text("package.json")?).unwrap_or_default())
}

fn is_workspace(project: &dyn SetupFiles, package: &Value) -> bool {
    package.get("workspaces").is_some() || project.has("pnpm-workspace.yaml")
}
