//! Makes commits, with the user's identity and signing settings, and reads them back.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::message::SEAL_TRAILER;
use super::{Message, Oid, Repo};
use crate::config::Committer;
use crate::support::error;

const NO_EMAIL: &str = "user.email=asdlc@localhost";

/// An alias runs in git's own shell, which Windows has too.
const SIGNING_ALIAS: &str = "asdlc-signed-commit-tree";
/// `git commit-tree`, signed by an ssh-agent that lasts for one commit. The key is only ever in
/// memory, so no kill can leave it in a file. An agent whose shell was killed ends by itself.
const SIGNING_SCRIPT: &str = r#"
trap "kill $SSH_AGENT_PID" EXIT
printf "%s\n" "$SIGNING_KEY" | ssh-add -q - || { echo ssh-add does not take the key >&2; exit 1; }
unset SIGNING_KEY
git -c user.signingKey="key::$(ssh-add -L)" commit-tree -S "$@"
"#;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: Oid,
    pub tree: Oid,
}

pub struct Merge {
    /// Holds conflict markers in each of `conflicts`.
    pub tree: Oid,
    pub conflicts: Vec<Utf8PathBuf>,
}

impl Repo {
    pub fn find_commit(&self, id: &Oid) -> Result<Commit> {
        let object =
            self.read_all([format!("{id}^{{commit}}")])?.pop().flatten().unwrap_or_default();
        let tree =
            object.strip_prefix(b"tree ").and_then(|rest| rest.split(|byte| *byte == b'\n').next());
        let tree =
            String::from_utf8_lossy(tree.with_context(|| format!("git has no commit {id}"))?);
        Ok(Commit { id: id.clone(), tree: tree.parse()? })
    }

    pub fn commit(
        &self,
        committer: &Committer,
        tree: &Oid,
        parents: &[&Oid],
        message: &Message,
    ) -> Result<Commit> {
        let (fallbacks, signing) = self.commit_options()?;
        let named = [("user.name", &committer.name), ("user.email", &committer.email)];
        let mut own = Vec::from_iter(
            named.iter().filter_map(|(key, value)| Some(format!("{key}={}", value.as_ref()?))),
        );
        let key = committer.signing_key.as_ref();
        if key.is_some() {
            if committer.email.is_none() && fallbacks.contains(&NO_EMAIL) {
                return Err(error::usage(
                    "`commit.signing_key` is set, and the commits would have no email address",
                    "Set `commit.email`, or the Action's `commit-email`, to a verified address of \
                     the account that has the key.",
                ));
            }
            own.push(format!("alias.{SIGNING_ALIAS}=!ssh-agent sh -c '{SIGNING_SCRIPT}' sh"));
            own.extend(["gpg.format=ssh".into(), "gpg.ssh.program=ssh-keygen".into()]);
        }
        let mut args: Vec<&str> = fallbacks;
        args.extend(own.iter().flat_map(|setting| ["-c", setting]));
        args.push(if key.is_some() { SIGNING_ALIAS } else { "commit-tree" });
        args.push(tree.as_str());
        args.extend(signing);
        args.extend(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        let mut git = self.git(args)?;
        if let Some(key) = key {
            git = git.env("SIGNING_KEY", key.expose().replace('\r', ""));
            // Nobody is there to type a passphrase.
            git = git.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
        }
        let text = message.to_string().replace('\0', "");
        let made = git.stdin(text.as_bytes()).output()?;
        let id = made.answer().ok_or_else(|| {
            let next_step = match key {
                Some(_) => {
                    "Give `commit.signing_key` the whole text of an SSH private key that has no \
                     passphrase, and check that OpenSSH's client programs are installed."
                }
                None => "Check that `git commit` works here without a prompt, signing included.",
            };
            error::outside(format!("git cannot make a commit: {}", made.stderr), next_step)
        })?;
        Ok(Commit { id: id.try_into()?, tree: tree.clone() })
    }

    /// Whether [`Repo::commit`] signs.
    pub fn signs(&self, committer: &Committer) -> Result<bool> {
        Ok(committer.signing_key.is_some() || self.commit_options()?.1.is_some())
    }

    pub fn is_signed(&self, commit: &Oid) -> Result<bool> {
        let object = self.read_all([commit])?.pop().flatten().unwrap_or_default();
        let mut headers = object.split(|byte| *byte == b'\n').take_while(|line| !line.is_empty());
        Ok(headers.any(|line| line.starts_with(b"gpgsig")))
    }

    /// Makes the commits of `tip` that `known` lack again, each with the tree that `tree_of` gives
    /// for it and its new first parent. `None` if one of them is a person's.
    pub fn remake(
        &self,
        committer: &Committer,
        (tip, known): (&Commit, &[&Oid]),
        tree_of: impl Fn(&Commit, &Oid) -> Result<Oid>,
    ) -> Result<Option<Commit>> {
        let args = ["rev-list", "--reverse", "--topo-order", "--parents", tip.id.as_str(), "--not"];
        let listing =
            self.git(args.into_iter().chain(known.iter().map(|it| it.as_str())))?.line()?;
        let mut made = std::collections::HashMap::<Oid, Commit>::new();
        for line in listing.lines() {
            let ids: Vec<Oid> = line.split(' ').map(str::parse).collect::<Result<_>>()?;
            let old = self.find_commit(&ids[0])?;
            let parents =
                Vec::from_iter(ids[1..].iter().map(|id| made.get(id).map_or(id, |it| &it.id)));
            if parents.is_empty() || !self.is_sealed(&old)? {
                return Ok(None);
            }
            let tree = tree_of(&old, parents[0])?;
            let mut message = self.message_of(&old)?;
            message.trailers.retain(|(key, _)| key != SEAL_TRAILER);
            let new = self.commit(committer, &tree, &parents, &message.sealed(&tree))?;
            made.insert(old.id, new);
        }
        Ok(made.remove(&tip.id))
    }

    fn commit_options<'a>(&self) -> Result<(Vec<&'a str>, Option<&'a str>)> {
        if let Some(known) = self.shared.commit_options.get() {
            return Ok(known.clone());
        }
        let wanted = r"^(user\.(name|email)|commit\.gpgsign)$";
        let set = self.git(["config", "--type=bool-or-str", "--get-regexp", wanted])?.output()?;
        let set = set.answer().unwrap_or_default();
        let value = |key| set.lines().rev().find_map(|line| line.strip_prefix(key));
        // A fresh CI runner has no identity.
        let fallbacks = [("user.name", "user.name=asdlc"), ("user.email", NO_EMAIL)];
        let unset = fallbacks.into_iter().filter(|(key, _)| value(*key).is_none());
        // Unlike `git commit`, `git commit-tree` ignores this setting.
        let signing = (value("commit.gpgsign ") == Some("true")).then_some("-S");
        let options = (unset.flat_map(|(_, fallback)| ["-c", fallback]).collect(), signing);
        Ok(self.shared.commit_options.get_or_init(|| options).clone())
    }

