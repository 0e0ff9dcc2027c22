//! What the sandbox has to know about languages and their tools, gathered from the ecosystems. The
//! guest knows none of it, and is sent [`for_guest`] when it starts.

use asdlc_guest::Layout;
use asdlc_guest::languages::{FolderRule, FolderVariable, LanguageData};
use camino::Utf8PathBuf;

use crate::ecosystems::{self, SandboxNeeds, Words, tool_home};
use crate::support::paths::Portable;

/// The variables that a sandbox on this machine must not inherit.
pub fn unsafe_to_inherit() -> Vec<&'static str> {
    listed(|needs| needs.unsafe_to_inherit)
}

/// The files that a package manager generates, and that a project may ignore on purpose.
pub fn generated_files() -> Vec<&'static str> {
    ecosystems::file_names(|names| names.lock_files).collect()
}

/// The extensions of sources that an install in place uses as they are, with no build.
pub fn interpreted_extensions() -> Vec<&'static str> {
    listed(|needs| needs.interpreted_extensions)
}

/// Whether one of `paths` is a file beside which its tool puts what it builds.
pub fn has_build_folder<'a>(mut paths: impl Iterator<Item = &'a Utf8PathBuf>) -> bool {
    let mut names = Vec::new();
    for rule in for_guest(&Layout::container()).untracked.caches {
        if let FolderRule::Beside { file, .. } = rule {
            names.push(file);
        }
    }
    paths.any(|path| names.iter().any(|name| path.file_name() == Some(name)))
}

/// The guest's knowledge of languages, for a sandbox with these folders.
pub fn for_guest(layout: &Layout) -> LanguageData {
    let mut data = LanguageData::default();
    for ecosystem in ecosystems::ALL {
        (ecosystem.sandbox_needs().inform_guest)(layout, &mut data);
    }

    // The rest serves every language. `tools` holds the package managers that setup had to install.
    let tools = layout.home().slash("tools");
    data.environment.first_on_path.push(layout.home().slash(".local/bin"));
    data.environment.last_on_path.push(tools.slash("bin"));
    data.environment.variables.push(FolderVariable {
        name: "ASDLC_TOOLS".into(),
        folder: tools,
        only_if_present: false,
    });
    data.confinement.tool_homes.extend([
        tool_home("ASDF_DATA_DIR", ".asdf"),
        tool_home("MISE_DATA_DIR", ".local/share/mise"),
        tool_home("MISE_CONFIG_DIR", ".config/mise"),
        tool_home("GIT_CONFIG_GLOBAL", ".gitconfig"),
    ]);
    data
}

fn listed(list: fn(&SandboxNeeds) -> Words) -> Vec<&'static str> {
    ecosystems::ALL.iter().flat_map(|it| list(it.sandbox_needs())).copied().collect()
}
