//! Risk levels, and the signals that a rating is made of.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

/// The most production code that counts as bounded.
pub(super) const MAX_LOCAL_FILES: usize = 10;
pub(super) const MAX_LOCAL_LINES: usize = 400;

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
    /// The signals, the highest first.
    pub signals: Vec<Signal>,
}

impl Signal {
    pub fn new(level: Level, rule: &'static str, reason: impl Into<String>) -> Signal {
        Signal { level, rule, path: None, line: None, reason: reason.into() }
    }

    pub(super) fn in_file(self, path: &Utf8Path) -> Signal {
        Signal { path: Some(path.to_owned()), ..self }
    }

    pub(super) fn on_line(self, line: usize) -> Signal {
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

    /// Whether a change that is proposed with this rating may take one pull request.
    pub fn is_small(&self) -> bool {
        self.level <= Level::L1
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
