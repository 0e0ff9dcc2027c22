//! A change that an earlier release began is finished by today's code.
//!
//! Each test restores one step from `fixtures/releases/`, and takes the change to its archive.
//! It names every call of the agent on the way, so a step that is paid for twice fails it.
//! These need gh and Python, and no container.

mod change;
mod github;
mod gitlab;
mod plain_git;
mod recordings;
