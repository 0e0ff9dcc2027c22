//! How Node's projects keep tests apart from product code.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use super::file_names::FILE_NAMES;
use crate::ecosystems::interface::{Conventions, Import, Imports, path_from};
use crate::support::paths::Portable;

pub static CONVENTIONS: Conventions = Conventions {
    is_test_name: |_| None,
    product_root: |_| None,
    folder_is_package: false,
    defines_fixtures: |_| false,
    is_test_module: |_| None,
    test_library_words: &[],
    imports: Some(Imports {
        pathspecs: &["*.[jt]s", "*.[jt]sx", "*.[cm][jt]s"],
        read: |file, text, _| imports(file, text),
        is_settled_by_path: |_| false,
        declares_every_module: false,
    }),
};

fn imports(file: &Utf8Path, text: &str) -> Vec<Import> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        let start = r"(?m)^[ \t]*(?:[^\s/*].*?)??\b(?:from|import|require\()";
        Regex::new(&format!(r#"{start} *["']((?:\.\.?|[@~])/[^"'\n]*)["']"#)).unwrap()
    });
    let mut paths = Vec::new();
    for import in IMPORT.captures_iter(text) {
        // By custom, `@/` and `~/` stand for the `src` folder.
        let target = match import[1].strip_prefix(['@', '~']) {
            Some(rest) => {
                let sources = file.ancestors().find(|folder| folder.ends_with("src"));
                sources.and_then(|sources| path_from(sources, &format!(".{rest}")))
            }
            None => file.parent().and_then(|folder| path_from(folder, &import[1])),
        };
        let Some(target) = target else { continue };
        // TypeScript imports `a.ts` as `a.js`.
        let has_extension = target.extension().is_some_and(|it| FILE_NAMES.sources.contains(&it));
        let bare = if has_extension { target.with_extension("") } else { target };
        for extension in FILE_NAMES.sources {
            paths.push(format!("{bare}.{extension}").into());
            paths.push(bare.slash(format!("index.{extension}")));
        }
    }
    paths.into_iter().map(Import::of_product_code).collect()
}
