//! An issue on a forge, with its comments, its pictures and the issues that it names.

use anyhow::{Context, Result};

use super::pictures::Pictures;
use super::ticket::{FetchedTicket, IssueComment};
use super::{Reference, mentions};
use crate::forge::{self, Address, Forge, Issue};
use crate::intake::Destination;
use crate::intake::index::Index;
use crate::intake::limits::MAX_LINKED_ISSUES;
use crate::review::Marker;
use crate::support::error::{self, Exit};
use crate::support::{console, text};

/// Reads the issues of one repository.
struct Reader<'a> {
    address: &'a Address,
    holder: &'a dyn Forge,
    destination: &'a Destination<'a>,
    pictures: Pictures,
}

/// `room` is the number of bytes that pictures may take.
pub fn fetch(
    address: &Address,
    number: u64,
    destination: &Destination,
    room: usize,
) -> Result<FetchedTicket> {
    let holder = forge::at(address)?.ok_or_else(|| {
        error::usage(
            format!("{} is not known as GitHub or GitLab", address.host),
            "For GitHub Enterprise, set GH_HOST. For GitLab, set `gitlab.url`.",
        )
    })?;
    let pictures = Pictures::new(room, Index::parse(destination.index));
    let mut reader = Reader { address, holder: &*holder, destination, pictures };
    let issue = holder.issue(number)?;
    let (mut ticket, named) = reader.read(&issue)?;
    reader.add_linked(&mut ticket, &issue, &named)?;
    ticket.pictures = reader.pictures.saved;
    Ok(ticket)
}

impl Reader<'_> {
    /// The issue as a ticket, and the numbers of this repository's other issues that it names.
    fn read(&mut self, issue: &Issue) -> Result<(FetchedTicket, Vec<u64>)> {
        let mut ticket = FetchedTicket::new(&issue.title, &issue.url);
        ticket.is_private = issue.is_private;
        let comments = self.comments(issue)?;
        let trusted = comments.iter().filter(|it| it.is_trusted).map(|it| it.body);
        let texts: Vec<&str> = [issue.body.as_str()].into_iter().chain(trusted).collect();
        self.pictures.fetch(self.holder, issue, &texts, &mut ticket)?;

        ticket.add("Description", &self.pictures.named_in(&issue.body))?;
        let bodies = Vec::from_iter(comments.iter().map(|it| self.pictures.named_in(it.body)));
        let shown = comments.iter().zip(&bodies).map(|(it, body)| IssueComment { body, ..*it });
        ticket.add_comments(&Vec::from_iter(shown))?;

        let mut named = Vec::new();
        for reference in texts.iter().flat_map(|text| mentions::issues(text)) {
            match self.own_number(&reference) {
                Some(number) if number == issue.number || named.contains(&number) => {}
                Some(number) => named.push(number),
                None => ticket.leave_out(&reference.name(None), "it is in another repository"),
            }
        }
        Ok((ticket, named))
    }

    /// The comments that people wrote, and that are not hidden.
    fn comments<'i>(&self, issue: &'i Issue) -> Result<Vec<IssueComment<'i>>> {
        // A login means the same person only on the same host.
        let is_same_host =
            self.destination.address.is_some_and(|own| own.host == self.address.host);
        let own = self.destination.forge.filter(|_| is_same_host);
        let mut comments = Vec::new();
        for comment in &issue.comments {
            let is_from_asdlc = Marker::of(&comment.body).is_some();
            let Some(author) = comment.author.as_ref().filter(|author| !author.is_bot()) else {
                continue;
            };
            if comment.is_minimized || is_from_asdlc {
                continue;
            }
            // Anyone can comment on a public issue.
            let is_trusted = issue.is_private
                || comment.author == issue.author
                || own.map(|own| own.can_write(author)).transpose()? == Some(true);
            comments.push(IssueComment { author: &author.login, body: &comment.body, is_trusted });
        }
        Ok(comments)
    }

    /// The number of the issue that `reference` names, if it is one of this repository's.
    fn own_number(&self, reference: &Reference) -> Option<u64> {
        let Reference::Issue { host, path, number } = reference else { return None };
        let host = host.as_ref().unwrap_or(&self.address.host).clone();
        let path = path.as_ref().unwrap_or(&self.address.path).clone();
        self.address.is(&Address { host, path }).then_some(*number)
    }

    /// Adds the issues with these `numbers` to `ticket`, which is that of `first`.
    fn add_linked(
        &mut self,
        ticket: &mut FetchedTicket,
        first: &Issue,
        numbers: &[u64],
    ) -> Result<()> {
        let (taken, others) = numbers.split_at(numbers.len().min(MAX_LINKED_ISSUES));
        for &number in taken {
            let name = format!("issue {number}");
            console::progress(format_args!("intake: fetching {name}, which the ticket names"));
            match self.holder.issue(number) {
                // Anyone can write a number into a public issue.
                Ok(issue) if issue.is_private && !first.is_private => {
                    ticket.leave_out(&name, "it is not public, and this issue is")
                }
                Ok(issue) => {
                    let (mut linked, named) = self.read(&issue)?;
                    for far in named.iter().filter(|it| **it != first.number && !taken.contains(it))
                    {
                        linked.leave_out(
                            &format!("issue {far}"),
                            "only the ticket's own links are followed",
                        );
                    }
                    ticket.linked.push((number, linked));
                }
                Err(cause) if Exit::of(&cause) == Exit::Usage => ticket
                    .leave_out(&name, "it is a pull request, or no issue that the login can see"),
                Err(cause) => return Err(cause).context(format!("its linked {name}")),
            }
        }
        let limit = format!("only {} are taken", text::count(MAX_LINKED_ISSUES, "linked issue"));
        others.iter().for_each(|number| ticket.leave_out(&format!("issue {number}"), &limit));
        Ok(())
    }
}
