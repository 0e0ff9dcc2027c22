//! The output of the converters.

use serde::{Deserialize, Serialize};

/// What a converter makes of a file.
#[derive(Default, Deserialize, Serialize)]
pub struct Rendition {
    pub text: String,
    /// Set where `text` gives the first heading a number, which is no part of the title.
    pub heading: Option<String>,
    /// Names, and contents in Base64.
    pub pictures: Vec<(String, String)>,
    pub packed: String,
}

impl Rendition {
    pub fn of_text(text: String) -> Rendition {
        Rendition { text, ..Rendition::default() }
    }
}
