//! What the map says about one file.

use camino::Utf8PathBuf;
use serde::Serialize;

use crate::syntax::Definition;

#[derive(Default, Serialize)]
pub struct Entry {
    pub path: Utf8PathBuf,
    /// Definitions, requirements or lines, in the order of the file.
    pub parts: Vec<Part>,
    /// Of the `users` files that name one of the parts, those that fit best.
    pub used_by: Vec<Utf8PathBuf>,
    pub users: usize,
    pub tested_by: Vec<Utf8PathBuf>,
    #[serde(skip)]
    pub definitions: Vec<Definition>,
}

#[derive(Serialize)]
pub struct Part {
    pub line: usize,
    pub text: String,
    /// The type that it belongs to.
    pub owner: Option<String>,
}
