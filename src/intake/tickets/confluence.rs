//! Confluence pages, in the HTML that it exports, where macros are already expanded.

use anyhow::Result;
use serde::Deserialize;

use super::Ticket;
use super::reference::Page;
use crate::config::Settings;
use crate::intake::document::html_markdown;
use crate::service::{Client, origin};
use crate::support::error;

#[derive(Deserialize)]
struct Content {
    id: String,
    title: String,
    body: Body,
}

#[derive(Deserialize)]
struct Body {
    export_view: View,
}

#[derive(Deserialize)]
struct View {
    value: String,
}

#[derive(Deserialize)]
struct Search {
    results: Vec<Content>,
}

pub fn fetch(page: &Page, link: &str, settings: &Settings) -> Result<Ticket> {
    // On Cloud, one site and one token serve both products.
    let shares_jiras_site = settings.confluence.url.is_none()
        && settings.jira.url.as_deref().is_some_and(|jira| origin(jira) == origin(link));
    let (section, service) = if shares_jiras_site {
        ("jira", &settings.jira)
    } else {
        ("confluence", &settings.confluence)
    };
    let client = Client::new(section, service, Some(link))?;
    let is_under_wiki = link.split('/').nth(3) == Some("wiki");
    let root = if is_under_wiki && !client.base.ends_with("/wiki") { "/wiki" } else { "" };
    let is_cloud = is_under_wiki && service.user.is_some();

    let expand = "expand=body.export_view";
    let content: Content = match page {
        Page::Id(id) if is_cloud => {
            client.json(&format!("{root}/api/v2/pages/{id}?body-format=export_view"))?
        }
        Page::Id(id) => client.json(&format!("{root}/rest/api/content/{id}?{expand}"))?,
        Page::Titled { space, title } => {
            let query = format!(
                "spaceKey={}&title={}",
                space.replace('&', "%26"),
                title.replace('&', "%26")
            );
            let found: Search =
                client.json(&format!("{root}/rest/api/content?{query}&{expand}"))?;
            found.results.into_iter().next().ok_or_else(|| {
                error::usage("no page has that title", "Use the link that has the page's id in it.")
            })?
        }
    };
    let url = format!("{}{root}/pages/viewpage.action?pageId={}", client.base, content.id);
    let mut ticket = Ticket::new(&content.title, url);
    ticket.add_literal("Page", html_markdown(&content.body.export_view.value)?);
    Ok(ticket)
}
