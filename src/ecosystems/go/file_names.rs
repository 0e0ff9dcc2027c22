//! What the files and folders of Go are called.

use crate::ecosystems::interface::{FileNames, ToolOutput};

pub static FILE_NAMES: FileNames = FileNames {
    sources: &["go"],
    related_sources: &[],
    headers: &[],
    dependency_lists: &["go.mod"],
    lock_files: &["go.sum", "go.work.sum"],
    build_settings: &["go.work"],
    tool_files: &["go.work"],
    tool_file_prefixes: &[],
    package_markers: &[],
    folder_modules: &[],
    entry_points: &["/*.go", "/pkg"],
    library_roots: &[],
    test_folders: &["testdata"],
    separate_tests: &[],
    dependency_folders: &[],
    output: ToolOutput {
        caches: &[],
        anywhere: &[],
        at_root: &[r"coverage\.out"],
        extensions: &[],
    },
};
