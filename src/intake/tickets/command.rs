//! Any other tracker: a program of the user's prints the ticket as Markdown.

use std::time::Duration;

use anyhow::Result;
use xshell::{Shell, cmd};

use super::{FetchedTicket, inline_html};
use crate::config::{self, Settings};
use crate::intake::document::encoding;
use crate::intake::limits::MAX_FILE_BYTES;
use crate::review::visible;
use crate::secret;
use crate::support::error;
use crate::support::paths::Portable;
use crate::support::process::Process;

const TIMEOUT: Duration = Duration::from_secs(120);

pub fn fetch(typed: &str, settings: &Settings) -> Result<FetchedTicket> {
    let configured = &settings.intake.command;
    let argv = match skill(typed)? {
        Some(argv) => argv,
        None if !configured.is_empty() => [configured.clone(), vec![typed.to_owned()]].concat(),
        None => {
            return Err(error::usage(
                "it is no GitHub or GitLab issue, Jira key, or full link to a Confluence page or a \
                 Figma design",
                "Copy the link from your browser's address bar. For another tracker, set \
                 `intake.command`: see docs/intake.md.",
            ));
        }
    };
    // Not in the repository, whose files could stand in for the user's program.
    let sh = Shell::new()?;
    let program = &argv[0];
    let arguments = &argv[1..];
    sh.change_dir(sh.create_dir(config::home()?)?);
    let output = Process::new(cmd!(sh, "{program} {arguments...}")).deadline(TIMEOUT).output()?;
    if output.stdout.len() > MAX_FILE_BYTES {
        return Err(error::too_large("the ticket", MAX_FILE_BYTES));
    }
    let decoded = encoding::decode(&output.stdout);
    let page = visible(&inline_html::as_text(&decoded.text)?);
    if !output.succeeded() || page.is_empty() {
        let fault = if output.succeeded() { "printed nothing" } else { "failed" };
        return Err(error::outside(
            format!("`{program}` {fault}: {}", secret::redact(&output.stderr, &secret::of_host())),
            "Make it print the ticket as Markdown, and exit with code 0.",
        ));
    }
    let titled = page.strip_prefix("# ").map(|rest| rest.split_once('\n').unwrap_or((rest, "")));
    let (title, body) = titled.unwrap_or((typed, &page));
    let mut ticket = FetchedTicket::new(title, "");
    ticket.add("Description", body)?;
    ticket.warning = decoded.warning;
    Ok(ticket)
}

/// `NAME:ID` runs the `fetch` program of the user's skill NAME.
fn skill(typed: &str) -> Result<Option<Vec<String>>> {
    let Some((name, id)) = typed.split_once(':') else { return Ok(None) };
    let is_name = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    let program = config::home()?.slash("skills").slash(name).slash("fetch");
    let is_skill = is_name && !id.starts_with('-') && program.is_file();
    Ok(is_skill.then(|| vec![program.into_string(), id.to_owned()]))
}
