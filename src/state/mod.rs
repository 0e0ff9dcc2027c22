//! The state module.
