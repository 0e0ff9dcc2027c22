//! Python, with pip, uv, Poetry or Pipenv, and pytest.

mod build_tool;
mod conventions;
mod definitions;
mod detection;
mod failures;
mod file_names;
mod grammar;
mod mutator;
mod pytest;
mod registries;
mod risk;
mod sandbox;
mod setup;
mod setuptools;
mod test_steering;
mod test_syntax;

use super::interface::{
    BuildFixer, BuildTool, Conventions, Definitions, Ecosystem, FailurePatterns, FileNames,
    Grammar, Hooks, Mutator, Registries, RiskPatterns, SandboxNeeds, TestSyntax,
};

pub struct Python;

impl Ecosystem for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn file_names(&self) -> &'static FileNames {
        &file_names::FILE_NAMES
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn build_tools(&self) -> &'static [&'static BuildTool] {
        static TOOLS: &[&BuildTool] = &[&build_tool::PYTHON];
        TOOLS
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
        Some(&setuptools::FIXER)
    }

    fn grammar(&self) -> &'static Grammar {
        &grammar::GRAMMAR
    }

    fn test_syntax(&self) -> &'static dyn TestSyntax {
        &test_syntax::PythonTests
    }

    fn mutator(&self) -> &'static dyn Mutator {
        &mutator::PythonMutator
    }

    fn definitions(&self) -> &'static Definitions {
        &definitions::DEFINITIONS
    }

    fn risk_patterns(&self) -> &'static RiskPatterns {
        &risk::PATTERNS
    }
}
