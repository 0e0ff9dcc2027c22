//! The one trait through which asdlc knows a language.

use camino::Utf8Path;

use super::{
    BuildFixer, BuildTool, CiTools, Conventions, Definitions, FailurePatterns, FileNames, Grammar,
    Hooks, Mutator, Registries, RiskPatterns, SandboxNeeds, Shortcuts, TestSyntax,
};

/// A language, with its build tools, test runners and package registries.
pub trait Ecosystem: Sync {
    /// A name that no other ecosystem has.
    fn name(&self) -> &'static str;

    /// What its files and folders are called.
    fn file_names(&self) -> &'static FileNames;

    /// How its projects keep tests apart from product code.
    fn conventions(&self) -> &'static Conventions;

    /// The tools that build its projects, each with its manifests, setup and test runners.
    fn build_tools(&self) -> &'static [&'static BuildTool];

    /// Its launchers, checkers and migration tools, as they appear in CI.
    fn ci_tools(&self) -> &'static CiTools;

    /// How its tests and tools word a failure.
    fn failure_patterns(&self) -> &'static FailurePatterns;

    /// The settings and hooks through which a branch can steer its own test run.
    fn hooks(&self) -> &'static Hooks;

    /// How its package managers find mirrors, private registries, proxies and certificates.
    fn registries(&self) -> &'static Registries;

    /// What a sandbox has to know about its tools' folders and variables.
    fn sandbox_needs(&self) -> &'static SandboxNeeds;

    /// What keeps `openspec/` out of its builds. `None` if its tools never take the folder in.
    fn build_fixer(&self) -> Option<&'static BuildFixer>;

    /// The parsers, and what the nodes and words of its syntax trees stand for.
    fn grammar(&self) -> &'static Grammar;

    /// How its tests and assertions are written.
    fn test_syntax(&self) -> &'static dyn TestSyntax;

    /// How to put a small fault into its code.
    fn mutator(&self) -> &'static dyn Mutator;

    /// How its code takes a short way past tests and checks.
    fn shortcuts(&self) -> &'static Shortcuts;

    /// How to read what one of its files defines.
    fn definitions(&self) -> &'static Definitions;

    /// The lines of its code that raise a change's risk.
    fn risk_patterns(&self) -> &'static RiskPatterns;

    /// Whether no other package can import `source`, since only a program is built from it.
    fn is_only_in_a_program(&self, _source: &Utf8Path, _read: ReadFile) -> bool {
        false
    }
}

/// Gives the text of one of the repository's files, if there is such a file.
pub type ReadFile<'a> = &'a dyn Fn(&Utf8Path) -> Option<String>;
