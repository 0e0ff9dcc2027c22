//! `secrets`: no commit of the branch adds a credential, even if a later one removes it.
//! The base branch can allow a key that is public by design.

use std::collections::HashSet;

use anyhow::{Result, anyhow};
use camino::Utf8PathBuf;

use super::Verdict;
use crate::config::Secrets;
use crate::evidence::Subject;
use crate::finding::Finding;
use crate::git::{Oid, Repo};
use crate::secret::gitleaks::{self, Gitleaks, Occurrence};
use crate::support::text;
use crate::{protected, secret};

pub const ID: &str = "secrets";
/// A gitleaks file, and two that it extends, as gitleaks reads them.
const MAX_GITLEAKS_FILES: usize = 3;

/// A version of a file that a commit has, and none of its parents.
struct Written {
    commit: Oid,
    path: Utf8PathBuf,
    /// `None` if the commit removes the file.
    blob: Option<Oid>,
}

struct Leak {
    value: String,
    /// Whether it is one of the host's own credentials, which nothing can allow.
    is_hosts: bool,
    finding: Finding,
}

pub fn check(subject: &Subject) -> Result<Verdict> {
    let repo = subject.repo;
    let known = secret::of_host();
    let mut commits = repo.commits_between(&subject.base.id, &subject.head.id)?;
    commits.reverse();
    let written = written_by(repo, commits.iter().map(|(id, _)| id))?;

    let mut leaks: Vec<Leak> = Vec::new();
    let mut seen = HashSet::new();
    // Read at the first credential, which most branches never have.
    let mut allowed: Option<Allowed> = None;
    let mut scan = |text: &str, commit: &Oid, place: &str, path: Option<&Utf8PathBuf>| {
        for found in secret::find(text, &known) {
            let value = text[found.range.clone()].to_owned();
            // Each later version of a file repeats what the first one added.
            if !seen.insert((value.clone(), path.cloned())) {
                continue;
            }
            let is_hosts = known.iter().any(|secret| value.contains(secret.expose()));
            let occurrence = Occurrence {
                kind: found.kind,
                text,
                range: found.range,
                commit: commit.as_str(),
                path: path.map(|path| path.as_str()),
                line: found.line,
            };
            let allowed = match &mut allowed {
                Some(allowed) => allowed,
                unread => unread.insert(Allowed::read(subject)?),
            };
            if !is_hosts && allowed.covers(&occurrence) {
                continue;
            }
            let message = format!("commit {} adds {}{place}", commit.short(), found.kind);
            let mut finding = Finding::error(ID, message, remedy(subject, is_hosts));
            if let Some(path) = path {
                finding = finding.at(secret::redact(path.as_str(), &known), found.line);
            }
            leaks.push(Leak { value, is_hosts, finding });
        }
        anyhow::Ok(())
    };
    let present: Vec<&Written> = written.iter().filter(|file| file.blob.is_some()).collect();
    let contents = repo.read_all(present.iter().flat_map(|file| &file.blob))?;
    for (file, content) in present.iter().zip(contents) {
        scan(&text::decode(&content.unwrap_or_default()), &file.commit, "", Some(&file.path))?;
        scan(file.path.as_str(), &file.commit, " in a file's name", None)?;
    }
    for (commit, message) in &commits {
        scan(&message.to_string(), commit, " in its message", None)?;
    }

    if !leaks.is_empty() {
        let earlier = earlier_versions(subject, &written)?;
        let elsewhere = matching_lines_of_base(subject, &leaks)?;
        // An allowlist that spells out one of the host's credentials must not excuse it here.
        leaks.retain(|leak| {
            let is_old =
                |line| earlier.contains(line) || (!leak.is_hosts && elsewhere.contains(line));
            !leak.value.lines().map(str::trim).all(is_old)
        });
    }
    let summary = format!(
        "{} in {}",
        text::count(leaks.len(), "credential"),
        text::count(commits.len(), "commit")
    );
    let mut findings: Vec<Finding> = leaks.into_iter().map(|leak| leak.finding).collect();
    findings.extend(allowed.and_then(|allowed| allowed.fault));
    Ok(Verdict::Checked { summary, findings })
}

