//! The ecosystems module.
