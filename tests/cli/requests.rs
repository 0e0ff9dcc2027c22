//! Two different requests never share a change.
