//! The gates on any pull request, with no agent and no write access.

use anyhow::Result;

use crate::approval::Candidate;
use crate::config::Layers;
use crate::forge::Forge;
use crate::gates::Report;
use crate::git::Oid;
use crate::purpose::Purpose;
use crate::sandbox::Isolation;
use crate::stages::Workplace;
use crate::support::console;

/// Judges `head` as a pull request into the branch `base`.
pub fn judge(
    place: &Workplace,
    user: &Layers,
    isolation: Isolation,
    (base, head): (&str, &Oid),
) -> Result<(Purpose, Report)> {
    let repo = &place.repo;
    let base = place.base(&place.origin.heads()?, Some(base), &[])?;
    let settings = place.settings(user, &base)?;
    let head = place.origin.fetch_commit(head)?;
    let candidate = Candidate { repo, settings: &settings, base_tip: &base.tip.id, head: &head };
    let purpose = candidate.purpose()?;
    let report = match &purpose {
        Purpose::Spec(changes) => candidate.check_specs(changes)?,
        Purpose::Archive(changes) => candidate.check_archive(changes)?,
        Purpose::Other => candidate.check_diff()?,
        Purpose::Implementation(id) => place.verify(&settings, isolation, id, &base, &head)?,
    };
    Ok((purpose, report))
}

/// Puts the gates' verdict on a spec or an archive that asdlc pushed. A push with the workflow's
/// own token starts no workflow, so a required check would wait for ever.
pub fn vouch(place: &Workplace, forge: &dyn Forge, user: &Layers, base: &str, head: &Oid) {
    let judged = judge(place, user, Isolation::Container, (base, head));
    let set = judged.and_then(|(_, report)| forge.set_status(head, report.ok, &report.headline()));
    if let Err(cause) = set {
        console::progress(format_args!("warning: {cause:#}"));
    }
}
