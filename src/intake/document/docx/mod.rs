//! A Word document as Markdown, as it reads with tracked changes accepted.

mod archive;
mod numbering;
#[cfg(test)]
mod tests;
mod writer;
mod xml;

pub use archive::read;
