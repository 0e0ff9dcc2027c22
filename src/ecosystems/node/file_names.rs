//! What the files and folders of JavaScript and TypeScript are called.

use crate::ecosystems::interface::{FileNames, ToolOutput};

pub static FILE_NAMES: FileNames = FileNames {
    sources: &["js", "mjs", "cjs", "ts", "mts", "cts", "jsx", "tsx"],
    related_sources: &["svelte", "vue"],
    headers: &[],
    dependency_lists: &["package.json"],
    lock_files: &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "bun.lockb"],
    build_settings: &["pnpm-workspace.yaml", "deno.json", ".npmrc", ".yarnrc*", "/.yarn"],
    tool_files: &["pnpm-workspace.yaml"],
    tool_file_prefixes: &[
        "tsconfig",
        "jest.config",
        "vitest.config",
        "vitest.workspace",
        "vite.config",
        "babel.config",
    ],
    package_markers: &[],
    folder_modules: &["index"],
    entry_points: &["index.{js,mjs,cjs,ts}", "*.d.ts"],
    library_roots: &[],
    test_folders: &["__tests__", "__mocks__", "__snapshots__", "__fixtures__"],
    separate_tests: &["cypress", "playwright", "__fixtures__"],
    dependency_folders: &["node_modules"],
    output: ToolOutput {
        caches: &[r"\.nyc_output"],
        anywhere: &["node_modules", r"\.next", "coverage/lcov-report", "build/static"],
        at_root: &["dist"],
        extensions: &["tsbuildinfo"],
    },
};
