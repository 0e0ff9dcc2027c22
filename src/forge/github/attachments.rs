//! The addresses under which GitHub serves what people attach to issues.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::host::is_cloud;
use super::repository::Repository;
use super::shapes::{Page, page};
use crate::forge::{Attachment, Issue};
use crate::support::url::Url;

/// Where github.com kept attachments before they had access rules.
const OPEN_HOST: &str = "user-images.githubusercontent.com";
/// Where github.com serves an attachment to whoever has a signed address.
const SIGNED_HOST: &str = "private-user-images.githubusercontent.com";

#[derive(Deserialize)]
struct RenderedIssue {
    #[serde(rename = "bodyHTML")]
    html: String,
    comments: Page<RenderedComment>,
}

#[derive(Deserialize)]
struct RenderedComment {
    #[serde(rename = "bodyHTML")]
    html: String,
}

/// See [`crate::forge::Forge::attachments`].
///
/// A public issue's are fetched as anyone could fetch them. With the token, its text could name
/// the attachment of a private repository, and have that committed.
pub fn of(
    repository: &Repository,
    issue: &Issue,
    sources: &[&str],
) -> Result<Vec<Option<Attachment>>> {
    let host = &repository.api.host;
    let urls: Vec<Option<String>> = sources.iter().map(|it| attachment_url(host, it)).collect();
    let is_guarded = |url: &str| issue.is_private && url.starts_with(&format!("https://{host}/"));
    let mut html = String::new();
    let mut token = None;
    if urls.iter().flatten().any(|url| is_guarded(url)) {
        html = rendered(repository, issue.number)?;
        token = repository.api.token()?.map(|token| token.current()).transpose()?;
    }
    let attachment = |url: String| match signed_url(host, &html, &url) {
        // An App's token and a fine-grained one open no attachment, but get this address.
        Some(url) => Attachment { url, token: None },
        None => Attachment { token: token.clone().filter(|_| is_guarded(&url)), url },
    };
    Ok(urls.into_iter().map(|url| url.map(attachment)).collect())
}

/// `source` without its query, if it is the address of an attachment on `host`.
fn attachment_url(host: &str, source: &str) -> Option<String> {
    static ON_OWN_HOST: LazyLock<Regex> = LazyLock::new(|| {
        let name = "[A-Za-z0-9][A-Za-z0-9_.-]*";
        let folders = format!(
            "user-attachments/assets|{name}/{name}/assets/[0-9]+|storage/user/[0-9]+/files"
        );
        Regex::new(&format!("^/(?:{folders})/[0-9a-f-]{{36}}$")).unwrap()
    });
    static ON_OPEN_HOST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^/[0-9]+/[0-9a-f-]+\.[A-Za-z]+$").unwrap());
    let url = Url::parse(source).filter(|url| url.is_https() && !url.has_login)?;
    let is_attachment = match url.host_and_port() {
        own if own == host => ON_OWN_HOST.is_match(url.path()),
        other => other == OPEN_HOST && is_cloud(host) && ON_OPEN_HOST.is_match(url.path()),
    };
    is_attachment.then(|| url.origin() + url.path())
}

/// The address in `html` under which GitHub shows the attachment at `url` for a few minutes.
fn signed_url(host: &str, html: &str, url: &str) -> Option<String> {
    let id = url.rsplit('/').next()?;
    let is_it = |address: &&str| {
        let Some(url) = Url::parse(address).filter(|url| url.is_https() && !url.has_login) else {
            return false;
        };
        let shown_on = url.host_and_port();
        let is_githubs =
            (shown_on == SIGNED_HOST && is_cloud(host)) || shown_on.ends_with(&format!(".{host}"));
        is_githubs && url.path().contains(id)
    };
    let mut images = html.split(" src=\"").skip(1).filter_map(|rest| rest.split('"').next());
    images.find(is_it).map(|address| address.replace("&amp;", "&"))
}

/// The issue and its comments, as GitHub shows them to the token's owner.
fn rendered(repository: &Repository, number: u64) -> Result<String> {
    let comments = page("comments", "$after", "bodyHTML");
    let fields = format!("issue(number: $number) {{ bodyHTML {comments} }}");
    let from = |after: Option<&str>| -> Result<RenderedIssue> {
        let variables = json!({ "number": number, "after": after });
        let reply = repository.query("$number: Int!, $after: String", &fields, variables)?;
        reply.read("read the issue's pictures", "/data/repository/issue")
    };
    let RenderedIssue { mut html, comments } = from(None)?;
    let comments = comments.whole(|after| Ok(from(Some(after))?.comments))?;
    html.extend(comments.into_iter().map(|comment| comment.html));
    Ok(html)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const ID: &str = "0a1b2c3d-0000-4000-8000-00000000abcd";

    #[test]
    fn each_form_of_an_attachment_counts_on_its_own_host() {
        for (host, url) in [
            ("github.com", format!("https://github.com/user-attachments/assets/{ID}")),
            ("github.com", format!("https://github.com/acme/pay.js/assets/12/{ID}")),
            ("github.com", format!("https://{OPEN_HOST}/12/34-{ID}.png")),
            ("git.test:8443", format!("https://git.test:8443/storage/user/5/files/{ID}")),
        ] {
            assert_eq!(attachment_url(host, &format!("{url}?a=b#c")), Some(url.clone()));
            assert_eq!(attachment_url("other.test", &url), None, "{url}");
            assert_eq!(attachment_url(host, &url.replace("https", "http")), None, "{url}");
        }
    }

    #[test]
    fn a_signed_address_counts_only_on_githubs_hosts() {
        let html = format!(
            r#"<img src="https://other.test/{ID}"><img src="https://{SIGNED_HOST}/1/2-{ID}.png?a&amp;b">"#
        );
        let url = format!("https://github.com/user-attachments/assets/{ID}");
        let signed = format!("https://{SIGNED_HOST}/1/2-{ID}.png?a&b");
        assert_eq!(signed_url("github.com", &html, &url), Some(signed));
        assert_eq!(signed_url("git.test", &html, &url), None);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_source_can_steer_a_request(
            host in r"(github\.com|@|\.other\.test|:8|\\){1,3}",
            path in r"(/\.\.|/%2e%2e|/a|\?|#){0,2}(/user-attachments/assets|/assets/1)",
        ) {
            if let Some(url) = attachment_url("github.com", &format!("https://{host}{path}/{ID}")) {
                prop_assert!(url.starts_with("https://github.com/") && url.ends_with(ID));
                prop_assert!(!url.contains("..") && !url.contains(['%', '?', '#']));
            }
        }
    }
}
