//! The programs that run a project's named tasks, and the commands behind each task.

pub mod hatch;
pub mod nox;
pub mod scripts;
pub mod tox;
