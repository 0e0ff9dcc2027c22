//! The settings and hooks through which a branch can steer its own test run.

use std::borrow::Cow;

use camino::Utf8Path;

use super::Words;
use crate::support::text;

/// What decides which of an ecosystem's tests run, and how their results come about. It counts
/// whichever runner a project has, since a test command may start any of them.
pub struct Hooks {
    /// Whether the edit changes such a setting.
    pub steers_tests: fn(&FileEdit) -> bool,
    /// How the names of the files start that a test command is likely to go through.
    pub launchers: Words,
    /// The functions that a runner calls by their names. `None` if there are none.
    pub functions: Option<HookFunctions>,
    /// How to take back an edit's test settings. `None` for a file that needs no special care.
    pub restore: fn(edit: &FileEdit, steers_tests: bool) -> Option<Restore>,
    /// The variables that any test command needs, so that it tests each tree's own code.
    pub command_variables: &'static [(&'static str, &'static str)],
}

pub struct HookFunctions {
    /// A text that every file with such a function holds. Other files need no parsing.
    pub marker: &'static str,
    /// Whether the function of this name can change a result.
    pub steers_tests: fn(&str) -> bool,
}

/// A changed file.
pub struct FileEdit<'a> {
    pub path: &'a Utf8Path,
    /// `None` for a file that is missing, binary or huge.
    pub old: Option<&'a [u8]>,
    pub new: Option<&'a [u8]>,
}

/// What a file becomes when the base's tests run on the change's code.
pub enum Restore {
    KeepNew,
    TakeOld,
    /// The new file with the old test settings, since the new code may need the rest of it.
    Write(Vec<u8>),
}

impl FileEdit<'_> {
    pub fn name(&self) -> &str {
        self.path.file_name().unwrap_or_default()
    }

    /// The old and the new text. A missing file is empty.
    pub fn texts(&self) -> [Cow<'_, str>; 2] {
        [self.old, self.new].map(|content| text::decode(content.unwrap_or_default()))
    }

    /// Whether the edit changes what `part` takes from the text.
    pub fn changes<T: PartialEq>(&self, part: impl Fn(&str) -> T) -> bool {
        let [old, new] = self.texts();
        part(&old) != part(&new)
    }
}
