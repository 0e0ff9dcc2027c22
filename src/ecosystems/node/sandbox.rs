//! What a sandbox has to know about Node's tools.

use asdlc_guest::languages::{FolderRule, LanguageData};

use crate::ecosystems::interface::{SandboxNeeds, tool_home};

pub static NEEDS: SandboxNeeds = SandboxNeeds {
    // Each would send a package somewhere else than into the sandbox's folder.
    unsafe_to_inherit: &["NPM_CONFIG_GLOBAL", "npm_config_global"],
    interpreted_extensions: &[],
    inform_guest: |_, data| inform_guest(data),
};

fn inform_guest(data: &mut LanguageData) {
    data.untracked.by_products.push("node_modules/".into());
    data.untracked.caches.push(FolderRule::Named("node_modules".into()));
    data.confinement.tool_homes.push(tool_home("NPM_CONFIG_USERCONFIG", ".npmrc"));
    data.confinement.tool_homes.push(tool_home("VOLTA_HOME", ".volta"));
}
