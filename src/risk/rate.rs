//! Rates a diff, file by file.

use anyhow::Result;
use camino::Utf8Path;

use super::diff::{Diff, File};
use super::paths::is_docs;
use super::rating::{Level, MAX_LOCAL_FILES, MAX_LOCAL_LINES, Rating, Signal};
use super::reach::Mentions;
use super::{api, areas, lines, paths, reach};
use crate::change::CHANGES_DIR;
use crate::config;
use crate::support::text;
use crate::syntax::{Classifier, Language};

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
                    found.extend(of_code(file, &diff));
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

fn of_code(file: &File, diff: &Diff) -> Vec<Signal> {
    let mut signals = areas::signals(diff);
    signals.extend(lines::signals(diff));
    if !file.is_only_in_a_program {
        signals.extend(api::signals(diff));
    }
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

/// Whether a file is a spec, a plan or intake.
/// SourceFile files there are still code, unless a ticket brought them.
fn is_part_of_a_change(path: &Utf8Path) -> bool {
    path.starts_with(CHANGES_DIR) && (Language::of(path).is_none() || paths::is_intake(path))
}
