//! What the guest has to know about languages and their tools. The host sends it as data.

use std::path::Path;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

/// All that the guest is told about languages, once, when it is greeted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LanguageData {
    pub untracked: UntrackedRules,
    pub environment: Environment,
    pub confinement: Confinement,
}

/// How to treat the files that tools leave in the work tree.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UntrackedRules {
    /// Lines as in `.gitignore`, for what tests leave behind in a project that forgot to ignore it.
    pub by_products: Vec<String>,
    /// Folders that are slow to make again, and safe to keep from one tree to the next.
    pub caches: Vec<FolderRule>,
    /// Folders that are never kept, and never reported as somebody's work.
    pub disposable: Vec<FolderRule>,
}

/// A way to recognise a tool's folder.
#[derive(Clone, Serialize, Deserialize)]
pub enum FolderRule {
    Named(String),
    NameEndsWith(String),
    /// A folder called `name` that lies beside `file`.
    Beside {
        name: String,
        file: String,
    },
    /// A folder of any name that holds this file.
    Holding(String),
}

/// What each program's environment gets, so that it finds what setup installed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment {
    pub first_on_path: Vec<Utf8PathBuf>,
    pub last_on_path: Vec<Utf8PathBuf>,
    pub variables: Vec<FolderVariable>,
}

/// An environment variable that names a folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct FolderVariable {
    pub name: String,
    pub folder: Utf8PathBuf,
    /// Whether to leave the variable out for as long as the folder is missing.
    pub only_if_present: bool,
}

/// What keeps toolchains working for a confined program, which has an empty home folder.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Confinement {
    pub tool_homes: Vec<ToolHome>,
    /// Variables that would lead back into the user's own home.
    pub removed_variables: Vec<String>,
    pub extended_variables: Vec<ExtendedVariable>,
}

/// A place where a toolchain keeps itself or its settings.
#[derive(Clone, Serialize, Deserialize)]
pub struct ToolHome {
    /// The variable that names the place.
    pub variable: String,
    /// The place when that variable is not set, from the user's home.
    pub default: String,
    pub is_writable: bool,
}

/// A variable of options, with text to put around the value that it has.
#[derive(Clone, Serialize, Deserialize)]
pub struct ExtendedVariable {
    pub name: String,
    pub prefix: String,
    pub suffix: String,
}

impl UntrackedRules {
    pub fn is_cache(&self, folder: &Path) -> bool {
        self.caches.iter().any(|rule| rule.matches(folder))
    }

    pub fn is_disposable(&self, folder: &Path) -> bool {
        self.disposable.iter().any(|rule| rule.matches(folder))
    }
}

impl FolderRule {
    fn matches(&self, folder: &Path) -> bool {
        let own_name = folder.file_name().unwrap_or_default().to_string_lossy();
        match self {
            FolderRule::Named(name) => own_name == *name,
            FolderRule::NameEndsWith(suffix) => own_name.ends_with(suffix),
            FolderRule::Beside { name, file } => {
                own_name == *name && folder.with_file_name(file).exists()
            }
            FolderRule::Holding(file) => folder.join(file).exists(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_is_known_by_its_name_its_neighbour_or_its_content() {
        let root = tempfile::tempdir().unwrap();
        for file in ["tool/manifest", "renamed/marker"] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let caches = vec![
            FolderRule::Named("packages".into()),
            FolderRule::NameEndsWith(".info".into()),
            FolderRule::Beside { name: "out".into(), file: "manifest".into() },
            FolderRule::Holding("marker".into()),
        ];
        let rules = UntrackedRules { caches, ..UntrackedRules::default() };
        for folder in ["a/packages/", "shop.info", "tool/out", "renamed"] {
            assert!(rules.is_cache(&root.path().join(folder)), "{folder}");
        }
        for folder in ["my-packages", "shop.info/inner", "out", "tool"] {
            assert!(!rules.is_cache(&root.path().join(folder)), "{folder}");
        }
    }
}
