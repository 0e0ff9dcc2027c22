//! Rust, with Cargo.

mod build_fix;
mod build_tool;
mod cargo_test;
mod ci_tools;
mod conventions;
mod definitions;
mod failures;
mod features;
mod file_names;
mod grammar;
mod mutator;
mod programs;
mod registries;
mod risk;
mod sandbox;
mod setup;
mod shortcuts;
mod test_items;
mod test_steering;
mod test_syntax;
mod toolchain;

use camino::Utf8Path;

use super::interface::{
    BuildFixer, BuildTool, CiTools, Conventions, Definitions, Ecosystem, FailurePatterns,
    FileNames, Grammar, Hooks, Mutator, ReadFile, Registries, RiskPatterns, SandboxNeeds,
    Shortcuts, TestSyntax,
};

pub struct Rust;

impl Ecosystem for Rust {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn file_names(&self) -> &'static FileNames {
        &file_names::FILE_NAMES
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn build_tools(&self) -> &'static [&'static BuildTool] {
        static TOOLS: &[&BuildTool] = &[&build_tool::CARGO];
        TOOLS
    }

    fn ci_tools(&self) -> &'static CiTools {
        &ci_tools::TOOLS
    }

    fn failure_patterns(&self) -> &'static FailurePatterns {
        &failures::PATTERNS
    }

    fn hooks(&self) -> &'static Hooks {
        &test_steering::HOOKS
    }

    fn registries(&self) -> &'static Registries {
        &registries::REGISTRIES
    }

    fn sandbox_needs(&self) -> &'static SandboxNeeds {
        &sandbox::NEEDS
    }

    fn build_fixer(&self) -> Option<&'static BuildFixer> {
        Some(&build_fix::FIXER)
    }

    fn grammar(&self) -> &'static Grammar {
        &grammar::GRAMMAR
    }

    fn test_syntax(&self) -> &'static dyn TestSyntax {
        &test_syntax::RustTests
    }

    fn mutator(&self) -> &'static dyn Mutator {
        &mutator::RustMutator
    }

    fn shortcuts(&self) -> &'static Shortcuts {
        &shortcuts::SHORTCUTS
    }

    fn definitions(&self) -> &'static Definitions {
        &definitions::DEFINITIONS
    }

    fn is_only_in_a_program(&self, source: &Utf8Path, read: ReadFile) -> bool {
        let folder = source.parent().filter(|_| source.extension() == Some("rs"));
        folder.is_some_and(|folder| programs::holds_only_a_program(folder, read))
    }

    fn risk_patterns(&self) -> &'static RiskPatterns {
        &risk::PATTERNS
    }
}
