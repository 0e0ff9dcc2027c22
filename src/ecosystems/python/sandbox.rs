//! What a sandbox has to know about Python's tools.

use asdlc_guest::Layout;
use asdlc_guest::languages::{FolderRule, FolderVariable, LanguageData};

use crate::ecosystems::interface::{SandboxNeeds, tool_home};
use crate::support::paths::Portable;

pub static NEEDS: SandboxNeeds = SandboxNeeds {
    // Each would send a package somewhere else than into the sandbox's folder.
    unsafe_to_inherit: &[
        "PIP_TARGET",
        "PIP_PREFIX",
        "PIP_ROOT",
        "PIP_PYTHON",
        "UV_SYSTEM_PYTHON",
        "PIPENV_SYSTEM",
        "PIPENV_IGNORE_VIRTUALENVS",
    ],
    interpreted_extensions: &["py", "pyi"],
    inform_guest,
};

fn inform_guest(layout: &Layout, data: &mut LanguageData) {
    let by_products = ["__pycache__/", "*.pyc", ".pytest_cache/", "*.egg-info/", ".venv/"];
    data.untracked.by_products.extend(by_products.map(String::from));
    data.untracked.caches.push(FolderRule::Named(".venv".into()));
    data.untracked.caches.push(FolderRule::NameEndsWith(".egg-info".into()));
    // Python takes bytecode for current if its source has the same size and second.
    data.untracked.disposable.push(FolderRule::Named("__pycache__".into()));

    let venv = layout.home().slash("venv");
    let variable = |name: &str| FolderVariable {
        name: name.into(),
        folder: venv.clone(),
        only_if_present: false,
    };
    data.environment.first_on_path.push(venv.slash("bin"));
    data.environment.variables.extend([
        variable("ASDLC_VENV"),
        variable("UV_PROJECT_ENVIRONMENT"),
        FolderVariable { only_if_present: true, ..variable("VIRTUAL_ENV") },
    ]);

    data.confinement.tool_homes.extend([
        tool_home("PYTHONUSERBASE", ".local"),
        tool_home("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
        tool_home("PYENV_ROOT", ".pyenv"),
    ]);
}
