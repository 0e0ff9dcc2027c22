//! Fetches a reference from the service that it belongs to.

use anyhow::{Context, Result};

use super::{FetchedTicket, Reference, command, confluence, figma, issue, jira};
use crate::forge::Address;
use crate::intake::Destination;
use crate::support::error;

/// `room` is the number of bytes that an issue's pictures may take.
pub fn fetch(
    reference: &Reference,
    destination: &Destination,
    room: usize,
) -> Result<FetchedTicket> {
    let settings = destination.settings;
    let has_only_a_command = settings.jira.url.is_none() && !settings.intake.command.is_empty();
    let ticket = match reference {
        Reference::Issue { host, path, number } => {
            let address = repository(host.as_deref(), path.as_deref(), destination.address)?;
            let ticket = issue::fetch(&address, *number, destination, room);
            // What is open to all on a company's own server is not open to the world.
            let is_exposed = ["github.com", "gitlab.com"].contains(&&*address.host)
                || destination.address.is_some_and(|own| own.host == address.host);
            ticket.map(|mut ticket| {
                ticket.is_private |= !is_exposed;
                ticket
            })
        }
        Reference::Jira { key, link: None } if has_only_a_command => command::fetch(key, settings),
        Reference::Jira { key, link } => jira::fetch(key, link.as_deref(), settings),
        Reference::Confluence { page, link } => confluence::fetch(page, link, settings),
        Reference::Figma { file, node } => figma::fetch(file, node.as_deref(), settings),
        Reference::Other(typed) => command::fetch(typed, settings),
    };
    ticket.with_context(|| format!("cannot fetch {}", reference.name(destination.address)))
}

fn repository(host: Option<&str>, path: Option<&str>, home: Option<&Address>) -> Result<Address> {
    let host = host.or(home.map(|home| &*home.host)).unwrap_or("github.com");
    let path = path.or(home.map(|home| &*home.path)).ok_or_else(|| {
        error::usage(
            "this repository is on no forge, so a number names no issue",
            "Give the issue's URL.",
        )
    })?;
    Ok(Address { host: host.to_owned(), path: path.to_owned() })
}
