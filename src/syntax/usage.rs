//! How to tell, from a file's identifiers alone, that it uses a definition.

use camino::Utf8Path;

use super::vocabulary::CONSTRUCTORS;
use super::words::words;
use crate::ecosystems::{self, Definition, identifiers};

/// The identifiers that a user of `definition` has. Many things are called `run`, so a short name
/// counts only beside that of its type or module. Empty if no other file can name it.
pub fn clues_to_use(path: &Utf8Path, definition: &Definition) -> Vec<String> {
    let Definition { name, owner, .. } = definition;
    let ecosystem = ecosystems::of_source(path);
    let is_private = ecosystem.is_some_and(|it| (it.definitions().is_private_to_file)(definition));
    if is_private || identifiers(name).ne([name.as_str()]) {
        return Vec::new();
    }
    let is_constructor = CONSTRUCTORS.contains(name);
    let stem = path.file_stem().filter(|stem| !ecosystems::lists(|it| it.folder_modules, stem));
    let folder_is_package = ecosystem.is_some_and(|it| it.conventions().folder_is_package);
    let folder = path.parent().and_then(Utf8Path::file_name).filter(|folder| *folder != "src");
    // A module that is named after the definition is no second clue.
    let stem = stem.filter(|stem| stem != name && !folder_is_package);
    let module = stem.or(folder);
    let clues = match owner.as_deref() {
        Some(owner) if is_constructor => [Some(owner), None],
        Some(owner) => [Some(name.as_str()), Some(owner).filter(|_| words(name).count() < 3)],
        None => {
            let module = module.and_then(|module| identifiers(module).next());
            [Some(name.as_str()), module.filter(|_| words(name).count() < 2)]
        }
    };
    clues.into_iter().flatten().map(str::to_owned).collect()
}