fn remedy(subject: &Subject, is_hosts: bool) -> String {
    let otherwise = if is_hosts {
        "No allowlist covers a credential that is in this machine's settings or environment."
    } else {
        "If it is a made-up value, put the word EXAMPLE in it or generate it in the test. If it is \
         public by design, a maintainer can list it on the base branch, under `secrets.allow_values` \
         or `secrets.allow_paths` in .asdlc/policy.toml, or in the allowlist of .gitleaks.toml."
    };
    format!(
        "Revoke it, and read it from the environment instead. A later commit cannot take it out of \
         history: run `git reset --soft {}`, remove it, commit, and `git push --force-with-lease`. \
         {otherwise}",
        subject.base.id.short()
    )
}

/// What the base branch allows. Nothing of the branch's own counts.
struct Allowed<'a> {
    policy: &'a Secrets,
    gitleaks: Gitleaks,
    /// Why a gitleaks file was not used.
    fault: Option<Finding>,
}

impl<'a> Allowed<'a> {
    fn read(subject: &Subject<'a>) -> Result<Allowed<'a>> {
        let read = |path: &str| subject.repo.read_text(&subject.base_tip, path.as_ref());
        let mut gitleaks = Gitleaks::default();
        gitleaks.add_ignored(&read(gitleaks::IGNORE_PATH)?.unwrap_or_default());
        let mut path = gitleaks::CONFIG_PATH.to_owned();
        let mut fault = None;
        for _ in 0..MAX_GITLEAKS_FILES {
            let Some(config) = read(&path)? else { break };
            let extended = match protected::role(path.as_ref(), subject.change) {
                Some(_) => gitleaks.add_config(&config),
                None => Err(anyhow!("it is not a protected path, so any change could edit it")),
            };
            match extended {
                Ok(Some(next)) => path = next.trim_start_matches("./").to_owned(),
                Ok(None) => break,
                Err(cause) => {
                    let message = format!("the base branch's {path} allows nothing: {cause}");
                    let remedy = "Keep the allowlist in a valid .gitleaks.toml on the base branch.";
                    fault = Some(Finding::warning(ID, message, remedy));
                    break;
                }
            }
        }
        Ok(Allowed { policy: &subject.settings.secrets, gitleaks, fault })
    }

    fn covers(&self, occurrence: &Occurrence) -> bool {
        self.policy.allow_values.iter().any(|value| value.trim() == occurrence.value())
            || occurrence.path.is_some_and(|path| self.policy.allow_paths.cover(path.as_ref()))
            || self.gitleaks.allows(occurrence)
    }
}

fn written_by<'a>(repo: &Repo, commits: impl Iterator<Item = &'a Oid>) -> Result<Vec<Written>> {
    let request: String = commits.map(|id| format!("{id}\n")).collect();
    let args = ["diff-tree", "--stdin", "--root", "-r", "-c", "--raw", "-z", "--no-renames"];
    let listing = repo.git(args)?.stdin(request.as_bytes()).bytes()?;
    let listing = String::from_utf8_lossy(&listing);
    let mut records = listing.split_terminator('\0');
    let mut commit = "";
    let mut written = Vec::new();
    while let Some(record) = records.next() {
        if !record.starts_with(':') {
            commit = record;
            continue;
        }
        // Modes, then ids, each with the commit's own after its parents', then a status.
        let id = record.rsplit(' ').nth(1).filter(|id| id.contains(|digit| digit != '0'));
        let path = records.next().unwrap_or_default();
        let blob = id.map(str::parse).transpose()?;
        written.push(Written { commit: commit.parse()?, path: path.into(), blob });
    }
    Ok(written)
}

/// The base's versions of the branch's files, in full, since git's search does not read UTF-16.
fn earlier_versions(subject: &Subject, written: &[Written]) -> Result<String> {
    let tree = &subject.base.tree;
    let paths: HashSet<String> = written.iter().map(|it| format!("{tree}:{}", it.path)).collect();
    let contents = subject.repo.read_all(paths)?.into_iter().flatten();
    Ok(contents.map(|bytes| text::decode(&bytes).into_owned() + "\n").collect())
}

/// The lines of any file of the base in which the leaks could be.
fn matching_lines_of_base(subject: &Subject, leaks: &[Leak]) -> Result<String> {
    let lines = leaks.iter().flat_map(|leak| leak.value.lines()).map(str::trim);
    let wanted: String = lines.filter(|it| !it.is_empty()).map(|it| format!("{it}\n")).collect();
    let args = ["grep", "--no-color", "--text", "-h", "-F", "-f", "-", subject.base.tree.as_str()];
    let matching = subject.repo.git(args)?.stdin(wanted.as_bytes()).output()?.stdout;
    Ok(text::decode(&matching).into_owned())
}
