//! What a team calls its branches, commits and pull requests.

mod template;
#[cfg(test)]
mod tests;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::Deserialize;

use self::template::{ID, SUMMARY, TICKET, Template};
use super::locations::POLICY_PATH;
use crate::change::{ChangeId, Ticket, Track};
use crate::support::error;

/// The templates under `[naming]`.
#[derive(Clone, Debug, Deserialize)]
pub struct Naming {
    spec_branch: BranchTemplate,
    impl_branch: BranchTemplate,
    commit: CommitTemplate,
    spec_title: TitleTemplate,
    impl_title: TitleTemplate,
    pub pull_template: Option<Utf8PathBuf>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct BranchTemplate(Template);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct TitleTemplate(Template);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct CommitTemplate {
    subject: TitleTemplate,
    trailers: Vec<(String, Template)>,
}

/// What a commit or a pull request belongs to. The archive's belong to no one change.
#[derive(Clone, Copy, Default)]
pub struct About<'a> {
    pub change: Option<&'a ChangeId>,
    pub ticket: Option<&'a Ticket>,
}

impl Naming {
    /// The name of a branch that is yet to be made.
    pub fn branch(&self, change: &ChangeId, track: Track, ticket: Option<&Ticket>) -> String {
        let template = self.branch_template(track);
        // `PAY-12-pay-12` would say one thing twice. `PAY-12/pay-12` has to, since git cannot hold
        // a branch `PAY-12` beside another change's `PAY-12/add-retry`.
        let is_repeated =
            template.has_in_one_part(ID, TICKET) && ticket.is_some_and(|it| it.change() == *change);
        let id = if is_repeated { "" } else { change.as_str() };
        template.fill(&[(ID, id), (TICKET, ticket.map_or("", Ticket::key))])
    }

