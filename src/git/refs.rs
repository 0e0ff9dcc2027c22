//! asdlc's own refs in this repository, which keep work that is on no branch.

use anyhow::Result;

use super::{Commit, Message, Oid, Repo};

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

    /// The commit `id`. `None` if it is missing or is no commit, since a ref may name any object.
    pub fn stored_commit(&self, id: &Oid) -> Result<Option<StoredCommit>> {
        let objects = self.read_all([id.to_string(), format!("{id}^{{commit}}")])?;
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
