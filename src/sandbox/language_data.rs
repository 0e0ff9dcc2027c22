//! What the sandbox has to know about languages and their tools. The guest knows none of it, and
//! is sent [`for_guest`] when it starts.

use asdlc_guest::Layout;
use asdlc_guest::languages::{
    Confinement, Environment, ExtendedVariable, FolderRule, FolderVariable, LanguageData, ToolHome,
    UntrackedRules,
};
use camino::Utf8PathBuf;

use crate::support::paths::Portable;

/// Variables that a sandbox on this machine must not inherit.
pub const UNSAFE_TO_INHERIT: [&str; 10] = [
    // Build output that two checkouts share would let one's results stand for the other's.
    "CARGO_TARGET_DIR",
    // Each would send a package somewhere else than into the sandbox's folder.
    "PIP_TARGET",
    "PIP_PREFIX",
    "PIP_ROOT",
    "PIP_PYTHON",
    "UV_SYSTEM_PYTHON",
    "PIPENV_SYSTEM",
    "PIPENV_IGNORE_VIRTUALENVS",
    "NPM_CONFIG_GLOBAL",
    "npm_config_global",
];

/// Patterns for files that a package manager generates, and that a project may ignore on purpose.
pub const GENERATED_FILES: [&str; 1] = ["package-lock.json"];

/// The extensions of sources that an install in place uses as they are, with no build.
pub const INTERPRETED_EXTENSIONS: [&str; 2] = ["py", "pyi"];

const BY_PRODUCTS: [&str; 7] = [
    "__pycache__/",
    "*.pyc",
    ".pytest_cache/",
    "*.egg-info/",
    ".venv/",
    "node_modules/",
    "/target/",
];

/// The guest's knowledge of languages, for a sandbox with these folders.
pub fn for_guest(layout: &Layout) -> LanguageData {
    LanguageData {
        untracked: untracked_rules(),
        environment: environment(layout),
        confinement: confinement(layout),
    }
}

fn untracked_rules() -> UntrackedRules {
    let named = |name: &str| FolderRule::Named(name.into());
    let beside =
        |name: &str, file: &str| FolderRule::Beside { name: name.into(), file: file.into() };
    UntrackedRules {
        by_products: BY_PRODUCTS.map(String::from).to_vec(),
        // Dependencies, and the output of tools that notice each changed source.
        caches: vec![
            named(".venv"),
            FolderRule::NameEndsWith(".egg-info".into()),
            named("node_modules"),
            beside("target", "Cargo.toml"),
            FolderRule::Holding(".rustc_info.json".into()),
            beside("target", "pom.xml"),
            named(".gradle"),
            beside("build", "build.gradle"),
            beside("build", "build.gradle.kts"),
        ],
        // Python takes bytecode for current if its source has the same size and second.
        disposable: vec![named("__pycache__")],
    }
}

fn environment(layout: &Layout) -> Environment {
    // The project's Python environment, and the package managers that setup had to install.
    let venv = layout.home().slash("venv");
    let tools = layout.home().slash("tools");
    let variable = |name: &str, folder: &Utf8PathBuf| FolderVariable {
        name: name.into(),
        folder: folder.clone(),
        only_if_present: false,
    };
    Environment {
        first_on_path: vec![venv.slash("bin"), layout.home().slash(".local/bin")],
        last_on_path: vec![tools.slash("bin")],
        variables: vec![
            variable("ASDLC_TOOLS", &tools),
            variable("ASDLC_VENV", &venv),
            variable("UV_PROJECT_ENVIRONMENT", &venv),
            FolderVariable { only_if_present: true, ..variable("VIRTUAL_ENV", &venv) },
        ],
    }
}

fn confinement(layout: &Layout) -> Confinement {
    let tool = |variable: &str, default: &str| ToolHome {
        variable: variable.into(),
        default: default.into(),
        is_writable: false,
    };
    let go_cache =
        if cfg!(target_os = "macos") { "Library/Caches/go-build" } else { ".cache/go-build" };
    Confinement {
        tool_homes: vec![
            tool("CARGO_HOME", ".cargo"),
            tool("RUSTUP_HOME", ".rustup"),
            tool("GOPATH", "go"),
            tool("GOENV", ".config/go/env"),
            // Go refuses to work without its build cache, which holds nothing that it cannot rebuild.
            ToolHome { is_writable: true, ..tool("GOCACHE", go_cache) },
            tool("PYTHONUSERBASE", ".local"),
            tool("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
            tool("PYENV_ROOT", ".pyenv"),
            tool("NPM_CONFIG_USERCONFIG", ".npmrc"),
            tool("VOLTA_HOME", ".volta"),
            tool("MAVEN_USER_HOME", ".m2"),
            tool("GRADLE_RO_DEP_CACHE", ".gradle/caches"),
            // These serve every language.
            tool("ASDF_DATA_DIR", ".asdf"),
            tool("MISE_DATA_DIR", ".local/share/mise"),
            tool("MISE_CONFIG_DIR", ".config/mise"),
            tool("GIT_CONFIG_GLOBAL", ".gitconfig"),
        ],
        removed_variables: vec!["GRADLE_USER_HOME".into()],
        extended_variables: jvm_options(layout),
    }
}

/// The options that confine the JVM, which reads neither HOME nor TMPDIR. Maven itself keeps the
/// user's settings and repository.
fn jvm_options(layout: &Layout) -> Vec<ExtendedVariable> {
    let home = layout.confined_home();
    let temporary = layout.confined_temporary();
    let mut options = vec![ExtendedVariable {
        name: "JAVA_TOOL_OPTIONS".into(),
        prefix: String::new(),
        suffix: format!(" -Duser.home={home} -Djava.io.tmpdir={temporary}"),
    }];
    if let Some(own_home) = std::env::home_dir() {
        options.push(ExtendedVariable {
            name: "MAVEN_OPTS".into(),
            prefix: format!("-Duser.home={} ", own_home.display()),
            suffix: String::new(),
        });
    }
    options
}
