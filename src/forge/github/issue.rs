//! An issue, with all its comments.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::repository::Repository;
use super::shapes::{Actor, COMMENT, CommentNode, Page, page, published};
use crate::forge::Issue;
use crate::support::error;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    is_private: bool,
    issue: Fields,
}

#[derive(Deserialize)]
struct Fields {
    url: String,
    title: String,
    body: String,
    author: Option<Actor>,
    comments: Page<CommentNode>,
}

pub fn read(repository: &Repository, number: u64) -> Result<Issue> {
    let fields = format!(
        "isPrivate issue(number: $number) {{ url title body author {{ __typename login }} {} }}",
        page("comments", "$after", COMMENT)
    );
    let from = |after: Option<&str>| -> Result<Found> {
        let variables = json!({ "number": number, "after": after });
        let reply = repository.query("$number: Int!, $after: String", &fields, variables)?;
        if reply.has_error("NOT_FOUND") {
            return Err(error::usage(
                format!("{repository} has no issue #{number}"),
                "Check the number. For a pull request, leave --from-issue out.",
            ));
        }
        reply.read("read the issue", "/data/repository")
    };
    let Found { is_private, issue: Fields { url, title, body, author, comments } } = from(None)?;
    let comments = published(comments.whole(|after| Ok(from(Some(after))?.issue.comments))?)?;
    Ok(Issue { number, url, title, body, author: author.map(Into::into), comments, is_private })
}
