//! What a person should do next.

use crate::change::{ChangeId, Track};
use crate::gates;
use crate::review::fenced;
use crate::state::{Branch, Names, Stage, files};
use crate::steering;
use crate::support::text;

pub fn run_stage(names: Names, stage: Stage) -> String {
    format!("The {stage} stage is due: {}.", steering::go_on(names.change))
}

pub fn would_run(names: Names, stage: Stage, branch: &Branch) -> String {
    format!(
        "Would run the {stage} stage of {} on {}, for {}. Nothing was changed.",
        names.change, branch.name, names.base
    )
}

pub fn answer(names: Names, branch: &Branch) -> String {
    let change = names.change;
    match &branch.pull {
        Some(pull) => format!("Answer on {}{}.", pull.url, steering::then_run(pull.number)),
        None => format!(
            "On {}, nest `- Answer: ...` under each open question in {}. Commit, then run \
             `asdlc run {change}`.",
            branch.name,
            change.file(files::CLARIFICATIONS)
        ),
    }
}

pub fn sign_off(names: Names, branch: &Branch) -> String {
    let how = String::from_iter(branch.head.iter().map(|head| gates::how_to_sign_off(&head.id)));
    format!("{}{}.", how.trim_end_matches('.'), steering::then_run(names.change))
}

pub fn merge(names: Names, branch: &Branch) -> String {
    let what = branch.pull_url().unwrap_or_else(|| format!("{} into {}", branch.name, names.base));
    let then = match branch.track {
        Track::Impl if branch.pull.is_none() => {
            format!(", then run `asdlc archive {}`", names.change)
        }
        _ => steering::then_run(names.change),
    };
    format!("Review and merge {what}{then}.")
}

pub fn archive(names: Names) -> String {
    let change = names.change;
    format!("{change} is implemented and merged. Run `asdlc archive {change}`.")
}

pub fn archived(names: Names) -> String {
    format!("{} is archived, and so finished.", names.change)
}

pub fn implement(change: &ChangeId) -> String {
    format!(
        "The spec is approved. To implement it, {}. To change it, {}.",
        steering::go_on(change),
        steering::amend(change, "why")
    )
}

pub fn verify(change: &ChangeId, branch: &Branch) -> String {
    format!("Every task is done on {}. Run `asdlc run {change} --stage verify`.", branch.name)
}

pub fn push_patch(names: Names, branch: &Branch) -> String {
    format!("Edits of workflows wait for a person. Run:\n\n{}", patch_commands(names, branch))
}

/// The comment that shows a patch of workflows.
pub fn offer_patch(names: Names, branch: &Branch, patch: &str) -> String {
    let change = names.change;
    let path = change.workflows_patch();
    format!(
        "asdlc may not push edits of `.github/workflows/`. All else is on the branch, and those \
         edits are in `{path}`. Read them, since a workflow runs with your secrets. Then push them \
         yourself:\n\n{}\n\nTo go on without them, only delete that file. In Actions your push \
         starts asdlc again; elsewhere run `asdlc run {change}`. Every gate then judges the \
         result.\n\n{}",
        fenced(&patch_commands(names, branch)),
        fenced(&text::head(patch, 40_000))
    )
}

/// `git show` gives the patch's own line ends, whatever a checkout does to them.
fn patch_commands(names: Names, branch: &Branch) -> String {
    let path = text::shell_quoted(names.change.workflows_patch().as_str());
    format!(
        "git fetch {} && git switch {} && git pull --ff-only\n\
         git show HEAD:{path} | git apply --index\n\
         git rm {path}\n\
         git commit -m 'Update the workflows' && git push",
        names.remote,
        text::shell_quoted(&branch.name)
    )
}
