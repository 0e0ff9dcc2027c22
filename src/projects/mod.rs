//! The projects of a repository, and which of them a change affects.
