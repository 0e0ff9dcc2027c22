//! Where untrusted code runs: a container, or a temporary clone. Both hold the same guest (the
//! crate `asdlc-guest`), so stages see no difference. Trees go in and out as packs.
//!
//! A [`Launcher`] hands out each [`Sandbox`]. All that differs between the two kinds lies behind
//! the trait in `backend.rs`, which `docker/` and `local.rs` implement.

mod attachments;
mod backend;
mod connection;
pub mod docker;
mod handle;
mod home_file;
mod install;
mod language_data;
mod launcher;
mod local;
mod omissions;
mod session;
mod setup;
mod spec_lock;
mod surroundings;
mod template;
mod tool;

pub use asdlc_guest::Layout;
pub use asdlc_guest::protocol::{End, Program};

pub use backend::Isolation;
pub use handle::Sandbox;
pub use home_file::HomeFile;
pub use launcher::Launcher;
pub use session::Ran;
pub use spec_lock::SpecLock;
pub use tool::{Package, Tool};
