//! What the files and folders of the languages that asdlc does not drive are called.

use crate::ecosystems::interface::{FileNames, ToolOutput};

pub static FILE_NAMES: FileNames = FileNames {
    sources: &[],
    related_sources: &[
        "c", "cc", "clj", "cpp", "cs", "cxx", "dart", "erl", "ex", "exs", "fs", "h", "hpp", "hs",
        "jl", "lua", "ml", "php", "pl", "pm", "rb", "sh", "swift", "zig",
    ],
    headers: &["h", "hh", "hpp"],
    dependency_lists: &["Gemfile", "*.csproj"],
    lock_files: &[],
    build_settings: &[
        "*.gemspec",
        "composer.json",
        "Directory.Packages.props",
        "mix.exs",
        "pubspec.yaml",
        "Package.swift",
        "Podfile",
        "build.sbt",
        "CMakeLists.txt",
        "conanfile.*",
        "vcpkg.json",
    ],
    tool_files: &[],
    tool_file_prefixes: &[],
    package_markers: &[],
    folder_modules: &[],
    entry_points: &[],
    library_roots: &[],
    test_folders: &[],
    separate_tests: &[],
    dependency_folders: &[],
    output: ToolOutput {
        caches: &[],
        anywhere: &["CMakeFiles"],
        at_root: &[],
        extensions: &["o", "so", "dylib", "dll", "exe"],
    },
};
