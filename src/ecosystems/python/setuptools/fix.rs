//! Decides whether setuptools needs an edit, and which of its files takes it.

use anyhow::Result;

use super::flat_layout;
use super::pyproject::Pyproject;
use super::selection::{Choice, Selection, with_subpackages};
use super::setup_cfg::SetupCfg;
use super::setup_py::SetupPy;
use crate::ecosystems::interface::{BuildFiles, BuildFix, BuildFixer, OPENSPEC_FOLDER};

pub static FIXER: BuildFixer = BuildFixer { files: &[PYPROJECT, SETUP_CFG, SETUP_PY], fix };

const PYPROJECT: &str = "pyproject.toml";
const SETUP_CFG: &str = "setup.cfg";
const SETUP_PY: &str = "setup.py";

const WOULD_FAIL: &str =
    "setuptools would take `openspec/` for a second top-level package, and refuse to build";
const WOULD_REPLACE: &str =
    "setuptools would take `openspec/` for the package, and leave the module out of the wheel";
const WOULD_SHIP: &str = "setuptools would take `openspec/` for a part of the package";

fn fix(root: &BuildFiles) -> Result<Option<BuildFix>> {
    let Some(pyproject) = Pyproject::parse(root.text(PYPROJECT)) else { return Ok(None) };
    let setup_cfg = SetupCfg::parse(root.text(SETUP_CFG));
    let setup_py = SetupPy::parse(root.text(SETUP_PY));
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
    let is_code = |path: &String| *path == format!("{OPENSPEC_FOLDER}/__init__.py");
    if paths.iter().any(is_code) {
        return Ok(None);
    }

    let mut selection =
        Selection { exclude: with_subpackages(OPENSPEC_FOLDER), ..Selection::default() };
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
    Ok(edited.map(|text| BuildFix { path: file, text, reason }))
}
