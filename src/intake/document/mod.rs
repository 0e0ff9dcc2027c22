//! Text, HTML, docx, PDF and images, as files that an agent can read.

pub mod converter;
mod docx;
pub mod encoding;
mod file;
mod html;
mod image;
mod markup;
mod pdf;
mod rendition;
mod table;

pub use converter::html_markdown;
pub use file::{Document, Format};
pub use markup::first_heading;
