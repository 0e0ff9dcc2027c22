//! What a sandbox has to know about Go's tools.

use asdlc_guest::languages::{LanguageData, ToolHome};

use crate::ecosystems::interface::{SandboxNeeds, tool_home};

pub static NEEDS: SandboxNeeds = SandboxNeeds {
    unsafe_to_inherit: &[],
    interpreted_extensions: &[],
    inform_guest: |_, data| inform_guest(data),
};

fn inform_guest(data: &mut LanguageData) {
    let cache =
        if cfg!(target_os = "macos") { "Library/Caches/go-build" } else { ".cache/go-build" };
    data.confinement.tool_homes.extend([
        tool_home("GOPATH", "go"),
        tool_home("GOENV", ".config/go/env"),
        // Go refuses to work without its build cache, which holds nothing that it cannot rebuild.
        ToolHome { is_writable: true, ..tool_home("GOCACHE", cache) },
    ]);
}
