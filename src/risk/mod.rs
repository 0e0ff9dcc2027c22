//! How much review a change needs, from L0 to L3, with a reason for each signal.
//!
//! The same input always gives the same rating. Nothing here starts a process or asks a model.

mod api;
mod areas;
mod diff;
mod lines;
mod paths;
mod proposal;
mod reach;

use std::fmt;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;
use serde::Serialize;

use self::diff::Diff;
pub use self::diff::{Content, File};
pub use self::proposal::rate_proposal;
pub use self::reach::Mentions;
use crate::change::CHANGES_DIR;
use crate::config;
use crate::support::text;
use crate::syntax::{Classifier, Kind, Language};

/// The most production code that counts as bounded.
const MAX_LOCAL_FILES: usize = 10;
const MAX_LOCAL_LINES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Level {
    /// Docs, or added tests.
    L0,
    /// Bounded local code.
    L1,
    /// What other code or other systems rely on.
    L2,
    /// What guards people, money, data or the process itself.
    L3,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Signal {
    pub level: Level,
    pub rule: &'static str,
    pub path: Option<Utf8PathBuf>,
    pub line: Option<usize>,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Rating {
    pub level: Level,
    /// The highest first.
    pub signals: Vec<Signal>,
}

/// `look_up` is called at most once, to learn which files of the base mention some names.
pub fn rate(
    files: &[File],
    policy: &config::Risk,
    classifier: &Classifier,
    look_up: impl FnOnce(&[&str]) -> Result<Mentions>,
) -> Result<Rating> {
    let mut signals = Vec::new();
    let mut edited = Vec::new();
    let mut code_files = 0;
    let mut code_lines = 0;
    for file in files {
        let kind = classifier.kind(&file.path);
        let mut found = paths::signals(&file.path, kind, policy);
        // A manifest or a workflow says all that there is to say by its path.
        let is_settled = found.iter().any(|signal| paths::settles(signal.rule));
        if found.is_empty() && (is_docs(&file.path, kind) || is_part_of_a_change(&file.path)) {
            found.push(Signal::new(Level::L0, "docs", "changes only documents"));
        } else if !is_settled && !is_docs(&file.path, kind) {
            match Diff::of(file, kind) {
                Err(unreadable) => {
                    found.extend([unreadable].into_iter().chain(areas::of_path(&file.path)))
                }
                Ok(diff) if diff.is_only_tests() => found.extend(of_tests(&diff)),
                Ok(diff) => {
                    code_files += 1;
                    code_lines += diff.size();
                    found.extend(of_code(&diff));
                    edited.extend(reach::edited(&diff));
                }
            }
        }
        signals.extend(found.into_iter().map(|signal| signal.in_file(&file.path)));
    }
    if code_files > MAX_LOCAL_FILES || code_lines > MAX_LOCAL_LINES {
        let files = text::count(code_files, "file");
        let lines = text::count(code_lines, "line");
        let limit = format!("{MAX_LOCAL_FILES} files or {MAX_LOCAL_LINES} lines");
        let reason = format!("changes {lines} of code in {files}, which is more than {limit}");
        signals.push(Signal::new(Level::L2, "size", reason));
    }
    signals.extend(reach::signals(&edited, classifier, look_up)?);
    Ok(Rating::of(signals))
}

fn of_code(diff: &Diff) -> Vec<Signal> {
    let mut signals = areas::signals(diff);
    signals.extend(lines::signals(diff));
    signals.extend(api::signals(diff));
    if signals.is_empty() {
        let reason = match diff.size() {
            0 => "changes a source file, but none of its code".to_owned(),
            size => format!("changes {} of local code", text::count(size, "line")),
        };
        signals.push(Signal::new(Level::L1, "local", reason));
    }
    signals
}

fn of_tests(diff: &Diff) -> Vec<Signal> {
    if !diff.removes_text() && !lines::skips_a_test(diff) {
        return vec![Signal::new(Level::L0, "added-tests", "only adds to tests")];
    }
    let edited = Signal::new(Level::L1, "edited-tests", "edits, skips or removes tests");
    // Tests are what keeps a guard in place.
    [edited].into_iter().chain(areas::of_path(diff.path)).collect()
}

fn is_docs(path: &Utf8Path, kind: Kind) -> bool {
    let is_one_of = |list: &str, word: Option<&str>| {
        word.is_some_and(|word| list.split(' ').any(|entry| entry.eq_ignore_ascii_case(word)))
    };
    let is_in = |folders| path.iter().any(|folder| is_one_of(folders, Some(folder)));
    let notices = "readme license licence copying notice changelog changes authors history";
    let is_plain = path.extension().is_none() || is_one_of("txt", path.extension());
    is_one_of(notices, path.file_stem()) && is_plain
        // Prose among the sources may be a template or a prompt that the program loads.
        || is_one_of("md mdx markdown rst adoc", path.extension())
            && (is_one_of(notices, path.file_stem()) || is_in("doc docs") || !is_in("src prompts"))
            && kind != Kind::Test
        || is_in("doc docs") && is_one_of("txt png jpg jpeg gif svg webp pdf", path.extension())
}

/// Specs, plans and intake. Source files there are still code, unless a ticket brought them.
fn is_part_of_a_change(path: &Utf8Path) -> bool {
    path.starts_with(CHANGES_DIR) && (Language::of(path).is_none() || paths::is_intake(path))
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

impl Signal {
    pub fn new(level: Level, rule: &'static str, reason: impl Into<String>) -> Signal {
        Signal { level, rule, path: None, line: None, reason: reason.into() }
    }

    fn in_file(self, path: &Utf8Path) -> Signal {
        Signal { path: Some(path.to_owned()), ..self }
    }

    fn on_line(self, line: usize) -> Signal {
        Signal { line: Some(line), ..self }
    }
}

impl Rating {
    pub fn of(mut signals: Vec<Signal>) -> Rating {
        signals.sort_by_key(|signal| std::cmp::Reverse(signal.level));
        Rating { level: signals.first().map_or(Level::L0, |signal| signal.level), signals }
    }

    /// Ratings only ever add up, so nothing can lower one.
    pub fn and(self, other: Rating) -> Rating {
        Rating::of([self.signals, other.signals].concat())
    }

    /// The signals that set the level.
    pub fn decisive(&self) -> impl Iterator<Item = &Signal> {
        self.signals.iter().filter(|signal| signal.level == self.level)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: ", self.level, self.rule)?;
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{path}:{line} ")?,
            (Some(path), None) => write!(f, "{path} ")?,
            (None, _) => {}
        }
        f.write_str(&self.reason)
    }
}
