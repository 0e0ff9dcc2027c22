//! What an ecosystem's files and folders are called.

/// A fixed list of names, words or patterns.
pub type Words = &'static [&'static str];

/// The names by which files are known. "Patterns" are read as in `.gitignore`.
pub struct FileNames {
    /// The extensions of the code that its runners test, with a grammar here or without.
    pub sources: Words,
    /// The extensions of further code, such as components, which says nothing about the runner.
    pub related_sources: Words,
    /// The extensions of files that hold only declarations, so that each line is an interface.
    pub headers: Words,
    /// Patterns for the files that declare dependencies.
    pub dependency_lists: Words,
    /// The names of lock files, besides those that end in `.lock`.
    pub lock_files: Words,
    /// Patterns for the other files that decide what is installed, or how the project is built.
    pub build_settings: Words,
    /// The names of tools' own files that are neither manifests nor lock files.
    pub tool_files: Words,
    /// How the names of further such files start.
    pub tool_file_prefixes: Words,
    /// The names of the files that make their folder a package.
    pub package_markers: Words,
    /// The stems of the files that stand for their whole folder, and so have no name of their own.
    pub folder_modules: Words,
    /// Patterns for the files from which a library offers its names to outsiders.
    pub entry_points: Words,
    /// The endings of paths that show their project to be a library, even inside `docs/`.
    pub library_roots: Words,
    /// The names of folders that only ever hold tests or their data.
    pub test_folders: Words,
    /// Patterns for the tests that the project's usual runner leaves to another one.
    pub separate_tests: Words,
    /// The names of the folders into which dependencies are installed.
    pub dependency_folders: Words,
    /// What its tools write, and nobody should commit.
    pub output: ToolOutput,
}

/// Regular expressions for generated files and folders. Each matches whole parts of a path.
pub struct ToolOutput {
    /// Caches, which are not even of use as a test's data.
    pub caches: Words,
    /// Build output and reports, at any depth.
    pub anywhere: Words,
    /// Output whose name could mean something else below the repository's root.
    pub at_root: Words,
    /// The extensions of compiled files.
    pub extensions: Words,
}
