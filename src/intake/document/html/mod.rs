//! HTML as Markdown, without what a browser would not show.

mod convert;
mod shown;
mod style;

pub use convert::markdown;
