//! Node's dependencies, installed by the package manager that the lock file belongs to.

use anyhow::Result;
use serde_json::Value;

use super::file_names::FILE_NAMES;
use crate::ecosystems::interface::{Setup, SetupBuilds, SetupFiles, SystemProgram};

pub const SETUP: Setup = Setup {
    is_needed: |project| project.has("package.json") || project.has_tests_in(FILE_NAMES.sources),
    toolchain: |_| vec![SystemProgram { program: "npm", packages: "nodejs npm" }],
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
    install: |project, _| install(project),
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

fn install(project: &dyn SetupFiles) -> Result<Vec<String>> {
    let package = package_json(project)?;
    let lists = ["dependencies", "devDependencies", "optionalDependencies"];
    let has_entries = |list: &&str| package[list].as_object().is_some_and(|it| !it.is_empty());
    let fetch = |program: &str, package: &str| {
        format!("command -v {program} || npm install --global --prefix \"$ASDLC_TOOLS\" {package}")
    };
    Ok(if !lists.iter().any(has_entries) && !is_workspace(project, &package) {
        Vec::new()
    } else if project.has("pnpm-lock.yaml") {
        vec![fetch("pnpm", "pnpm"), "CI=1 pnpm install --frozen-lockfile".into()]
    } else if project.text("yarn.lock")?.contains("__metadata:") {
        vec![fetch("yarn", "corepack"), "CI=1 yarn install --immutable".into()]
    } else if project.has("yarn.lock") {
        vec![fetch("yarn", "yarn"), "yarn install --frozen-lockfile".into()]
    } else if project.has_any(&["package-lock.json", "npm-shrinkwrap.json"]) {
        vec!["npm ci --no-audit --no-fund".into()]
    } else {
        vec!["npm install --no-audit --no-fund --no-package-lock".into()]
    })
}

/// The package's manifest. A broken one is null here, and is for npm to complain about.
fn package_json(project: &dyn SetupFiles) -> Result<Value> {
    Ok(serde_json::from_str(&project.text("package.json")?).unwrap_or_default())
}

fn is_workspace(project: &dyn SetupFiles, package: &Value) -> bool {
    package.get("workspaces").is_some() || project.has("pnpm-workspace.yaml")
}
