//! The checks of an order that need the forge, and the queue that its run joins.
//!
//! GitHub drops a waiting run for a newcomer to its queue. So whatever may still refuse an order
//! does it here, before the queue, and an order that is admitted does all that is due.

use anyhow::Result;

use super::decide::Asker;
use super::{Cause, Inputs, Item, Order, Verdict, archive, status};
use crate::change::{ChangeId, Track, sha256_hex};
use crate::config::{Layer, Layers};
use crate::forge::{Forge, PullRequest, PullState};
use crate::intake::{Intake, Reference};
use crate::review::Conversation;
use crate::sandbox::Isolation;
use crate::stages::{Label, Run, Target, Workplace};

pub struct Admitted {
    pub work: Work,
    pub queue: String,
}

pub enum Work {
    Change(ChangeId),
    /// The archive's pull request into this branch, or into the default one.
    Archive(Option<String>),
}

/// The asker, if there is one, is known to have write access.
pub fn admit(order: &Order, place: &Workplace, forge: &dyn Forge) -> Result<Verdict<Admitted>> {
    let Inputs { target, id, base, .. } = &order.inputs;
    let ticket = Inputs::given(target).filter(|it| Reference::is_target(it));
    let work = match Inputs::given(target).filter(|_| ticket.is_none()).as_deref() {
        Some("archive") => Work::Archive(Inputs::given(base)),
        target => match target.map(Target::parse).transpose()? {
            Some(Target::Pull { number, .. }) => match on_pull(order, place, forge, number)? {
                Ok(work) => work,
                Err(reason) => return Ok(Verdict::Ignore(format!("#{number} {reason}"))),
            },
            Some(Target::Change(change)) => Work::Change(change),
            _ if !id.trim().is_empty() => Work::Change(ChangeId::new(id.trim())?),
            _ => {
                let tickets = Vec::from_iter(ticket.into_iter().chain(order.inputs.tickets()));
                let intake = Intake::gather(target, &order.inputs.files(), &tickets)?;
                let change = intake.change_id(place.address.as_ref());
                Work::Change(change.expect("an order names a change"))
            }
        },
    };
    Ok(Verdict::Start(Admitted { queue: queue(&work, &order.inputs), work }))
}

/// The reason for a refusal continues "the pull request ...".
fn on_pull(
    Order { cause, inputs, .. }: &Order,
    place: &Workplace,
    forge: &dyn Forge,
    number: u64,
) -> Result<Result<Work, &'static str>> {
    let (pull, conversation) = forge.pull(number)?;
    if pull.is_from_fork {
        return Ok(Err("comes from a fork"));
    }
    let archive = Work::Archive(Some(pull.base.clone()));
    if archive::owns(&pull.head) {
        let is_asked = matches!(cause, Cause::Command | Cause::Merge);
        return Ok(if is_asked { Ok(archive) } else { Err("belongs to no change") });
    }
    let Some((change, track)) = place.change_of(&pull)? else {
        return Ok(Err("belongs to no change"));
    };
    let is_merged_work = track == Track::Impl && pull.state == PullState::Merged;
    let is_finished = is_merged_work && inputs.amend.trim().is_empty();

    match cause {
        Cause::Command => {}
        // A person who works in an IDE has branches of the same names.
        Cause::Remark | Cause::Push(_) if !is_attended(forge, &pull, &conversation)? => {
            return Ok(Err("is not in asdlc's hands; a `/asdlc` comment puts it there"));
        }
        Cause::Approval
            if track == Track::Spec
                || !pull.is_draft
                || !is_attended(forge, &pull, &conversation)? =>
        {
            return Ok(Err("waits for no approval"));
        }
        Cause::Remark | Cause::Approval => {}
        Cause::Push(commit) => {
            if place.repo.is_sealed(&place.origin.fetch_commit(commit)?)? {
                return Ok(Err("got this commit from asdlc"));
            }
        }
        Cause::Merge => {
            let user = Layers::of_user(Layer::default())?;
            let base = Some(pull.base.as_str());
            let run = Run::of_change(place, &user, Isolation::None, change.clone(), base, None)?;
            if !run.is_known() {
                return Ok(Err("belongs to no change"));
            }
            if !is_finished && run.branch().has_label(Label::NeedsArbitration) {
                return Ok(Err("is merged, but its change waits for a push, comment or command"));
            }
        }
    }
    Ok(Ok(if is_finished { archive } else { Work::Change(change) }))
}

fn is_attended(forge: &dyn Forge, pull: &PullRequest, said: &Conversation) -> Result<bool> {
    Ok(pull.labels.iter().any(|label| label.starts_with("asdlc:"))
        || status::find(forge, &said.comments)?.is_some())
}

/// An order that says more, or less, than "do what is due" can neither stand in for another nor
/// be dropped for one, so it queues only with its like.
fn queue(work: &Work, inputs: &Inputs) -> String {
    let change = match work {
        Work::Archive(base) => return format!("archive/{}", base.as_deref().unwrap_or_default()),
        Work::Change(change) => change,
    };
    if !inputs.name_a_stage() && inputs.amend.trim().is_empty() && inputs.tickets().len() <= 1 {
        return change.to_string();
    }
    let Inputs { stage, amend, from_issue, .. } = inputs;
    format!("{change}/{}", &sha256_hex(format!("{stage}\0{amend}\0{from_issue}").as_bytes())[..8])
}

impl Asker {
    /// A stranger can rewrite their issue between a writer's label and the run.
    pub fn check_unedited(&self, forge: &dyn Forge) -> Result<()> {
        let Item::Issue { number, title, body, .. } = &self.item else { return Ok(()) };
        let now = forge.issue(*number)?;
        let same = |one: &str, other: &str| one.split_whitespace().eq(other.split_whitespace());
        if (same(title, &now.title) && same(body, &now.body))
            || now.author.map_or(Ok(false), |author| forge.can_write(&author))?
        {
            return Ok(());
        }
        Err(crate::support::error::refused(
            format!("#{number} was edited after {} asked for asdlc", self.account.login),
            "Read it again, and comment `/asdlc` to go on with the new text.",
        ))
    }
}
