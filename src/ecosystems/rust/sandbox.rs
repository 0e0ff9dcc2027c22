//! What a sandbox has to know about Rust's tools.

use asdlc_guest::languages::{FolderRule, LanguageData};

use crate::ecosystems::interface::{SandboxNeeds, folder_beside, tool_home};

pub static NEEDS: SandboxNeeds = SandboxNeeds {
    // Build output that two checkouts share would let one's results stand for the other's.
    unsafe_to_inherit: &["CARGO_TARGET_DIR"],
    interpreted_extensions: &[],
    inform_guest: |_, data| inform_guest(data),
};

fn inform_guest(data: &mut LanguageData) {
    data.untracked.by_products.push("/target/".into());
    // Cargo notices each changed source, so its output can stay.
    data.untracked.caches.push(folder_beside("target", "Cargo.toml"));
    data.untracked.caches.push(FolderRule::Holding(".rustc_info.json".into()));
    data.confinement.tool_homes.push(tool_home("CARGO_HOME", ".cargo"));
    data.confinement.tool_homes.push(tool_home("RUSTUP_HOME", ".rustup"));
}
