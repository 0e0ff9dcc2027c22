//! However a step ends, the next run finds its edits.
