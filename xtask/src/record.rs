//! `cargo xtask record`: turns a real pull request into a fixture for the stand-in GitHub.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fmt::Write,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const AUTHOR: &str = "author { __typename login }";
const TOKEN_OWNER: &str = "asdlc-bot";

/// The fixture, as TOML. `gh` makes the command that has the login.
pub fn record(gh: impl Fn() -> Command, url: &str) -> Result<String> {
    let parts: Vec<&str> = url.trim_start_matches("https://").split(['/', '#', '?']).collect();
    let [host, owner, name, "pull", number, ..] = parts[..] else {
        anyhow::bail!(
            "`{url}` is not the address of a pull request, such as https://github.com/OWNER/NAME/pull/34"
        );
    };
    let number: u64 = number.parse().context("the pull request has no number")?;
    let api = Api { gh: &gh, host };
    let fields = format!("id title body headRefName isDraft {AUTHOR}");
    let query = format!(
        "{{ repository(owner: {owner:?}, name: {name:?}) {{ pullRequest(number: {number}) {{ {fields} }} }} }}"
    );
    let pull = api.query(&query)?["repository"]["pullRequest"].take();
    let said = format!("body {AUTHOR}");
    let comments = api.all(&pull, "PullRequest", "comments", &said)?;
    let reviews = api.all(&pull, "PullRequest", "reviews", &format!("state {said}"))?;
    let place = "id path originalLine originalStartLine resolvedBy { __typename login }";
    let mut threads = Vec::new();
    for thread in api.all(&pull, "PullRequest", "reviewThreads", place)? {
        let fields = format!("diffHunk {said}");
        let comments = api.all(&thread, "PullRequestReviewThread", "comments", &fields)?;
        threads.extend((!comments.is_empty()).then_some((thread, comments)));
    }

    let mut names = Names::default();
    let in_threads = threads.iter().flat_map(|(_, comments)| comments);
    let authors = [&pull].into_iter().chain(&comments).chain(&reviews).chain(in_threads);
    let resolvers = threads.iter().map(|(thread, _)| &thread["resolvedBy"]);
    let mut accounts = BTreeMap::from([(TOKEN_OWNER.to_owned(), "write")]);
    for actor in authors.map(|it| &it["author"]).chain(resolvers).filter(|it| !it.is_null()) {
        let alias = names.of_actor(actor);
        if let Entry::Vacant(new) = accounts.entry(alias.clone()) {
            let route =
                format!("repos/{owner}/{name}/collaborators/{}/permission", text(&actor["login"]));
            // Only a writer may ask, so an outsider's recording takes everyone for a writer.
            let held = api.call(&[&route]).map(|it| it["permission"].clone());
            let may_only_read =
                alias.ends_with("[bot]") || held.is_ok_and(|it| it == "read" || it == "none");
            new.insert(if may_only_read { "read" } else { "write" });
        }
    }
    names.0.entry(owner.to_lowercase()).or_insert("acme".into());
    names.0.entry(name.to_lowercase()).or_insert("payments".into());

    let mut toml = format!(
        "# Recorded from a real pull request by `cargo xtask record`. Logins, mentions, mail addresses and\n\
         # the repository's name are replaced. Files hold only the lines that threads show.\n\
         repository = \"acme/payments\"\ntoken_owner = \"{TOKEN_OWNER}\"\nnext_number = {}\n\n[accounts]\n",
        number + 1
    );
    accounts.iter().try_for_each(|(login, held)| writeln!(toml, "{login:?} = {held:?}"))?;
    write!(
        toml,
        "\n[[pull]]\nnumber = {number}\ndraft = {}\n{}",
        pull["isDraft"],
        names.said(&pull)
    )?;
    writeln!(toml, "title = {}", names.quoted(text(&pull["title"])))?;
    writeln!(toml, "head = {}\n\n[pull.write]", names.quoted(text(&pull["headRefName"])))?;
    for (path, lines) in files(&threads) {
        writeln!(
            toml,
            "{:?} = {}",
            names.replaced(path),
            names.quoted(&(lines.join("\n") + "\n"))
        )?;
    }
    for comment in &comments {
        write!(toml, "\n[[pull.comment]]\n{}", names.said(comment))?;
    }
    for review in reviews.iter().filter(|it| it["state"] != "PENDING" && it["state"] != "DISMISSED")
    {
        write!(toml, "\n[[pull.review]]\nstate = {}\n{}", review["state"], names.said(review))?;
    }
    for (thread, comments) in &threads {
        let path = names.quoted(text(&thread["path"]));
        write!(toml, "\n[[pull.thread]]\npath = {path}\nline = {}\n", line_of(thread))?;
        if let Some(start) =
            thread["originalStartLine"].as_u64().filter(|it| *it < line_of(thread) as u64)
        {
            writeln!(toml, "start_line = {start}")?;
        }
        if !thread["resolvedBy"].is_null() {
            // Whoever resolves a thread on the stand-in needs write access.
            let by = names.of_actor(&thread["resolvedBy"]);
            writeln!(
                toml,
                "resolved_by = {:?}",
                if accounts[&by] == "write" { &by } else { TOKEN_OWNER }
            )?;
        }
        toml += &names.said(&comments[0]);
        for reply in &comments[1..] {
            write!(toml, "\n[[pull.thread.reply]]\n{}", names.said(reply))?;
        }
    }
    Ok(toml)
}