    /// A commit that is only ever looked at, so that nobody is asked to sign it.
    pub fn scratch_commit(&self, tree: &Oid, parents: &[&Oid]) -> Result<Commit> {
        let mut args = vec!["-c", "user.name=asdlc", "-c", NO_EMAIL];
        args.extend(["commit-tree", "-m", "Draft", tree.as_str()]);
        args.extend(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        Ok(Commit { id: self.git(args)?.line()?.try_into()?, tree: tree.clone() })
    }

    /// Whether asdlc made `commit`, and nobody has amended or rebased it since. Anyone can write
    /// the seal, so it is never evidence.
    pub fn is_sealed(&self, commit: &Commit) -> Result<bool> {
        Ok(self.message_of(commit)?.trailer(SEAL_TRAILER) == Some(commit.tree.short()))
    }

    fn message_of(&self, commit: &Commit) -> Result<Message> {
        let args = ["log", "-1", "--encoding=UTF-8", "--format=%B", commit.id.as_str(), "--"];
        Ok(Message::parse(&self.git(args)?.line()?))
    }

    pub fn merge(&self, ours: &Oid, theirs: &Oid) -> Result<Merge> {
        let args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
        let mut merged =
            self.git(args.into_iter().chain([ours.as_str(), theirs.as_str()]))?.output()?;
        if merged.code == Some(1) && !merged.stdout.is_empty() {
            merged.code = Some(0);
        }
        let listing = String::from_utf8_lossy(&merged.checked()?).into_owned();
        let mut fields = listing.split_terminator('\0');
        let tree = fields.next().context("git did not name the merged tree")?.parse()?;
        Ok(Merge { tree, conflicts: fields.map(Into::into).collect() })
    }
}
