//! What a sandbox has to know about an ecosystem's tools.

use asdlc_guest::Layout;
use asdlc_guest::languages::{FolderRule, LanguageData, ToolHome};

use super::Words;

pub struct SandboxNeeds {
    /// The variables that a sandbox on the user's machine must not inherit.
    pub unsafe_to_inherit: Words,
    /// The extensions of the sources that an install in place uses as they are, with no build.
    pub interpreted_extensions: Words,
    /// Adds what the guest of a sandbox with these folders has to know: what tools leave in the
    /// work tree, where setup puts programs, and where toolchains live in the user's home.
    pub inform_guest: fn(&Layout, &mut LanguageData),
}

/// A toolchain's place that confined programs only read. `default` leads from the user's home.
pub fn tool_home(variable: &str, default: &str) -> ToolHome {
    ToolHome { variable: variable.into(), default: default.into(), is_writable: false }
}

/// The rule for a folder called `name` that lies beside `file`.
pub fn folder_beside(name: &str, file: &str) -> FolderRule {
    FolderRule::Beside { name: name.into(), file: file.into() }
}
