//! What the files and folders of Rust are called.

use crate::ecosystems::interface::{FileNames, ToolOutput};

pub static FILE_NAMES: FileNames = FileNames {
    sources: &["rs"],
    related_sources: &[],
    headers: &[],
    dependency_lists: &["Cargo.toml"],
    lock_files: &[],
    build_settings: &["rust-toolchain", "rust-toolchain.toml", ".cargo"],
    tool_files: &[],
    tool_file_prefixes: &[],
    package_markers: &[],
    folder_modules: &["mod", "lib"],
    entry_points: &["lib.rs", "prelude.rs"],
    library_roots: &["src/lib.rs"],
    test_folders: &["proptest-regressions"],
    separate_tests: &[],
    dependency_folders: &[],
    output: ToolOutput {
        caches: &[],
        anywhere: &["target/(?:debug|release)"],
        at_root: &["target"],
        extensions: &["rlib", "rmeta", "profraw"],
    },
};
