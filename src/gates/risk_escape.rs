//! `risk-escape`: the diff is no riskier than the track that the change took allows.

use anyhow::Result;

use super::Verdict;
use crate::approval::Demand;
use crate::assess;
use crate::evidence::Subject;
use crate::finding::Finding;
use crate::git::Oid;
use crate::risk::{Rating, Signal};
use crate::steering;

pub const ID: &str = "risk-escape";
/// The rule of the errors that a writer's approval fixes, and no edit does.
pub const SIGN_OFF_RULE: &str = "sign-off";
const MAX_REASONS: usize = 10;

pub fn check(subject: &Subject) -> Result<Verdict> {
    let Some((rating, demand)) = subject.one_pr_risk()? else {
        let Subject { repo, base, changes, settings, .. } = subject;
        let rating = assess::diff(repo, &base.tree, changes, settings)?;
        let summary = format!("{}; a spec with its own review allows every level", rating.level);
        return Ok(Verdict::Checked { summary, findings: reasons(&rating) });
    };
    let consequence = match &demand {
        Demand::Nothing => "one pull request allows it",
        Demand::SignOff(Some(login)) => &format!("{login} approved this commit"),
        Demand::SignOff(None) => "a writer has to approve this commit",
        Demand::SpecReview => "the spec needs its own review",
    };
    let findings = objection(subject, &rating, &demand).into_iter().chain(reasons(&rating));
    let summary = format!("{}; {consequence}", rating.level);
    Ok(Verdict::Checked { summary, findings: findings.collect() })
}

pub fn objection(subject: &Subject, rating: &Rating, demand: &Demand) -> Option<Finding> {
    let message =
        format!("the change has grown to {}, past what one pull request allows", rating.level);
    match demand {
        Demand::Nothing | Demand::SignOff(Some(_)) => None,
        Demand::SignOff(None) => {
            Some(Finding::error(SIGN_OFF_RULE, message, how_to_sign_off(&subject.head.id)))
        }
        Demand::SpecReview => {
            let remedy =
                format!("To send the spec through review, {}.", steering::go_on(subject.change));
            Some(Finding::error(ID, message, remedy))
        }
    }
}

pub fn how_to_sign_off(commit: &Oid) -> String {
    format!(
        "Someone with write access has to approve commit {0}, with a review or with the comment \
         `/asdlc approve {0}`.",
        commit.short()
    )
}

fn reasons(rating: &Rating) -> Vec<Finding> {
    let reason = |Signal { level, rule, path, line, reason }: &Signal| Finding {
        path: path.clone(),
        line: *line,
        ..Finding::info(ID, format!("{level} {rule}: {reason}"))
    };
    rating.decisive().take(MAX_REASONS).map(reason).collect()
}
