//! Finds credentials in text, by their value or their shape, and takes them out.

pub mod gitleaks;
mod known;
mod mask;
mod scan;
mod shapes;

pub use known::{of_host, variables_in_use};
pub use mask::Mask;
pub use scan::{find, redact};

pub use crate::support::secret::Secret;
