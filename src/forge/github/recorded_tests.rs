//! Reads payloads that other people recorded from GitHub itself. They are not part of this project.

use serde_json::{Value, json};

use super::shapes::{RestComment, RestPull, ReviewThread};
use crate::review::{Suggestion, Thread, apply_suggestions};

const VARIABLE: &str = "XTASK_GITHUB_PAYLOADS";

pub fn payload(name: &str) -> Value {
    let folder = std::env::var(VARIABLE).unwrap_or_else(|_| panic!("{VARIABLE} is not set"));
    serde_json::from_slice(&std::fs::read(format!("{folder}/{name}")).unwrap()).unwrap()
}

/// The recordings come from other queries than ours, so what they did not ask for is filled in.
fn filled(recorded: &Value, mut filling: Value) -> Value {
    filling.as_object_mut().unwrap().extend(recorded.as_object().unwrap().clone());
    filling
}

fn thread(recorded: &Value) -> Thread {
    let filling = json!({ "id": "T", "isResolved": false, "path": "file", "diffSide": "RIGHT" });
    let mut thread = filled(recorded, filling);
    for comment in thread["comments"]["nodes"].as_array_mut().unwrap() {
        let id = comment["databaseId"].as_u64().unwrap_or(1).to_string();
        let filling = json!({
            "fullDatabaseId": id, "url": "", "createdAt": "", "isMinimized": false, "viewerDidAuthor": false,
        });
        *comment = filled(comment, filling);
        comment["author"]["__typename"] = "User".into();
    }
    if thread["resolvedBy"].is_object() {
        thread["resolvedBy"]["__typename"] = "User".into();
    }
    let ReviewThread { head, comments } = serde_json::from_value(thread).unwrap();
    head.with(comments.nodes, &"0".repeat(40).parse().unwrap()).unwrap()
}

fn threads(name: &str) -> Vec<Thread> {
    let nodes = &payload(name)["data"]["repository"]["pullRequest"]["reviewThreads"]["nodes"];
    nodes.as_array().unwrap().iter().map(thread).collect()
}

/// A REST review comment, as the thread that GraphQL would show for it.
fn thread_of_rest(it: &Value) -> Thread {
    let comment = json!({
        "databaseId": it["id"], "body": it["body"], "diffHunk": it["diff_hunk"], "author": it["user"],
        "originalCommit": { "oid": it["original_commit_id"] },
    });
    thread(&json!({
        "path": it["path"], "diffSide": it["side"], "line": it["line"], "startLine": it["start_line"],
        "originalLine": it["original_line"], "originalStartLine": it["original_start_line"],
        "comments": { "nodes": [comment] },
    }))
}

/// The lines of the file that a thread's hunk shows, at their places, among made-up ones.
fn file_of(thread: &Thread) -> Vec<String> {
    let (header, hunk) = thread.diff_hunk.split_once('\n').unwrap();
    let start: usize = header.split(['+', ',', ' ']).nth(4).unwrap().parse().unwrap();
    let shown = hunk.lines().filter(|line| !line.starts_with('-')).map(|line| line[1..].to_owned());
    (1..start).map(|at| format!("line {at}")).chain(shown).chain(["the end".into()]).collect()
}

/// Enough for the recordings, whose fences are all plain.
fn suggested_lines(body: &str) -> Vec<String> {
    let block = body.lines().skip_while(|line| *line != "```suggestion").skip(1);
    block.take_while(|line| *line != "```").map(String::from).collect()
}

#[test]
#[ignore = "needs XTASK_GITHUB_PAYLOADS"]
fn recorded_threads_parse() {
    let full = threads("graphql.review-threads.full.json");
    assert_eq!((full.len(), full[0].comments[0].id), (2, 2_485_035_707));
    assert_eq!(full[0].anchors[0].lines, 7..=7);

    let mixed = threads("graphql.review-threads.resolved.json");
    let states =
        mixed.iter().map(|it| (it.is_resolved, it.resolved_by.is_some(), it.comments.len()));
    let expected = [(false, false, 2), (false, false, 1), (true, true, 2), (true, true, 1)];
    assert_eq!(Vec::from_iter(states), expected);

    let replies = payload("rest.review-comments.reply.json");
    let lines = |it| thread_of_rest(it).anchors.pop().map(|anchor| anchor.lines);
    let expected = [None, Some(2..=2), Some(2..=3), Some(2..=3)];
    assert_eq!(Vec::from_iter(replies.as_array().unwrap().iter().map(lines)), expected);
}

#[test]
#[ignore = "needs XTASK_GITHUB_PAYLOADS"]
fn recorded_pull_requests_and_comments_parse() {
    let pull = payload("rest.pr27.pull.json");
    assert_eq!(serde_json::from_value::<RestPull>(pull).unwrap().opened().number, 27);
    for name in ["event.pull_request.closed.json", "feed.pull_request.closed.merged.json"] {
        serde_json::from_value::<RestPull>(payload(name)["pull_request"].take()).unwrap();
    }
    let comment = |name| {
        let recorded = payload(&format!("event.{name}.json"))["comment"].take();
        serde_json::from_value::<RestComment>(recorded).unwrap().posted()
    };
    assert!(comment("issue_comment.edited.on-pr-by-bot").is_by_bot());
    for name in [
        "issue_comment.created",
        "issue_comment.created.on-pr",
        "pull_request_review_comment.created",
    ] {
        assert!(!comment(name).is_by_bot() && !comment(name).words().is_empty());
    }
}

#[test]
#[ignore = "needs XTASK_GITHUB_PAYLOADS"]
fn recorded_suggestions_apply() {
    let by_people = payload("rest.review-comments.human-suggestions.json");
    let by_a_bot = payload("rest.pr27.review-comments.multiline-suggestions.json");
    let recorded = by_people.as_array().unwrap().iter().chain(by_a_bot.as_array().unwrap());
    let mut placed = Vec::new();
    let mut sizes = Vec::new();
    for thread in recorded.map(thread_of_rest) {
        let body = &thread.comments[0].body;
        let lines = &thread.anchors[0].lines;
        let mut file = file_of(&thread);
        let saw = file.join("\n") + "\n";
        let now = format!("moved down\n{saw}");
        let suggestion = Suggestion::within(body).unwrap().place(&saw, lines, &now).unwrap();
        let old = file.splice(lines.start() - 1..*lines.end(), suggested_lines(body)).count();
        assert_eq!(
            apply_suggestions(&now, vec![&suggestion]),
            format!("moved down\n{}\n", file.join("\n"))
        );
        placed.push(suggestion);
        sizes.push((old, suggested_lines(body).len()));
    }
    assert_eq!(sizes, [(1, 0), (1, 1), (1, 1), (10, 7), (12, 10), (4, 3)]);
    assert!(placed[3].clashes_with(&placed[4]));

    let body = &threads("graphql.review-threads.bot-suggestion.json")[0].comments[0].body;
    let placed = Suggestion::within(body).unwrap().place("old\n", &(1..=1), "old\n").unwrap();
    assert_eq!(apply_suggestions("old\n", vec![&placed]), suggested_lines(body).concat() + "\n");
}
