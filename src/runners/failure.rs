//! Why a test failed, read from what it said.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure<'a> {
    pub cause: Cause,
    /// The innermost file and line of the project that it names.
    pub origin: Option<(&'a Utf8Path, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Assertion,
    /// In Rust, assertions and crashes both panic. Only the origin tells them apart.
    Panic,
    /// A name or a signature is not what the test expects, which a compiler would have refused.
    Interface,
    Crash,
}

impl<'a> Failure<'a> {
    pub fn read(said: &'a str, workspace: &Utf8Path) -> Self {
        static INTERFACE: LazyLock<Regex> = LazyLock::new(|| {
            let errors = "Type|Attribute|Import|ModuleNotFound|Name|Reference|NoSuchMethod";
            Regex::new(&format!(r"^(?:failed on setup with .|[a-z.]*)(?:(?:{errors})Error|file )"))
                .unwrap()
        });
        static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
            let classes = r"Assert|Comparison|MultipleFailures|NotSatisfied|\.verification\.";
            Regex::new(&format!(r"^(?:assert\b|Failed: |[\w.]*(?:{classes})|Error: expect[(.])"))
                .unwrap()
        });
        static STACK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^(?:E   |\s+at \S|panic: |fatal error: )").unwrap());
        static PLACE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:file://)?([[:word:]./@-]+\.(?:py|rs|go|java|kt|[cm]?[jt]sx?)):([0-9]+)")
                .unwrap()
        });
        let panic = said.rfind("panicked at ").or_else(|| said.find("\npanic: "));
        let cause = if said.contains("test did not panic") {
            Cause::Assertion
        } else if said.contains("panicked at ") {
            Cause::Panic
        } else if INTERFACE.is_match(said) {
            Cause::Interface
        } else if ASSERTION.is_match(said) || !STACK.is_match(said) && !said.is_empty() {
            Cause::Assertion
        } else {
            Cause::Crash
        };
        let mut places = PLACE.captures_iter(&said[panic.unwrap_or(0)..]).filter_map(|place| {
            let path = Utf8Path::new(place.get(1)?.as_str());
            let path = path.strip_prefix(workspace).unwrap_or(path);
            let is_library = |part| ["..", "site-packages", "node_modules"].contains(&part);
            // A JVM's frame has a folder only if it was found among the project's sources.
            let is_bare =
                matches!(path.extension(), Some("java" | "kt")) && path.iter().count() < 2;
            let is_ours = path.is_relative() && !path.iter().any(is_library) && !is_bare;
            is_ours.then_some((path, place[2].parse().ok()?))
        });
        // Python lists the innermost frame last. Go's own lines are those of its log.
        let origin = match places.next() {
            Some(first) if first.0.extension() == Some("py") => places.last().or(Some(first)),
            Some((path, _)) if path.extension() == Some("go") && cause == Cause::Assertion => None,
            first => first,
        };
        Failure { cause, origin }
    }
}