struct Api<'a> {
    gh: &'a dyn Fn() -> Command,
    host: &'a str,
}

impl Api<'_> {
    fn call(&self, args: &[&str]) -> Result<Value> {
        let mut gh = (self.gh)();
        let output =
            gh.args(["api", "--hostname", self.host]).args(args).stdin(Stdio::null()).output();
        let output = output.context("cannot start gh: install it")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    fn query(&self, query: &str) -> Result<Value> {
        Ok(self.call(&["graphql", "-f", &format!("query={query}")])?["data"].take())
    }

    /// Every page of the connection `name` of `node`.
    fn all(&self, node: &Value, kind: &str, name: &str, fields: &str) -> Result<Vec<Value>> {
        let mut nodes = Vec::new();
        let mut after = Value::Null;
        loop {
            let paging = "pageInfo { hasNextPage endCursor }";
            let page =
                format!("{name}(first: 100, after: {after}) {{ {paging} nodes {{ {fields} }} }}");
            let query = format!("{{ node(id: {}) {{ ... on {kind} {{ {page} }} }} }}", node["id"]);
            let mut page = self.query(&query)?["node"][name].take();
            nodes.append(page["nodes"].as_array_mut().context("GitHub sent no list")?);
            if page["pageInfo"]["hasNextPage"] != true {
                return Ok(nodes);
            }
            after = page["pageInfo"]["endCursor"].take();
        }
    }
}

/// What stands for each real name, which is kept in lower case.
#[derive(Default)]
struct Names(BTreeMap<String, String>);

impl Names {
    fn alias(&mut self, login: &str) -> String {
        let fresh = format!("user-{}", self.0.len() + 1);
        self.0.entry(login.to_lowercase()).or_insert(fresh).clone()
    }

    fn of_actor(&mut self, actor: &Value) -> String {
        match actor["login"].as_str() {
            None => "ghost".into(),
            Some(login) if actor["__typename"] == "Bot" => self.alias(login) + "[bot]",
            Some(login) => self.alias(login),
        }
    }

    fn said(&mut self, comment: &Value) -> String {
        let author = self.of_actor(&comment["author"]);
        format!("author = {author:?}\nbody = {}\n", self.quoted(text(&comment["body"])))
    }

    fn quoted(&mut self, text: &str) -> String {
        toml_edit::Value::from(self.replaced(text)).to_string()
    }

    fn replaced(&mut self, text: &str) -> String {
        let is_gap = |c: char| !c.is_ascii_alphanumeric() && !"-_@.+".contains(c);
        let piece = |piece: &str| {
            let word = piece.trim_end_matches(is_gap).trim_end_matches('.');
            let new = match word.split_once('@') {
                Some(("", login)) if login.starts_with(char::is_alphanumeric) => {
                    format!("@{}", self.alias(login))
                }
                Some((_, domain)) if domain.contains('.') => "someone@example.com".to_owned(),
                _ => {
                    let known = |part: &str| {
                        self.0.get(&part.to_lowercase()).map_or(part, String::as_str).to_owned()
                    };
                    Vec::from_iter(word.split('.').map(known)).join(".")
                }
            };
            new + &piece[word.len()..]
        };
        text.split_inclusive(is_gap).map(piece).collect()
    }
}

/// Each file that has a thread, with the lines that the threads show at their places.
fn files(threads: &[(Value, Vec<Value>)]) -> BTreeMap<&str, Vec<&str>> {
    let mut files = BTreeMap::<&str, Vec<&str>>::new();
    for (thread, comments) in threads {
        let lines = files.entry(text(&thread["path"])).or_default();
        let last = line_of(thread);
        lines.resize(lines.len().max(last), "...");
        let shown =
            text(&comments[0]["diffHunk"]).lines().filter_map(|it| it.strip_prefix([' ', '+']));
        lines[..last].iter_mut().rev().zip(shown.rev()).for_each(|(line, shown)| *line = shown);
    }
    files
}

/// A thread on a whole file goes to its first line.
fn line_of(thread: &Value) -> usize {
    thread["originalLine"].as_u64().unwrap_or(1) as usize
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
