//! The files that a Python, JavaScript or Rust file may import, read from its import lines.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

use crate::config::InnerPath;
use crate::support::paths::Portable;
use crate::syntax::Language;

const SCRIPT_EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts"];

pub struct Import {
    /// It need not exist: one import has several places where its file could be.
    pub path: Utf8PathBuf,
    /// It is a Rust module under `#[cfg(test)]`.
    pub is_for_tests: bool,
}

/// `is_package` tells a Python package from a folder where an absolute import can start.
pub fn of(file: &Utf8Path, text: &str, is_package: impl Fn(&Utf8Path) -> bool) -> Vec<Import> {
    let paths = match Language::of(file) {
        Some(Language::Rust) => return of_rust(file, text),
        Some(Language::Python) => of_python(file, text, is_package),
        Some(Language::Script) => of_script(file, text),
        _ => Vec::new(),
    };
    paths.into_iter().map(|path| Import { path, is_for_tests: false }).collect()
}

fn of_python(
    file: &Utf8Path,
    text: &str,
    is_package: impl Fn(&Utf8Path) -> bool,
) -> Vec<Utf8PathBuf> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[ \t]*(?:from +(\.*)([\w.]*) +)?import +(\([^)]*\)|[\w., *]+)").unwrap()
    });
    let mut paths = Vec::new();
    for import in IMPORT.captures_iter(text) {
        let dots = import.get(1).map_or(0, |dots| dots.len());
        let from = import.get(2).map_or("", |module| module.as_str());
        let roots: Vec<&Utf8Path> = match dots {
            0 => file.ancestors().skip(1).filter(|folder| !is_package(folder)).collect(),
            _ => file.ancestors().nth(dots).into_iter().collect(),
        };
        let listed = import[3].trim_matches(['(', ')']).split(',');
        let names = listed.filter_map(|name| name.split_whitespace().next());
        for module in names.map(|name| format!("{from}.{name}")).chain([from.to_owned()]) {
            let module = module.trim_matches('.').replace('.', "/");
            for root in roots.iter().filter(|_| !module.is_empty()) {
                paths.push(root.slash(format!("{module}.py")));
                paths.push(root.slash(format!("{module}/__init__.py")));
            }
        }
    }
    paths
}

fn of_script(file: &Utf8Path, text: &str) -> Vec<Utf8PathBuf> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        let start = r"(?m)^[ \t]*(?:[^\s/*].*?)??\b(?:from|import|require\()";
        Regex::new(&format!(r#"{start} *["']((?:\.\.?|[@~])/[^"'\n]*)["']"#)).unwrap()
    });
    let mut paths = Vec::new();
    for import in IMPORT.captures_iter(text) {
        // By custom, `@/` and `~/` stand for the `src` folder.
        let target = match import[1].strip_prefix(['@', '~']) {
            Some(rest) => file
                .ancestors()
                .find(|folder| folder.ends_with("src"))
                .and_then(|src| InnerPath::reached(src, &format!(".{rest}"))),
            None => file.parent().and_then(|folder| InnerPath::reached(folder, &import[1])),
        };
        let Some(InnerPath(target)) = target else { continue };
        // TypeScript imports `a.ts` as `a.js`.
        let bare = if Language::of(&target).is_some() { target.with_extension("") } else { target };
        for extension in SCRIPT_EXTENSIONS {
            paths.push(format!("{bare}.{extension}").into());
            paths.push(bare.slash(format!("index.{extension}")));
        }
    }
    paths
}

fn of_rust(file: &Utf8Path, text: &str) -> Vec<Import> {
    static MODULE: LazyLock<Regex> = LazyLock::new(|| {
        let attributes = r"(?:[ \t]*(?:#\[[^\]]*\]|//.*)\s*)*";
        Regex::new(&format!(r"(?m)^({attributes})[ \t]*(?:pub(?:\([^)]*\))? +)?mod +(\w+);"))
            .unwrap()
    });
    static ONLY_IN_TESTS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"cfg\((?:test\)|all\([^\]]*\btest\b)").unwrap());
    let folder = match file.file_stem() {
        Some("lib" | "main" | "mod") => file.parent().unwrap_or(file).to_owned(),
        _ => file.with_extension(""),
    };
    let mut imports = Vec::new();
    for module in MODULE.captures_iter(text) {
        let is_for_tests = ONLY_IN_TESTS.is_match(&module[1]);
        for path in [format!("{}.rs", &module[2]), format!("{}/mod.rs", &module[2])] {
            imports.push(Import { path: folder.slash(path), is_for_tests });
        }
    }
    imports
}
