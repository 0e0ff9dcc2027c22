//! Remotes, bases and checkouts that differ from the usual ones.
