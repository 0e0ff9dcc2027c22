//! The shape of the source: what may import what, and where some words may stand.
#![cfg(unix)]

use camino::Utf8PathBuf;
use xtask::fixtures::project_root;
use xtask::imports;

fn graph() -> imports::Graph {
    imports::graph(&project_root().join("src")).unwrap()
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
