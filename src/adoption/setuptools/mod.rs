//! setuptools can find a project's packages by itself, and then takes `openspec/` for one.
//!
//! In a flat layout it refuses to build beside another package, and ships the folder in place of
//! a single module. A finder of namespace packages ships it too. Its three files of settings each
//! have a module here.

mod flat_layout;
mod pyproject;
mod setup_cfg;
mod setup_py;

use anyhow::Result;

use self::pyproject::Pyproject;
use self::setup_cfg::SetupCfg;
use self::setup_py::SetupPy;
use super::{FOLDER, Fix, Root, matches};

pub const PYPROJECT: &str = "pyproject.toml";
pub const SETUP_CFG: &str = "setup.cfg";
pub const SETUP_PY: &str = "setup.py";

const WOULD_FAIL: &str =
    "setuptools would take `openspec/` for a second top-level package, and refuse to build";
const WOULD_REPLACE: &str =
    "setuptools would take `openspec/` for the package, and leave the module out of the wheel";
const WOULD_SHIP: &str = "setuptools would take `openspec/` for a part of the package";

/// How one file of settings chooses what goes into the package.
#[derive(PartialEq)]
enum Choice {
    /// It leaves that to another file, or to setuptools.
    Open,
    /// It names the root as the folder of sources, where every folder and module counts.
    WholeRoot,
    /// It finds namespace packages at the root, and would find `openspec/`.
    FindsFolder,
    /// In a way that `openspec/` does not affect.
    Unaffected,
}

/// What to add to the settings.
#[derive(Default)]
struct Selection {
    /// For a finder of namespace packages.
    include: Vec<String>,
    exclude: Vec<String>,
    modules: Vec<String>,
}

pub fn fix(root: &Root) -> Result<Option<Fix>> {
    let Some(pyproject) = Pyproject::parse(&root.text(PYPROJECT)) else { return Ok(None) };
    let setup_cfg = SetupCfg::parse(&root.text(SETUP_CFG));
    let setup_py = SetupPy::parse(&root.text(SETUP_PY));
    let is_package = pyproject.has_settings() || setup_cfg.has_settings() || setup_py.calls_setup();
    if !is_package || !pyproject.allows_setuptools() {
        return Ok(None);
    }
    // In the order in which they overrule each other.
    let choices = [
        (PYPROJECT, pyproject.choice()),
        (SETUP_PY, setup_py.choice(pyproject.has_settings())),
        (SETUP_CFG, setup_cfg.choice()),
    ];
    let made =
        choices.iter().find(|(_, it)| matches!(it, Choice::FindsFolder | Choice::Unaffected));
    if matches!(made, Some((_, Choice::Unaffected))) {
        return Ok(None);
    }
    let paths = (root.list)()?;
    let is_code = |path: &String| *path == format!("{FOLDER}/__init__.py");
    if paths.iter().any(is_code) {
        return Ok(None);
    }

    let mut selection = Selection { exclude: with_subpackages(FOLDER), ..Selection::default() };
    let mut reason = WOULD_SHIP;
    if made.is_none() && choices.iter().any(|(_, it)| *it == Choice::WholeRoot) {
        selection.modules = flat_layout::all_modules(&paths);
    } else if made.is_none() {
        let Some(found) = flat_layout::discover(&paths) else { return Ok(None) };
        reason = if found.modules.is_empty() { WOULD_FAIL } else { WOULD_REPLACE };
        selection = found;
    }
    // `[tool.setuptools]` turns `include-package-data` on in a file that had no settings, and
    // overrules arguments of `setup()` that cannot be read here. `setup.cfg` does neither.
    let file = match made {
        Some((file, _)) => *file,
        None if pyproject.has_settings() && !setup_py.has_hidden_arguments() => PYPROJECT,
        None => SETUP_CFG,
    };
    let edited = match file {
        PYPROJECT => pyproject.with(&selection),
        SETUP_CFG => Some(setup_cfg.with(&selection)),
        _ => setup_py.excluding(&selection.exclude),
    };
    Ok(edited.map(|text| root.edited(file, &text, reason)))
}

impl Choice {
    /// That of a finder of namespace packages with these arguments.
    fn of_finder(places: &[String], include: &[String], exclude: &[String]) -> Choice {
        let is_found =
            |name: &&str| (include.is_empty() || matches(include, name)) && !matches(exclude, name);
        let searches_root = places.is_empty() || places.iter().any(|place| is_root(place));
        if searches_root && [FOLDER, "openspec.changes", "openspec.specs"].iter().any(is_found) {
            Choice::FindsFolder
        } else {
            Choice::Unaffected
        }
    }

    /// That of a map from packages to their folders, with no list of packages beside it.
    fn of_package_dirs(folders: &[(&str, &str)]) -> Choice {
        match folders {
            [] => Choice::Open,
            [("", folder)] if is_root(folder) => Choice::WholeRoot,
            _ => Choice::Unaffected,
        }
    }
}

fn is_root(folder: &str) -> bool {
    matches!(folder, "" | "." | "./")
}

/// The patterns for a package and all below it. `name*` would also match its namesakes.
fn with_subpackages(package: &str) -> Vec<String> {
    vec![package.to_owned(), format!("{package}.*")]
}
