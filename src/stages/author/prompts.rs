//! The parts of a prompt that come from the base branch.

use anyhow::Result;

use crate::agent::{Prompt, Role};
use crate::change::Track;
use crate::evidence::TestSandbox;
use crate::gates;
use crate::git::Oid;
use crate::observe::Change;
use crate::openspec::Work;
use crate::projects::Projects;
use crate::review::visible;
use crate::state::{Branch, files};
use crate::support::text;

/// A role's prompt, with what the base branch tells agents.
pub fn of_role(change: &Change, role: Role) -> Result<Prompt> {
    of_role_at(change, role, change.approval.spec_sha().unwrap_or(&change.base.tip.tree))
}

/// As [`of_role`], for a spec that is not approved, and stands in `tree`. The spec only chooses
/// among the base branch's texts.
pub fn of_role_at(change: &Change, role: Role, tree: &Oid) -> Result<Prompt> {
    let team = change.team_rules()?;
    let config = team.openspec()?;
    let prompt = Prompt::new(role, &change.id).with("project-context", &config.context);
    if let Some(plain) = &change.plain_pull {
        let changes = change.subject(Track::Impl, &plain.head)?.changes;
        let paths = Vec::from_iter(changes.iter().map(|it| it.path.as_str())).join("\n");
        return Ok(prompt
            .without_spec()
            .with("project-instructions", &team.instructions(|| Ok(paths))?));
    }
    let guidance = config.guidance(&change.text(tree, files::METADATA)?, work_of(role));
    Ok(prompt
        .with("project-instructions", &team.instructions(|| markdown_of(change, tree))?)
        .with("project-rules", &guidance))
}

/// The work that `role` does or judges.
fn work_of(role: Role) -> &'static [Work] {
    match role {
        Role::Spec | Role::SpecReview => &[Work::Spec],
        Role::Plan => &[Work::Tasks, Work::Code],
        Role::Fix | Role::Triage => &[Work::Spec, Work::Tasks, Work::Code],
        _ => &[Work::Code],
    }
}

/// All the Markdown in the change's folder, which names the files that the change is about.
fn markdown_of(change: &Change, tree: &Oid) -> Result<String> {
    let mut files = change.repo.files(tree, &[&change.id.dir()])?;
    files.retain(|(path, _)| path.extension() == Some("md"));
    let contents = change.repo.contents(files)?;
    Ok(Vec::from_iter(contents.iter().map(|(_, bytes)| text::decode(bytes))).join("\n"))
}

/// Tells the author how tests are named and run, and what else has to pass.
pub fn with_commands(prompt: Prompt, projects: &Projects) -> Prompt {
    let checks = projects.check_commands();
    prompt.with("test-runner", &projects.naming_guide()).with("project-checks", &checks)
}

/// Tells the author what fails without the change too, so that no time goes into mending it.
pub fn with_old_failures(prompt: Prompt, sandbox: &mut TestSandbox) -> Result<Prompt> {
    const MAX_FAILURES: usize = 4000;
    let mut failures = gates::checks_known_to_fail(sandbox)?;
    failures.extend(sandbox.known_to_fail().into_iter().map(String::from));
    Ok(prompt.with("already-failing", &text::head(&failures.join("\n"), MAX_FAILURES)))
}

/// Tells an agent whose pull request it works on.
pub fn with_pull(prompt: Prompt, change: &Change, branch: &Branch) -> Prompt {
    const MAX_DESCRIPTION: usize = 8000;
    let about = match (&change.plain_pull, &branch.pull, branch.track) {
        (Some(_), Some(pull), _) => format!(
            "It leads from `{}` into `{}`. Its description:\n\n{}",
            pull.head,
            pull.base,
            text::head(&visible(&pull.body), MAX_DESCRIPTION)
        ),
        (.., Track::Spec) => "This is the spec's. No code is written yet.".to_owned(),
        (.., Track::Impl) => "This is the implementation's. The spec is locked.".to_owned(),
    };
    prompt.with("pull-request", &about)
}
