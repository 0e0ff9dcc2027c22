//! Data goes to stdout and progress to stderr. A closed stream never stops a command halfway.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};

pub fn data(text: impl Display) {
    let _ = writeln!(stdout(), "{}", printable(text));
}

pub fn progress(text: impl Display) {
    let _ = writeln!(stderr(), "{}", printable(text));
}

/// Agents and repositories write much of what we print, and must not steer the terminal.
fn printable(text: impl Display) -> String {
    let mut text = text.to_string();
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn neither_form_of_an_escape_sequence_is_printed() {
        assert_eq!(super::printable("\u{1b}[2J\u{9b}2J\r\té\n"), "[2J2J\té\n");
    }
}
