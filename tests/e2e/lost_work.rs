//! However a step ends in a container or on a hosted runner, the next run finds its edits.