    /// Each name that the branch may have been given, the likeliest first.
    pub fn branches(
        &self,
        change: &ChangeId,
        track: Track,
        ticket: Option<&Ticket>,
    ) -> Vec<String> {
        let mut names = vec![self.branch(change, track, ticket)];
        for name in [self.branch(change, track, None), change.branch(track)] {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// The change and the track that `branch` belongs to. The default names always count, so that
    /// setting a template strands no change.
    pub fn change_of(&self, branch: &str) -> Option<(ChangeId, Track)> {
        let mut tracks = Track::BOTH;
        // `{id}-spec` comes before `{id}`, which fits the same names.
        tracks.sort_by_key(|track| std::cmp::Reverse(self.branch_template(*track).own_length()));
        let templated = |track| Some((self.read_branch(track, branch)?, track));
        ChangeId::of_plain_branch(branch)
            .or_else(|| tracks.into_iter().find_map(templated))
            .or_else(|| ChangeId::of_branch(branch))
    }

    pub fn has_own_branches(&self) -> bool {
        let any = ChangeId::from_words("any");
        let key = Ticket::named("PAY-1");
        Track::BOTH.iter().any(|it| self.branches(&any, *it, key.as_ref()).len() > 1)
    }

    pub fn title(&self, track: Track, about: About, summary: &str) -> String {
        let template = if track == Track::Spec { &self.spec_title } else { &self.impl_title };
        about.fill(&template.0, summary)
    }

    pub fn subject(&self, about: About, summary: &str) -> String {
        about.fill(&self.commit.subject.0, summary)
    }

    /// The team's own trailers, less any whose value would be empty.
    pub fn trailers(&self, about: About) -> Vec<(String, String)> {
        let filled = self.commit.trailers.iter().map(|(key, it)| (key.clone(), about.fill(it, "")));
        filled.filter(|(_, value)| !value.is_empty()).collect()
    }

    /// Fails unless the templates, each sound alone, together tell every branch from every other.
    pub(super) fn check(&self) -> Result<()> {
        let ticket = Ticket::named("PAY-12");
        let mut names = Vec::new();
        for (id, ticket) in
            [("add-retry", None), ("add-retry", ticket.as_ref()), ("pay-12", ticket.as_ref())]
        {
            let change = ChangeId::from_words(id);
            for track in Track::BOTH {
                names.push((self.branch(&change, track, ticket), Some((change.clone(), track))));
            }
        }
        for (name, meant) in &names {
            let nested = names.iter().find(|(other, _)| other.starts_with(&format!("{name}/")));
            let fault = match nested {
                Some((other, _)) => format!("git cannot hold both `{name}` and `{other}`"),
                None if self.change_of(name) == *meant => continue,
                None => format!("`{name}` could be more than one branch"),
            };
            return Err(error::usage(
                format!(
                    "{POLICY_PATH}: with `naming.spec_branch` and `naming.impl_branch`, {fault}"
                ),
                "Give each a start of its own, as in `design/{id}` and `feature/{ticket}-{id}`. \
                 `spec/<id>` and `impl/<id>` keep their meaning.",
            ));
        }
        Ok(())
    }

    fn branch_template(&self, track: Track) -> &Template {
        if track == Track::Spec { &self.spec_branch.0 } else { &self.impl_branch.0 }
    }

    fn read_branch(&self, track: Track, branch: &str) -> Option<ChangeId> {
        let template = self.branch_template(track);
        let fits = |name: &str, value: &str| match name {
            ID => ChangeId::new(value).is_ok(),
            _ => Ticket::named(value).is_some_and(|ticket| ticket.key() == value),
        };
        [template.clone(), template.without(ID), template.without(TICKET)].iter().find_map(|form| {
            let values = form.read(branch, &fits)?;
            let value = |wanted| values.iter().find(|(name, _)| *name == wanted).map(|it| it.1);
            let of_ticket = || Some(Ticket::named(value(TICKET)?)?.change());
            value(ID).and_then(ChangeId::existing).or_else(of_ticket)
        })
    }
}

impl About<'_> {
    fn fill(&self, template: &Template, summary: &str) -> String {
        let ticket = self.ticket.map(Ticket::to_string).unwrap_or_default();
        let id = self.change.map_or("", ChangeId::as_str);
        template.fill(&[(ID, id), (TICKET, &ticket), (SUMMARY, summary)])
    }
}

impl TryFrom<String> for BranchTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let template = Template::parse(&text, &[ID, TICKET])?.requiring(ID)?;
        if text.contains("}{") {
            return Err("a `-` or a `/` must stand between {id} and {ticket}".into());
        }
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
                && !(part.ends_with('.') || part.ends_with(".lock") || part.contains(".."))
        };
        for (id, ticket) in [("add-retry", "PAY-12"), ("add-retry", ""), ("", "PAY-12")] {
            let name = template.fill(&[(ID, id), (TICKET, ticket)]);
            let is_used = template.has(TICKET) || !id.is_empty();
            if is_used && (!name.split('/').all(is_part) || name.starts_with("refs/")) {
                return Err(format!(
                    "`{name}` is no name for a branch: use letters, digits, `-`, `_`, `.` and `/`"
                ));
            }
        }
        Ok(BranchTemplate(template))
    }
}

impl TryFrom<String> for TitleTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Template::parse(text.trim(), &[ID, TICKET, SUMMARY])?.requiring(SUMMARY).map(TitleTemplate)
    }
}

impl TryFrom<String> for CommitTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let subject = lines.next().unwrap_or_default().to_owned().try_into()?;
        let is_key = |key: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        let trailer = |line: &str| match line.split_once(": ").filter(|(key, _)| is_key(key)) {
            Some((key, _)) if key.to_lowercase().starts_with("asdlc-") => {
                Err(format!("the trailer `{key}` is asdlc's own"))
            }
            Some((key, value)) => Ok((key.into(), Template::parse(value.trim(), &[ID, TICKET])?)),
            None => Err(format!("`{line}` follows the subject, and is no `Key: value` trailer")),
        };
        Ok(CommitTemplate { subject, trailers: lines.map(trailer).collect::<Result<_, _>>()? })
    }
}
