//! The map as Markdown, within a fixed size.

use std::fmt;

use camino::Utf8PathBuf;

use super::entry::Entry;
use super::map::Map;
use crate::support::text;

/// Each section has its own limit, so that a long one cannot push out the next. With the
/// introduction they stay under 16 KiB.
const CODE_BYTES: usize = 10_500;
const TESTS_BYTES: usize = 2_500;
const SPECS_BYTES: usize = 1_800;
const OTHER_BYTES: usize = 700;

impl fmt::Display for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "# Code map\n\nasdlc matched the request's words against commit {}. The best matches \
             come first, with line\nnumbers. Read these files first; the change may need others.",
            self.commit.short()
        )?;
        if self.unread > 0 {
            writeln!(
                f,
                "Too large to read, and matched by path alone: {}.",
                text::count(self.unread, "file")
            )?;
        }
        if self.code.is_empty() {
            writeln!(f, "\nNo source file has the request's words.")?;
        }
        let sections = [
            ("Code", &self.code, CODE_BYTES),
            ("Tests", &self.tests, TESTS_BYTES),
            ("Living specs", &self.specs, SPECS_BYTES),
            ("Other files", &self.other, OTHER_BYTES),
        ];
        for (title, entries, max_bytes) in sections {
            let body = within(max_bytes, entries);
            if !body.is_empty() {
                write!(f, "\n## {title}\n\n{body}")?;
            }
        }
        Ok(())
    }
}

/// Where space is short, the later files lose their details before any loses its name.
fn within(max_bytes: usize, entries: &[Entry]) -> String {
    let mut body = String::new();
    for (index, entry) in entries.iter().enumerate() {
        let later: usize = entries[index + 1..].iter().map(|it| it.heading().len()).sum();
        let whole = entry.to_string();
        let heading = entry.heading();
        if body.len() + whole.len() + later <= max_bytes {
            body += &whole;
        } else if body.len() + heading.len() <= max_bytes {
            body += &heading;
        }
    }
    body
}

impl Entry {
    fn heading(&self) -> String {
        format!("- {}\n", code(self.path.as_str()))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |paths: &[Utf8PathBuf]| {
            Vec::from_iter(paths.iter().map(|path| code(path.as_str()))).join(", ")
        };
        f.write_str(&self.heading())?;
        for part in &self.parts {
            let owner = part.owner.as_ref().filter(|owner| !part.text.contains(*owner));
            let owner = owner.map_or(String::new(), |owner| format!(" in {}", code(owner)));
            writeln!(f, "  - {}: {}{owner}", part.line, code(&part.text))?;
        }
        match self.users - self.used_by.len() {
            _ if self.users == 0 => {}
            0 => writeln!(f, "  - Used by {}", list(&self.used_by))?,
            more => writeln!(f, "  - Used by {} and {more} more", list(&self.used_by))?,
        }
        if !self.tested_by.is_empty() {
            writeln!(f, "  - Tests: {}", list(&self.tested_by))?;
        }
        Ok(())
    }
}

/// A code span that nothing in `text` can end.
fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'").replace(char::is_control, " "))
}
