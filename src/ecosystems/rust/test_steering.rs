//! What can steer `cargo test`.

use toml_edit::{DocumentMut, Item};

use crate::ecosystems::interface::{FileEdit, Hooks, Restore};
use crate::support::text;

pub static HOOKS: Hooks = Hooks {
    steers_tests,
    launchers: &[],
    functions: None,
    restore: |edit, _| restore(edit),
    command_variables: &[],
};

fn steers_tests(edit: &FileEdit) -> bool {
    match edit.name() {
        "config.toml" | "config" => edit.path.parent().is_some_and(|it| it.ends_with(".cargo")),
        "Cargo.toml" => edit.changes(target_settings),
        _ => false,
    }
}

fn target_settings(manifest: &str) -> Vec<String> {
    const SETTINGS: [&str; 3] = ["harness", "test =", "autotests"];
    let lines = manifest.lines().filter(|line| SETTINGS.iter().any(|word| line.contains(word)));
    lines.map(|line| line.trim().to_owned()).collect()
}

/// New code may need a new dependency, so the manifest cannot go back as a whole.
fn restore(edit: &FileEdit) -> Option<Restore> {
    (edit.name() == "Cargo.toml")
        .then(|| with_old_targets(edit).map_or(Restore::KeepNew, Restore::Write))
}

/// The new manifest with the old test targets and their dependencies. `None` if it has them.
fn with_old_targets(edit: &FileEdit) -> Option<Vec<u8>> {
    let old: DocumentMut = text::decode(edit.old?).parse().ok()?;
    let mut manifest: DocumentMut = text::decode(edit.new?).parse().ok()?;
    let as_written = manifest.to_string();
    match old.get("test") {
        Some(targets) => manifest["test"] = targets.clone(),
        None => drop(manifest.remove("test")),
    }
    if let Some(library) = manifest.get_mut("lib").and_then(Item::as_table_like_mut)
        && old.get("lib").and_then(|it| it.get("harness")).is_none()
    {
        library.remove("harness");
    }
    let needed = old.get("dev-dependencies").and_then(Item::as_table_like);
    for (name, dependency) in needed.iter().flat_map(|table| table.iter()) {
        if manifest.get("dev-dependencies").and_then(|it| it.get(name)).is_none() {
            manifest["dev-dependencies"][name] = dependency.clone();
        }
    }
    Some(manifest.to_string()).filter(|it| *it != as_written).map(String::into_bytes)
}
