//! asdlc's own refs, which keep work that is on no branch, here and at `origin`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::{Commit, Message, Oid, Origin, Repo};

/// Kept work is a small addition to what `origin` has, and a run's end waits for it.
const PUSH_TIMEOUT: Duration = Duration::from_secs(120);

/// A commit as git stores it.
pub struct StoredCommit {
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub message: Message,
}

impl Repo {
    /// The refs below `folder`, by the rest of their names.
    pub fn refs_in(&self, folder: &str) -> Result<Vec<(String, Oid)>> {
        let folder = format!("{folder}/");
        let listing =
            self.git(["for-each-ref", "--format=%(objectname) %(refname)", &folder])?.line()?;
        let entries = listing.lines().filter_map(|line| line.split_once(&format!(" {folder}")));
        entries.map(|(id, name)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    pub fn set_ref(&self, name: &str, target: &Oid) -> Result<()> {
        self.git(["update-ref", name, target.as_str()])?.bytes().map(drop)
    }

    pub fn delete_ref(&self, name: &str) -> Result<()> {
        self.git(["update-ref", "-d", name])?.bytes().map(drop)
    }

    /// A commit for one of these refs. It never reaches a branch, so nobody is asked to sign it.
    pub fn draft_commit(&self, tree: &Oid, parents: &[&Oid], message: &Message) -> Result<Commit> {
        let mut args = vec!["-c", "user.name=asdlc", "-c", "user.email=asdlc@localhost"];
        args.extend(["commit-tree", tree.as_str()]);
        args.extend(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        let id = self.git(args)?.stdin(message.to_string().as_bytes()).line()?;
        Ok(Commit { id: id.parse()?, tree: tree.clone() })
    }

    /// `None` if `id` is missing or is no commit. A ref may name any object.
    pub fn stored_commit(&self, id: &Oid) -> Result<Option<StoredCommit>> {
        let [object, as_commit] = [id.to_string(), format!("{id}^{{commit}}")];
        let objects = self.read_all([object, as_commit])?;
        let Some(object) = objects[0].as_ref().filter(|_| objects[0] == objects[1]) else {
            return Ok(None);
        };
        let text = String::from_utf8_lossy(object);
        let (headers, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let ids =
            |header| headers.lines().filter_map(move |it| it.strip_prefix(header)?.parse().ok());
        Ok(ids("tree ").next().map(|tree| StoredCommit {
            tree,
            parents: ids("parent ").collect(),
            message: Message::parse(message),
        }))
    }
}

impl Origin {
    /// Fetches what these refs name, through git's strict checks. No ref moves here.
    pub fn fetch_refs(&self, repo: &Repo, refs: &BTreeMap<String, Oid>) -> Result<()> {
        let mut args = vec!["-c", "fetch.fsckObjects=true", "fetch", "--quiet", "--refmap="];
        args.extend(["--no-tags", "--no-prune", "--no-recurse-submodules"]);
        args.extend(["--no-write-fetch-head", "--no-auto-maintenance", "--", self.push_target()]);
        args.extend(refs.keys().map(String::as_str));
        self.git_in(repo, &args)?.bytes().map(drop)
    }

    /// Sets each of these refs at `origin`, or deletes it if it has no target.
    pub fn push_refs(&self, repo: &Repo, targets: &[(&str, Option<&Oid>)]) -> Result<()> {
        for commit in targets.iter().filter_map(|(_, target)| *target) {
            self.push_lfs_objects(repo, commit)?;
        }
        let refspec = |(name, target): &(&str, Option<&Oid>)| match target {
            Some(id) => format!("+{id}:{name}"),
            None => format!(":{name}"),
        };
        let refspecs: Vec<String> = targets.iter().map(refspec).collect();
        let mut args = vec!["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules"];
        args.extend(["--", self.name()]);
        args.extend(refspecs.iter().map(String::as_str));
        self.git_in(repo, &args)?.deadline(PUSH_TIMEOUT).bytes().map(drop)
    }

    fn push_target(&self) -> &str {
        self.fork().unwrap_or(self.name())
    }
}
