//! What a file is for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Tests, their helpers and their data.
    Test,
    Production,
    /// Docs, specs, manifests, lock files and tools' settings.
    Support,
}
