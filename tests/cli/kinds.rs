//! Which files count as tests, and which runner a project gets.
