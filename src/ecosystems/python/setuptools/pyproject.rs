//! setuptools' settings in `pyproject.toml`.

use toml_edit::{DocumentMut, Item};

use super::selection::{Choice, Selection};
use crate::ecosystems::interface::{extend_toml_array, toml_strings};

const SETTINGS: [&str; 2] = ["tool", "setuptools"];
const FINDER: [&str; 4] = ["tool", "setuptools", "packages", "find"];

pub struct Pyproject(DocumentMut);

impl Pyproject {
    pub fn parse(text: &str) -> Option<Pyproject> {
        text.parse().ok().map(Pyproject)
    }

    /// Whether setuptools reads the file.
    pub fn has_settings(&self) -> bool {
        self.get(&["project"]).is_some() || self.get(&SETTINGS).is_some()
    }

    /// False if another back end builds the project.
    pub fn allows_setuptools(&self) -> bool {
        let Some(backend) = self.get(&["build-system", "build-backend"]) else { return true };
        let requires = toml_strings(self.get(&["build-system", "requires"]));
        // A back end in the repository is a wrapper of what it requires.
        let is_wrapped = self.get(&["build-system", "backend-path"]).is_some()
            && requires.iter().any(|name| name.starts_with("setuptools"));
        is_wrapped || backend.as_str().is_some_and(|name| name.starts_with("setuptools."))
    }

    pub fn choice(&self) -> Choice {
        if let Some(finder) = self.get(&FINDER) {
            if finder.get("namespaces").and_then(Item::as_bool) == Some(false) {
                return Choice::Unaffected;
            }
            let list = |key: &str| toml_strings(finder.get(key));
            return Choice::of_finder(&list("where"), &list("include"), &list("exclude"));
        }
        let setting = |key: &str| self.get(&SETTINGS)?.get(key);
        if setting("packages").or(setting("py-modules")).is_some() {
            return Choice::Unaffected;
        }
        let folders = setting("package-dir").and_then(Item::as_table_like);
        let folders = folders.iter().flat_map(|table| table.iter());
        let folders = folders.map(|(package, folder)| (package, folder.as_str().unwrap_or("?")));
        Choice::of_package_dirs(&Vec::from_iter(folders))
    }

    pub fn with(mut self, selection: &Selection) -> Option<String> {
        let additions = [
            (&SETTINGS[..], "py-modules", &selection.modules),
            (&FINDER[..], "include", &selection.include),
            (&FINDER[..], "exclude", &selection.exclude),
        ];
        for (table, key, values) in additions {
            if !values.is_empty() {
                extend_toml_array(&mut self.0, table, key, values)?;
            }
        }
        Some(self.0.to_string())
    }

    fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.0.as_item(), |item, key| item.get(key))
    }
}
