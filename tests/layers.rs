//! The shape of the source: what may import what, and where some words may stand.
#![cfg(unix)]

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use xtask::fixtures::project_root;
use xtask::imports;

fn graph() -> &'static imports::Graph {
    static GRAPH: LazyLock<imports::Graph> =
        LazyLock::new(|| imports::graph(&project_root().join("src")).unwrap());
    &GRAPH
}

/// The lines of product code outside `folders` that have one of `words`, each with its place.
fn strays(words: &[&str], folders: &[&str]) -> Vec<String> {
    let is_exempt = |file: &Utf8PathBuf| folders.iter().any(|folder| file.starts_with(folder));
    let mut found = Vec::new();
    for file in graph().keys().filter(|file| !is_exempt(file)) {
        let text = std::fs::read_to_string(project_root().join("src").join(file)).unwrap();
        let product = text.lines().take_while(|line| !line.starts_with("mod tests {"));
        let code = product.enumerate().filter(|(_, line)| !line.trim_start().starts_with("//"));
        let with_word = code.filter(|(_, line)| words.iter().any(|word| line.contains(word)));
        found.extend(with_word.map(|(at, line)| format!("{file}:{}: {}", at + 1, line.trim())));
    }
    found
}

#[test]
fn only_one_module_calls_on_one_system() {
    let calls = ["std::os::", "rustix::", "signal_hook::", "windows_sys::"];
    assert_eq!(strays(&calls, &["support/os"]), [""; 0]);
}

#[test]
fn only_the_ecosystems_name_a_manifest() {
    let manifests = [
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "requirements.txt",
        "package.json",
        "Cargo.toml",
        "go.mod",
        "pom.xml",
        "build.gradle",
    ];
    assert_eq!(strays(&manifests, &["ecosystems"]), [""; 0]);
    assert_ne!(strays(&manifests, &[]), [""; 0]);
}

#[test]
fn only_one_folder_runs_docker() {
    let program = ["\"docker\""];
    // The second only reads the word in a project's own workflows.
    assert_eq!(strays(&program, &["sandbox/docker", "projects/ci"]), [""; 0]);
    assert_ne!(strays(&program, &[]), [""; 0]);
}

#[test]
fn only_one_module_spells_what_is_stored() {
    let forms = ["\"Asdlc-", "\"<!-- asdlc", "\"asdlc:", "\"asdlc/", "\"refs/asdlc"];
    let mut found = strays(&forms, &["stored"]);
    // A message and a line of /etc/passwd start as a label does.
    found.retain(|line| !line.contains("\"asdlc: ") && !line.contains("\"asdlc:x:"));
    assert_eq!(found, [""; 0]);
    for form in forms {
        assert_ne!(strays(&[form], &[]), [""; 0], "{form}");
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let graph = graph();
    let cycles = imports::cycles(graph);
    assert!(cycles.is_empty(), "each of these groups is a cycle: {cycles:#?}");
}

/// The modules in the table of `docs/architecture.md`, from top to bottom.
fn documented_layers() -> Vec<String> {
    let page = std::fs::read_to_string(project_root().join("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    let first_cells =
        section.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    let names = first_cells.flat_map(|cell| cell.split(','));
    names.map(|name| name.trim_matches([' ', '`']).to_owned()).collect()
}

/// The top-level module that a file belongs to.
fn module_of(file: &Utf8Path) -> &str {
    file.iter().next().unwrap().trim_end_matches(".rs")
}

#[test]
fn imports_point_down_the_documented_layers() {
    let layers = documented_layers();
    let depth = |file: &Utf8Path| match module_of(file) {
        "lib" | "main" => 0,
        module => {
            let row = layers.iter().position(|layer| layer == module);
            1 + row.unwrap_or_else(|| panic!("docs/architecture.md lacks the module `{module}`"))
        }
    };
    let graph = graph();
    let mut upward = Vec::new();
    for (file, imported) in graph {
        let above = imported.iter().filter(|target| depth(target) < depth(file));
        upward.extend(above.map(|target| format!("{file} imports {target}")));
    }
    assert_eq!(upward, [""; 0]);
    for layer in &layers {
        assert!(graph.keys().any(|file| module_of(file) == layer), "there is no module `{layer}`");
    }
}
