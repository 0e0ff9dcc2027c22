//! Git objects as readable text, from which git rebuilds them with the same ids.
//!
//! The ids matter, since markers in comments and the names of refs point at commits.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write as _,
    io::{Seek, Write as _},
};

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::git;

/// The object id of each ref, by the ref's full name.
pub type Refs = BTreeMap<String, String>;

/// For each path, its mode and its blob's id, or [`DELETED`].
type Changes = BTreeMap<String, String>;

const DELETED: &str = "deleted";
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
/// The ref that `git fast-import` builds on. It is removed afterwards.
const IMPORT_REF: &str = "refs/import";

/// The objects of all the steps of one release. Most steps share most of them.
#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// Parents come before their children.
    commits: Vec<Commit>,
    /// The files of each tree that a ref names directly.
    trees: BTreeMap<String, Changes>,
    blobs: BTreeMap<String, String>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Commit {
    id: String,
    parents: Vec<String>,
    author: String,
    committer: String,
    message: String,
    /// The difference from the first parent.
    changes: Changes,
}

impl History {
    /// Takes in all that the refs of `repository` lead to, and gives those refs.
    pub fn save(&mut self, repository: &Utf8Path) -> Result<Refs> {
        let refs = read_refs(repository)?;
        for id in refs.values() {
            match git::run(repository, &["cat-file", "-t", id])?.as_str() {
                "commit" => self.save_commit(repository, id)?,
                "tree" => {
                    let files = self.save_changes(repository, EMPTY_TREE, id)?;
                    self.trees.insert(id.clone(), files);
                }
                kind => bail!("a ref names the {kind} {id}, which a recording cannot hold"),
            }
        }
        Ok(refs)
    }

    fn save_commit(&mut self, repository: &Utf8Path, id: &str) -> Result<()> {
        if self.commits.iter().any(|commit| commit.id == id) {
            return Ok(());
        }
        let object = read_object(repository, "commit", id)?;
        let (headers, message) = object.split_once("\n\n").context("a commit has no message")?;
        let values = |name| headers.lines().filter_map(move |line| line.strip_prefix(name));
        let parents: Vec<String> = values("parent ").map(String::from).collect();
        for parent in &parents {
            self.save_commit(repository, parent)?;
        }
        let start = parents.first().map_or(EMPTY_TREE, String::as_str);
        let changes = self.save_changes(repository, start, id)?;
        self.commits.push(Commit {
            id: id.to_owned(),
            parents,
            author: values("author ").collect(),
            committer: values("committer ").collect(),
            message: message.to_owned(),
            changes,
        });
        Ok(())
    }

    fn save_changes(&mut self, repository: &Utf8Path, from: &str, to: &str) -> Result<Changes> {
        let mut changes = Changes::new();
        for line in git::run(repository, &["diff-tree", "-r", from, to])?.lines() {
            let fields: Vec<&str> = line.splitn(6, [' ', '\t']).collect();
            let [_old_mode, mode, _old_blob, blob, status, path] = fields[..] else {
                bail!("git diff-tree printed `{line}`");
            };
            if status == "D" {
                changes.insert(path.to_owned(), DELETED.to_owned());
            } else {
                self.blobs.insert(blob.to_owned(), read_object(repository, "blob", blob)?);
                changes.insert(path.to_owned(), format!("{mode} {blob}"));
            }
        }
        Ok(changes)
    }

    /// Leaves `repository` with exactly these refs. It gets no object that they do not lead to,
    /// so a run still has to fetch what the recorded checkout had not fetched.
    pub fn restore(&self, repository: &Utf8Path, refs: &Refs) -> Result<()> {
        git_with_input(repository, &["fast-import", "--quiet"], &self.import_stream(refs)?)?;
        let mut updates = String::new();
        for name in read_refs(repository)?.keys().filter(|name| !refs.contains_key(*name)) {
            writeln!(updates, "delete {name}")?;
        }
        for (name, id) in refs {
            writeln!(updates, "update {name} {id}")?;
        }
        // Git refuses a ref to an object that it lacks, so this also checks every id.
        git_with_input(repository, &["update-ref", "--stdin"], &updates)
            .context("the recorded text does not give the recorded object ids")
    }

    /// The input of `git fast-import` that makes the objects behind `refs`.
    fn import_stream(&self, refs: &Refs) -> Result<String> {
        let mut wanted: BTreeSet<&String> = refs.values().collect();
        for commit in self.commits.iter().rev() {
            if wanted.contains(&commit.id) {
                wanted.extend(&commit.parents);
            }
        }

        let mut stream = String::new();
        let mut marks = BTreeMap::new();
        for commit in self.commits.iter().filter(|commit| wanted.contains(&commit.id)) {
            let mark = marks.len() + 1;
            marks.insert(&commit.id, mark);
            writeln!(stream, "reset {IMPORT_REF}\ncommit {IMPORT_REF}\nmark :{mark}")?;
            writeln!(stream, "author {}\ncommitter {}", commit.author, commit.committer)?;
            stream += &data(&commit.message);
            for (position, parent) in commit.parents.iter().enumerate() {
                let command = if position == 0 { "from" } else { "merge" };
                let mark = marks.get(parent).with_context(|| format!("no commit {parent}"))?;
                writeln!(stream, "{command} :{mark}")?;
            }
            stream += &self.file_commands(&commit.changes)?;
        }
        // fast-import makes a tree only as part of a commit.
        for (_, files) in self.trees.iter().filter(|(id, _)| wanted.contains(id)) {
            writeln!(stream, "reset {IMPORT_REF}\ncommit {IMPORT_REF}\ncommitter <> 0 +0000")?;
            stream += &data("");
            stream += &self.file_commands(files)?;
        }
        Ok(stream)
    }

    fn file_commands(&self, changes: &Changes) -> Result<String> {
        let mut commands = String::new();
        for (path, change) in changes {
            if change == DELETED {
                writeln!(commands, "D {path}")?;
                continue;
            }
            let (mode, blob) = change.split_once(' ').context("a file has no mode")?;
            writeln!(commands, "M {mode} inline {path}")?;
            commands += &data(self.blobs.get(blob).with_context(|| format!("no blob {blob}"))?);
        }
        Ok(commands)
    }
}

/// Text as fast-import's `data` command takes it.
fn data(text: &str) -> String {
    format!("data {}\n{text}\n", text.len())
}

/// Every ref but the symbolic ones, such as `origin/HEAD`.
fn read_refs(repository: &Utf8Path) -> Result<Refs> {
    let format = "--format=%(if)%(symref)%(then)%(else)%(refname) %(objectname)%(end)";
    let listing = git::run(repository, &["for-each-ref", format])?;
    let pairs = listing.lines().filter_map(|line| line.split_once(' '));
    Ok(pairs.map(|(name, id)| (name.to_owned(), id.to_owned())).collect())
}

/// An object's exact text, last line end included.
fn read_object(repository: &Utf8Path, kind: &str, id: &str) -> Result<String> {
    let output = git::command(repository).args(["cat-file", kind, id]).output()?;
    ensure!(output.status.success(), "{repository} has no {kind} {id}");
    String::from_utf8(output.stdout).with_context(|| format!("the {kind} {id} is not text"))
}

fn git_with_input(repository: &Utf8Path, args: &[&str], input: &str) -> Result<()> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    git::read(git::command(repository).args(args).stdin(file)).map(drop)
}
