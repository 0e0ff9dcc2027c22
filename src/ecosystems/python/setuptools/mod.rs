//! setuptools can find a project's packages by itself, and then takes `openspec/` for one.
//!
//! In a flat layout it refuses to build beside another package, and ships the folder in place of
//! a single module. A finder of namespace packages ships it too. Its three files of settings each
//! have a module here.

mod fix;
mod flat_layout;
mod pyproject;
mod selection;
mod setup_cfg;
mod setup_py;

pub use self::fix::FIXER;
