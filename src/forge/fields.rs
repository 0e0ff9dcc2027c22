//! The values that every forge is sent in the same form.

use serde_json::{Value, json};

use crate::review::{Body, headline};

const MAX_TITLE_CHARS: usize = 200;
const MAX_STATUS_CHARS: usize = 140;

pub fn short_title(title: &str) -> String {
    title.chars().take(MAX_TITLE_CHARS).collect()
}

pub fn issue_title(text: &str) -> String {
    short_title(&headline(text, str::to_owned))
}

pub fn status_description(text: &str) -> String {
    text.chars().take(MAX_STATUS_CHARS).collect()
}

/// The JSON that sets a comment's text.
pub fn body_of(body: &Body) -> Value {
    json!({ "body": body.as_str() })
}
