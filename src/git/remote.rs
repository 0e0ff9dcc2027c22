//! Where a change's branches live: at `origin`, or in the repository itself if it has no remote.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Commit, Oid, Repo};
use crate::error;
use crate::process::{Output, Process};
use crate::token::Token;

const FETCH: &str = "fetch --quiet --no-tags --no-recurse-submodules --no-write-fetch-head \
                     --no-auto-maintenance --no-prune";
const PUSH: [&str; 4] = ["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules"];
const NO_WORKFLOWS: &str = "create or update workflow";

#[derive(Clone)]
pub struct Origin {
    repo: Repo,
    remote: Option<Remote>,
}

#[derive(Clone)]
struct Remote {
    /// The forge's token, and the only `scheme://host` that may have it.
    login: Option<(String, Token)>,
}

pub struct Heads {
    pub default_branch: Option<String>,
    pub branches: BTreeMap<String, Oid>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fetch {
    /// Also moves the remote-tracking branches, as `git fetch` does.
    Tracking,
    ObjectsOnly,
}

impl Origin {
    pub fn itself(repo: &Repo) -> Origin {
        Origin { repo: repo.clone(), remote: None }
    }

    pub fn remote(repo: &Repo, token: Option<Token>) -> Result<Origin> {
        let mut login = None;
        if let Some(token) = token {
            let url = repo.git(["remote", "get-url", "origin"])?.line()?;
            if url.starts_with("http") {
                login = Some((url.split('/').take(3).collect::<Vec<_>>().join("/"), token));
            }
        }
        Ok(Origin { repo: repo.clone(), remote: Some(Remote { login }) })
    }

    /// Offers the token to `site` alone, wherever the remote's URL leads.
    pub fn keep_token_for(&mut self, site: String) {
        if let Some(Remote { login: Some(login) }) = &mut self.remote {
            login.0 = site;
        }
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// Whether git uses the forge's token, as it does not over SSH.
    pub fn has_login(&self) -> bool {
        matches!(self.remote, Some(Remote { login: Some(_) }))
    }

    /// Whether `error`, of a push, says that the token may not write workflows.
    pub fn refused_workflows(error: &anyhow::Error) -> bool {
        error.to_string().contains(NO_WORKFLOWS)
    }

    pub fn heads(&self) -> Result<Heads> {
        let place = if self.is_remote() { "origin" } else { "." };
        let listing = self.git(&["ls-remote", "--symref", place, "HEAD", "refs/heads/*"])?;
        let listing = listing.answer().ok_or_else(|| unreachable_origin(&listing.stderr))?;
        let mut heads = Heads { default_branch: None, branches: BTreeMap::new() };
        for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            match (value.strip_prefix("ref: refs/heads/"), name.strip_prefix("refs/heads/")) {
                (Some(target), _) if name == "HEAD" => heads.default_branch = Some(target.into()),
                (None, Some(branch)) => drop(heads.branches.insert(branch.into(), value.parse()?)),
                _ => {}
            }
        }
        // A checkout's HEAD is only the branch that its owner happens to be on.
        if !self.is_remote() || heads.default_branch.is_none() {
            let usual = ["main", "master", "trunk"].map(String::from);
            let usual = usual.into_iter().find(|name| heads.branches.contains_key(name));
            heads.default_branch = usual.or(heads.default_branch);
        }
        Ok(heads)
    }

    /// Makes sure that the repository holds each branch's commit.
    pub fn fetch(&self, branches: &[(&str, &Oid)], mode: Fetch) -> Result<()> {
        let missing = || -> Result<Vec<String>> {
            let found = self.repo.read_all(branches.iter().map(|(_, id)| id))?;
            let absent = branches.iter().zip(found).filter(|(_, commit)| commit.is_none());
            Ok(absent.map(|((name, _), _)| format!("refs/heads/{name}")).collect())
        };
        let wanted = missing()?;
        if wanted.is_empty() {
            return Ok(());
        }
        let mut args = Vec::from_iter(FETCH.split(' '));
        args.extend((mode == Fetch::ObjectsOnly).then_some("--refmap="));
        args.push("origin");
        args.extend(wanted.iter().map(String::as_str));
        // Another run may hold the lock of a tracking branch; only the objects matter here.
        let fetched = self.git(&args)?;
        if missing()?.is_empty() { Ok(()) } else { Err(unreachable_origin(&fetched.stderr)) }
    }

    /// Fetches a commit by its id, such as the head of a pull request from a fork.
    pub fn fetch_commit(&self, id: &Oid) -> Result<Commit> {
        self.repo.find_commit(id).or_else(|_| {
            let args = Vec::from_iter(FETCH.split(' ').chain(["origin", id.as_str()]));
            let fetched = self.git(&args)?;
            self.repo.find_commit(id).map_err(|_| unreachable_origin(&fetched.stderr))
        })
    }

