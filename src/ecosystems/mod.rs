//! All that asdlc knows of each language: its files, build tools, test runners, registries and
//! syntax. Nothing here reads git or starts a process.
//!
//! `interface/` holds the trait [`Ecosystem`] and the types that it speaks in. Each language
//! implements it in a folder of its own, and `list.rs` names them. The rest of asdlc asks that list.
//!
//! - To add a language, make its folder, implement [`Ecosystem`], and add it to [`ALL`]. No part
//!   of the interface has a default, so the compiler names all that is still missing.
//! - To add a test runner, fill in a [`TestRunner`] in its language's folder, list it in that
//!   folder's [`BuildTool`], and teach the tool's detection to find it.

mod go;
mod interface;
mod jvm;
mod list;
mod node;
pub mod others;
mod python;
mod rust;

pub use self::interface::*;
pub use self::list::*;
