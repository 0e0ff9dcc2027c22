//! Tells the code of a program from that of a library. Nobody can import the first, whatever is `pub`.

use camino::Utf8Path;

use crate::ecosystems::interface::{ReadFile, toml_as_json};
use crate::support::paths::Portable;

/// Whether the sources in `folder` are compiled only into programs. In doubt, they are not.
pub fn holds_only_a_program(folder: &Utf8Path, read: ReadFile) -> bool {
    let mut is_below_a_main = false;
    for folder in folder.ancestors() {
        let has = |name: &str| read(&folder.slash(name)).is_some();
        if let Some(manifest) = read(&folder.slash("Cargo.toml")) {
            let manifest = toml_as_json(&manifest);
            let has_library = has("src/lib.rs");
            let is_usual = manifest["package"].is_object() && manifest["lib"]["path"].is_null();
            return is_usual && (is_below_a_main || !has_library);
        }
        // A library may take the folder in as one of its modules.
        let is_shared =
            has("lib.rs") || has("mod.rs") || read(&folder.with_extension("rs")).is_some();
        is_below_a_main |= !is_shared && (has("main.rs") || folder.ends_with("src/bin"));
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_no_library_can_hold_is_a_programs() {
        const PACKAGE: &str = "[package]\nname = 'a'\n";
        const OWN_PATH: &str = "[package]\nname = 'a'\n[lib]\npath = 'src/a.rs'\n";
        for (manifest, files, folder, expected) in [
            (PACKAGE, &["src/main.rs"][..], "src/commands", true),
            (PACKAGE, &["src/main.rs", "src/lib.rs"], "src", false),
            (PACKAGE, &["src/cli/main.rs", "src/lib.rs"], "src/cli/commands", true),
            (PACKAGE, &["src/cli/main.rs", "src/cli/mod.rs", "src/lib.rs"], "src/cli", false),
            (PACKAGE, &["src/lib.rs"], "src/bin", true),
            (OWN_PATH, &["src/main.rs"], "src", false),
            ("[workspace]\n", &[], "src", false),
        ] {
            let read = |path: &Utf8Path| match path.as_str() {
                "Cargo.toml" => Some(manifest.to_owned()),
                path => files.contains(&path).then(String::new),
            };
            assert_eq!(
                holds_only_a_program(folder.as_ref(), &read),
                expected,
                "{files:?} {folder}"
            );
        }
    }
}