    /// Fails now if a later `push` to `branch` is sure to be refused.
    pub fn check_movable(&self, branch: &str) -> Result<()> {
        if self.is_remote() {
            return Ok(());
        }
        let worktrees = self.repo.git(["worktree", "list", "--porcelain"])?.line()?;
        if worktrees.lines().any(|line| line.strip_prefix("branch refs/heads/") == Some(branch)) {
            return Err(error::usage(
                format!("{branch} is checked out, and asdlc never moves a checked-out branch"),
                "Commit your work, switch to another branch, and run the command again.",
            ));
        }
        Ok(())
    }

    /// Asks whether the token may push at all, which its owner's role does not tell. Sends nothing.
    pub fn check_token(&self, any_commit: &Oid) -> Result<()> {
        if !self.has_login() {
            return Ok(());
        }
        let refspec = format!("+{any_commit}:refs/heads/asdlc-dry-run");
        let asked = self.git(&[&PUSH[..], &["--dry-run", "origin", &refspec]].concat())?;
        if asked.succeeded() || !asked.stderr.contains("error: 403") {
            return Ok(());
        }
        Err(error::usage(
            format!("the forge's token may not push to this repository: {}", asked.stderr),
            "Give the token write access to the repository's contents.",
        ))
    }

    /// Moves `branch` to `new`, only if it still is at `expected`. So nobody's commits are lost.
    pub fn push(&self, branch: &str, new: &Oid, expected: Option<&Oid>) -> Result<()> {
        self.check_movable(branch)?;
        let (name, expected) = (format!("refs/heads/{branch}"), expected.map_or("", Oid::as_str));
        let pushed = if self.is_remote() {
            let (lease, refspec) =
                (format!("--force-with-lease={name}:{expected}"), format!("{new}:{name}"));
            self.git(&[&PUSH[..], &[&lease, "origin", &refspec]].concat())?
        } else {
            self.repo.git(["update-ref", &name, new.as_str(), expected])?.output()?
        };
        if pushed.succeeded() {
            return Ok(());
        }
        let reason = pushed.stderr;
        match self.heads().map(|mut heads| heads.branches.remove(branch)) {
            // The push arrived, and only its reply was lost.
            Ok(Some(now)) if now == *new => Ok(()),
            Ok(now) if now.as_ref().map_or("", Oid::as_str) != expected => Err(error::outside(
                format!(
                    "someone pushed to {branch} during this run, so commit {new} was held back"
                ),
                "Run the command again; it builds on their commit.",
            )),
            _ => Err(error::outside(
                format!("cannot push commit {new} to {branch}: {reason}"),
                remedy(&reason),
            )),
        }
    }

    fn git(&self, args: &[&str]) -> Result<Output> {
        let run = || self.git_in(&self.repo, args)?.output();
        let output = run()?;
        match &self.remote {
            Some(Remote { login: Some((_, token)) })
                if output.stderr.contains("Authentication failed") && token.discard() =>
            {
                run()
            }
            _ => Ok(output),
        }
    }

    /// Git in any repository, with the login for `origin`'s site.
    pub fn git_in(&self, repo: &Repo, args: &[&str]) -> Result<Process<'static>> {
        let Some(Remote { login: Some((site, token)) }) = &self.remote else {
            return repo.git(args);
        };
        // The empty value drops other helpers, which would otherwise store the token.
        let answer = "!f() { echo username=x-access-token; echo \"password=$FORGE_TOKEN\"; }; f";
        let helpers = ["", answer].map(|helper| format!("credential.{site}.helper={helper}"));
        let config = helpers.iter().flat_map(|helper| ["-c", helper]);
        Ok(repo
            .git(config.chain(args.iter().copied()))?
            .env("FORGE_TOKEN", token.current()?.expose()))
    }
}

fn remedy(refusal: &str) -> &'static str {
    if refusal.contains(NO_WORKFLOWS) {
        "The commit changes a workflow. Run the command again with a token that may write workflows."
    } else if refusal.contains("verified signatures") || refusal.contains("must be signed") {
        "This branch takes only signed commits. Set up `commit.gpgSign` where asdlc runs, or give \
         it `commit.signing_key`. The next run signs the work that was kept."
    } else if refusal.contains("Authentication failed") {
        "The token may have expired. Run the command again with a new one. asdlc renews a token \
         itself if it has `github.app_key` or `github.token_command`."
    } else {
        "Check that you may push to that branch, then run the command again."
    }
}

fn unreachable_origin(reason: &str) -> anyhow::Error {
    error::outside(
        format!("cannot read the repository at origin: {reason}"),
        "Check its address, and that `git fetch` works without a prompt.",
    )
}
