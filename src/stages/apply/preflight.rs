//! What apply finds out before it pays for a model: whether the work could pass at all.

use anyhow::Result;

use crate::config::POLICY_PATH;
use crate::evidence::TestSandbox;
use crate::finding::Finding;
use crate::gates;
use crate::git::Oid;
use crate::observe::Change;
use crate::openspec;
use crate::projects::{Listing, Scope};
use crate::sandbox::End;
use crate::setup::{Report, seen};
use crate::stages::author::Runtime;
use crate::state::{files, spec};
use crate::steering;
use crate::support::error::{self, Unsound};
use crate::support::text;

/// Fails if `spec-lint` would refuse `tree` for something that the author may not edit.
pub fn check_spec(change: &Change, tree: &Oid) -> Result<()> {
    let mut errors = openspec::lint(&change.files(tree)?, &change.id);
    errors.retain(|finding| finding.is_error() && !gates::is_authors_to_fix(finding, &change.id));
    if errors.is_empty() {
        return Ok(());
    }
    let listed: Vec<String> = errors.iter().map(Finding::to_string).collect();
    let is_asking = spec::has_open(&change.questions(tree)?);
    let why = if is_asking { "the answer to each question" } else { "what to correct" };
    Err(error::refused(
        format!(
            "the approved spec of {} fails lint, so no implementation could pass:\n{}",
            change.id,
            text::head(&listed.join("\n"), 10_000)
        ),
        format!("To correct it, {}, and merge the result.", steering::amend(&change.id, why)),
    ))
}

/// Starts the sandbox for the tasks. Fails first if asdlc cannot tell how the tests run.
pub fn start_sandbox(change: &Change, runtime: &Runtime) -> Result<TestSandbox> {
    runtime.start_for_tasks(change).map_err(|error| match change.projects() {
        Ok(_) => error,
        Err(cause) => Unsound::Runner.mark(cause),
    })
}

/// Fails if no runner is installed, which is quick to see.
pub fn check_runner(change: &Change, test_sandbox: &mut TestSandbox, tree: &Oid) -> Result<()> {
    focus_on_named_projects(change, test_sandbox, tree)?;
    let probe =
        test_sandbox.run_script(&test_sandbox.fork.clone(), &test_sandbox.projects.probe())?;
    if probe.end == End::Code(0) {
        return Ok(());
    }
    let said = text::tail(probe.output.trim(), 2000);
    Err(Unsound::Suite.mark(error::usage(
        format!("the tests cannot start on {}:\n{said}", change.base.branch),
        format!(
            "Give the sandbox the project's tools, in versions that it accepts (`sandbox.image`, \
             `sandbox.setup`), or correct [test] in {POLICY_PATH}."
        ),
    )))
}

/// Fails if the baseline is unsound, or one of the policy's checks cannot run on the base.
///
/// In a monorepo that is asked of the projects whose paths the change's files in `tree` name.
/// While they name none, one sound project is enough.
pub fn check_baseline(change: &Change, test_sandbox: &mut TestSandbox, tree: &Oid) -> Result<()> {
    let is_known = focus_on_named_projects(change, test_sandbox, tree)?;
    let baseline = test_sandbox.baseline()?;
    if !is_known && baseline.sound_parts > 0 {
        return Ok(());
    }
    let report = Report::of(test_sandbox, &baseline)?;
    if test_sandbox.scope.is_whole() {
        seen::keep_baseline(change.repo, &test_sandbox.fork, &change.settings, &report)?;
    }
    report.verdict.require_sound()
}

/// Takes the projects into scope whose paths the change's files in `tree` name, or else all. Says
/// whether they name any.
fn focus_on_named_projects(
    change: &Change,
    test_sandbox: &mut TestSandbox,
    tree: &Oid,
) -> Result<bool> {
    test_sandbox.scope = Scope::new(test_sandbox.projects.clone());
    if !test_sandbox.scope.is_whole() {
        let listing = Listing::of_tree(change.repo, tree)?;
        let paths = |name: &str| anyhow::Ok(paths_in(&change.text(tree, name)?, &listing));
        let runners = test_sandbox.projects.require_runners_of(&paths(files::TASKS)?);
        runners.map_err(|error| Unsound::Runner.mark(error))?;
        for name in [files::TASKS, files::DESIGN, files::PROPOSAL] {
            if test_sandbox.scope.iter().next().is_none() {
                test_sandbox.scope.add_holders(&paths(name)?);
            }
        }
    }
    let is_known = test_sandbox.scope.iter().next().is_some();
    if !is_known {
        test_sandbox.scope.widen("the change names no project");
    }
    Ok(is_known)
}

/// The words that are paths, each in the form of a test's name.
fn paths_in(markdown: &str, files: &Listing) -> Vec<String> {
    let words = markdown.split(|c: char| c.is_whitespace() || "`(),".contains(c));
    let is_path = |word: &&str| {
        word.split_once('/')
            .is_some_and(|(top, _)| !top.is_empty() && !files.under(top.into()).is_empty())
    };
    words.filter(is_path).map(|path| format!("{path}::")).collect()
}
