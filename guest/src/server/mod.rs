//! The guest's end of the stream: it answers the host's requests, one at a time.

mod confine;
mod exec;
mod files;
mod home;
mod relay;
mod requests;
mod trace;
mod workspace;

pub use requests::serve;
