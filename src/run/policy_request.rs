//! What a run does where apply stops for lack of a sound baseline: it asks people to merge a policy.

use anyhow::Result;

use crate::config::{Layers, POLICY_PATH};
use crate::delivery::policy_pull::{Noticeboard, PolicyBranch, Standing};
use crate::forge::{Forge, PullRequest};
use crate::observe::Change;
use crate::setup::{Finder, Report, Survey, Verdict, seen, wording};
use crate::stages::Runtime;
use crate::state::{Branch, Ending, MarkerKind, Outcome};
use crate::steering;
use crate::support::console;
use crate::support::error::{self, Unsound};

const ASK_INIT: &str =
    "`asdlc init` tries a policy in your checkout, and can have an agent find one.";

/// A change that cannot go on under the base's policy.
pub struct PolicyRequest<'a> {
    pub change: &'a Change<'a>,
    pub branch: &'a Branch,
    pub runtime: &'a Runtime,
    pub user: &'a Layers,
}

impl PolicyRequest<'_> {
    /// Gives the open pull request with a proven policy, which the change now waits for. Fails if
    /// there can be none. `fault` is the error that stopped apply.
    pub fn make(&self, fault: anyhow::Error) -> Result<(PullRequest, Ending)> {
        let change = self.change;
        let Some(forge) = change.forge() else { return Err(error::with_advice(fault, ASK_INIT)) };
        let policy = PolicyBranch::read(change, forge)?;
        let board = Noticeboard::of_change(change, self.branch)?;
        let pull = match &policy.standing {
            Standing::Open(pull) => pull.clone(),
            Standing::Pushed(commit) => policy.open(commit)?,
            Standing::Free => self.propose(forge, &policy, board.as_ref(), fault)?,
            Standing::Closed(number) => {
                let advice = format!(
                    "{} proposed a policy, and was closed. Reopen it, or delete the branch {} to \
                     have another proposed.",
                    forge.pull_name(*number),
                    policy.name
                );
                return Err(error::with_advice(fault, &advice));
            }
        };

        policy.wait_for(&pull)?;
        let name = forge.pull_name(pull.number);
        let words = format!(
            "asdlc cannot run this repository's tests yet. {name} proposes a policy under which it \
             can, and `{}` goes on once that is merged.",
            change.id
        );
        if let Some(board) = board {
            board.post_once(MarkerKind::Policy, &pull.number.to_string(), &words)?;
        }
        let report = format!(
            "The tests cannot run under the policy of {}. Read and merge {}{}.",
            change.base.branch,
            pull.url,
            steering::then_run(&change.id)
        );
        Ok((pull, Ending::new(Outcome::NeedsClarification, report)))
    }

    /// Calls the `setup` role, unless it has failed under these very settings.
    fn propose(
        &self,
        forge: &dyn Forge,
        policy: &PolicyBranch,
        board: Option<&Noticeboard>,
        fault: anyhow::Error,
    ) -> Result<PullRequest> {
        let Change { repo, base, settings, id, .. } = self.change;
        let failure_key = format!("none {}", &seen::digest_of(settings)[..12]);
        if let Some(board) = board
            && board.has(MarkerKind::Policy, &failure_key)?
        {
            return Err(no_policy(Some(board), fault));
        }
        let Some(before) = self.baseline_of_tip(&fault)? else { return Err(fault) };
        policy.check_workable()?;
        console::progress(before.in_full());

        let agents = self.runtime.agents()?;
        let launcher = &self.runtime.launcher;
        let finder =
            Finder { repo, base: &base.tip, user: self.user, launcher, agents, change: id };
        let found = match finder.find(&before) {
            // Not even the role's sandbox can be built, and the first error says why.
            Err(also) if Unsound::of(&also).is_some() => return Err(fault),
            found => found?,
        };
        if !found.proven {
            let words = wording::no_policy(&found);
            console::progress(&words);
            board
                .iter()
                .try_for_each(|it| it.post_once(MarkerKind::Policy, &failure_key, &words))?;
            return Err(no_policy(board, fault));
        }
        match policy.push(&found.policy, &wording::description(&found)) {
            Ok(commit) => policy.open(&commit),
            // Another change's run may have been quicker.
            Err(cause) => match PolicyBranch::read(self.change, forge).map(|it| it.standing) {
                Ok(Standing::Open(pull)) => Ok(pull),
                _ => {
                    console::progress(format_args!("the proven policy was:\n{}", found.applied));
                    Err(cause)
                }
            },
        }
    }

    /// The unsound baseline of the base branch's last commit. `None` if only the older commit that
    /// the change's branch began at is unsound, which no policy need fix.
    fn baseline_of_tip(&self, fault: &anyhow::Error) -> Result<Option<Report>> {
        let Change { repo, base, settings, .. } = self.change;
        let launcher = &self.runtime.launcher;
        if !repo.is_ancestor(&base.tip.id, &self.branch.start(base).id)? {
            let report = Survey::take(repo, launcher, settings, &base.tip)?.report;
            return Ok((!report.verdict.is_sound()).then_some(report));
        }
        let setup = launcher.setup_commands(&base.tip)?;
        Ok(Some(Report { setup, ..Report::empty(Verdict::of_error(fault)) }))
    }
}

/// The error after the role has failed. It does not repeat what a comment on `board` says.
fn no_policy(board: Option<&Noticeboard>, fault: anyhow::Error) -> anyhow::Error {
    let Some(board) = board else { return error::with_advice(fault, ASK_INIT) };
    error::usage(
        format!(
            "the tests cannot run, and an agent found no policy for them; {} says why",
            board.pull.url
        ),
        format!("Edit {POLICY_PATH} on the base branch. {ASK_INIT}"),
    )
}
