//! An issue on a forge, with its comments.

use anyhow::Result;

use super::ticket::{FetchedTicket, IssueComment};
use crate::forge::{self, Address};
use crate::intake::Destination;
use crate::review::Marker;
use crate::support::error;

pub fn fetch(address: &Address, number: u64, destination: &Destination) -> Result<FetchedTicket> {
    let holder = forge::at(address)?.ok_or_else(|| {
        error::usage(
            format!("{} is not known as GitHub or GitLab", address.host),
            "For GitHub Enterprise, set GH_HOST. For GitLab, set `gitlab.url`.",
        )
    })?;
    let issue = holder.issue(number)?;
    let mut ticket = FetchedTicket::new(&issue.title, issue.url);
    ticket.is_private = issue.is_private;
    ticket.add("Description", &issue.body)?;

    // A login means the same person only on the same host.
    let is_same_host = destination.address.is_some_and(|own| own.host == address.host);
    let own = destination.forge.filter(|_| is_same_host);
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
    ticket.add_comments(&comments)?;
    Ok(ticket)
}
