//! One changed file: which lines of code differ, and which definitions hold them.

use camino::{Utf8Path, Utf8PathBuf};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Level, Signal};
use crate::support::text;
use crate::syntax::{self, Definition, Kind, Language, SourceFile};

pub struct File {
    pub path: Utf8PathBuf,
    pub old: Content,
    pub new: Content,
    /// Whether it is part of a program alone, so that nothing in it is public.
    pub is_only_in_a_program: bool,
}

pub enum Content {
    Absent,
    Bytes(Vec<u8>),
    TooLarge,
    /// A symbolic link or a submodule.
    Link,
}

pub(super) struct Diff<'a> {
    pub path: &'a Utf8Path,
    kind: Kind,
    pub old: Side,
    pub new: Side,
}

#[derive(Default)]
pub(super) struct Side {
    pub text: String,
    /// Production code, without comments where the language is known, and without blank lines.
    pub code: Vec<Line>,
    pub definitions: Vec<Definition>,
}

pub(super) struct Line {
    pub number: usize,
    pub text: String,
    /// Whether the other side lacks it.
    pub changed: bool,
}

impl<'a> Diff<'a> {
    /// What cannot be read cannot be shown to be harmless, so the error is a signal.
    pub fn of(file: &'a File, kind: Kind) -> Result<Diff<'a>, Signal> {
        let path = file.path.as_path();
        let mut old = Side::of(path, kind, &file.old)?;
        let mut new = Side::of(path, kind, &file.new)?;
        let edits = capture_diff_slices(Algorithm::Myers, &old.texts(), &new.texts());
        for (tag, removed, added) in edits.iter().map(|edit| edit.as_tag_tuple()) {
            if tag != DiffTag::Equal {
                old.mark(removed);
                new.mark(added);
            }
        }
        Ok(Diff { path, kind, old, new })
    }

    /// The new side first, so that a signal names a line that still exists.
    pub fn sides(&self) -> [&Side; 2] {
        [&self.new, &self.old]
    }

    pub fn size(&self) -> usize {
        self.sides().iter().map(|side| side.changed().count()).sum()
    }

    pub fn is_only_tests(&self) -> bool {
        let [new, old] = self.sides().map(|side| Some(side.text.as_bytes()));
        self.kind == Kind::Test
            || self.size() == 0 && syntax::tests_differ(self.path, self.kind, old, new)
    }

    /// Whether some line is gone or edited. Comments count, since they can switch a test off.
    pub fn removes_text(&self) -> bool {
        let mut kept = self.new.text.lines().map(str::trim_end);
        let mut lines = self.old.text.lines().map(str::trim_end).filter(|line| !line.is_empty());
        !lines.all(|line| kept.any(|candidate| candidate == line))
    }
}

impl Side {
    fn of(path: &Utf8Path, kind: Kind, content: &Content) -> Result<Side, Signal> {
        let is_code = Language::of(path).is_some() || path.extension() == Some("sql");
        let unreadable = |what: &str| {
            let level = match kind {
                Kind::Production if is_code => Level::L3,
                _ => Level::L2,
            };
            Signal::new(level, "unreadable", format!("is {what}, so its effect is unknown"))
        };
        let bytes = match content {
            Content::Absent => return Ok(Side::default()),
            Content::TooLarge => return Err(unreadable("too large to read")),
            Content::Link => return Err(unreadable("a symbolic link or a submodule")),
            Content::Bytes(bytes) => bytes,
        };
        let text = text::decode(bytes).into_owned();
        if text.contains('\0') && Language::of(path).is_none() {
            let extension = path.extension().unwrap_or_default().to_lowercase();
            let is_asset = ["png", "jpg", "jpeg", "gif", "webp", "ico", "woff", "woff2", "ttf"]
                .contains(&extension.as_str());
            if is_asset || kind == Kind::Test {
                return Err(Signal::new(
                    Level::L1,
                    "local",
                    "changes an image, a font or test data",
                ));
            }
            return Err(unreadable("binary"));
        }
        let source = SourceFile::parse(path, bytes);
        let code = source.as_ref().map_or_else(|| text.clone(), SourceFile::production_code);
        let line = |index: usize, text: &str| Line {
            number: index + 1,
            text: text.trim_end().into(),
            changed: false,
        };
        let code = code
            .lines()
            .enumerate()
            .map(|(index, text)| line(index, text))
            .filter(|it| !it.text.is_empty())
            .collect();
        let definitions = source.iter().flat_map(|source| source.definitions(path));
        Ok(Side { text, code, definitions: definitions.filter(|it| !it.for_tests).collect() })
    }

    fn texts(&self) -> Vec<&str> {
        self.code.iter().map(|line| line.text.as_str()).collect()
    }

    fn mark(&mut self, range: std::ops::Range<usize>) {
        self.code[range].iter_mut().for_each(|line| line.changed = true);
    }

    pub fn changed(&self) -> impl Iterator<Item = &Line> {
        self.code.iter().filter(|line| line.changed)
    }

    pub fn lines_of(&self, definition: &Definition) -> &[Line] {
        let start = self.code.partition_point(|line| line.number < *definition.lines.start());
        let end = self.code.partition_point(|line| line.number <= *definition.lines.end());
        &self.code[start..end]
    }

    /// The definitions that have a changed line.
    pub fn edited(&self) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(|it| self.lines_of(it).iter().any(|line| line.changed))
    }
}
