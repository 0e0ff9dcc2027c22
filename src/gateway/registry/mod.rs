//! The user's private registries, which a sandbox can read without holding their tokens.

mod client;
mod serve;
#[cfg(all(test, unix))]
mod tests;

pub use client::{Registries, check_registries};
pub use serve::RegistryServer;
