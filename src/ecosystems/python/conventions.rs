//! How Python's projects keep tests apart from product code.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use crate::ecosystems::interface::{Conventions, Import, Imports, IsPackage};
use crate::support::paths::Portable;

pub static CONVENTIONS: Conventions = Conventions {
    is_test_name: |path| is_conftest(path).then_some(true),
    product_root: |_| None,
    folder_is_package: false,
    defines_fixtures: |text| text.contains("@pytest.fixture"),
    is_test_module: |_| None,
    test_library_words: &["pytest", "unittest", "TestCase"],
    imports: Some(Imports {
        pathspecs: &["*.py"],
        read: imports,
        // The second holds Sphinx's settings.
        is_settled_by_path: |path| is_conftest(path) || path == "docs/conf.py",
        declares_every_module: false,
    }),
};

fn is_conftest(path: &Utf8Path) -> bool {
    path.file_stem() == Some("conftest")
}

fn imports(file: &Utf8Path, text: &str, is_package: IsPackage) -> Vec<Import> {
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
    paths.into_iter().map(Import::of_product_code).collect()
}
