//! Takes the baseline of the checkout, and has the `setup` role fix the policy if that is unsound.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use serde::Serialize;

use super::services;
use super::write::Initialised;
use crate::agent::{self, Agents, Usage};
use crate::change::ChangeId;
use crate::config::{Layer, Layers, POLICY_PATH};
use crate::git::{Commit, Edit, Origin, Repo};
use crate::sandbox::{Isolation, Launcher};
use crate::setup::{Finder, Found, Report, Survey, Verdict, seen};
use crate::support::error::{self, Failure, Unsound};
use crate::support::paths::Portable;
use crate::support::{console, process, text};

/// What `asdlc init` has seen of the project's tests.
#[derive(Serialize)]
pub struct Proof {
    /// The baseline under the policy as it now stands.
    pub baseline: Report,
    /// The work of the `setup` role, if it was called.
    pub setup: Option<Found>,
    /// Why the role could not work on an unsound baseline.
    pub setup_error: Option<String>,
    pub usage: Usage,
}

impl Proof {
    pub fn skipped() -> Proof {
        Proof::not_run(Verdict::NotRun {
            reason: "--no-baseline was given".into(),
            next_step: "Run `asdlc init` to see whether the tests run.".into(),
        })
    }

    fn not_run(verdict: Verdict) -> Proof {
        let baseline = Report::empty(verdict);
        Proof { baseline, setup: None, setup_error: None, usage: Usage::default() }
    }
}

/// Never fails, since the files are written by now. Whatever is in the way is part of the result.
pub fn prove(repo: &Repo, written: &Initialised, isolation: Isolation) -> Proof {
    try_to_prove(repo, written, isolation).unwrap_or_else(|error| {
        let error = error::with_advice(error, "Then run `asdlc init` again.");
        Proof::not_run(Verdict::of_error(&error))
    })
}

fn try_to_prove(repo: &Repo, written: &Initialised, isolation: Isolation) -> Result<Proof> {
    let user = Layers::of_user(Layer::default())?;
    let policy_file = repo.dir().slash(POLICY_PATH);
    let policy =
        std::fs::read(&policy_file).with_context(|| format!("cannot read {POLICY_PATH}"))?;
    let settings = user.with_policy(Some(&policy))?.settings();
    let base = as_if_committed(repo, written, &policy)?;
    let agents = Agents::new(&settings);
    // With the agent in it, the image and its setup are those that a run will ask for.
    let programs = if agents.is_ok() { agent::programs(&settings) } else { Vec::new() };
    let launcher = Launcher::new(repo, isolation, &settings).for_agents(
        programs,
        &Origin::itself(repo),
        &base,
    );

    let change = &ChangeId::from_words("setup");
    agent::logs::keep(change, repo.dir().as_str());
    let baseline = Survey::take(repo, &launcher, &settings, &base)?.report;
    // A signal ends a build or a test as a fault would.
    anyhow::ensure!(!process::is_stopping(), "it was interrupted");
    seen::keep_baseline(repo, &base.tree, &settings, &baseline)?;
    let mut proof = Proof { baseline, setup: None, setup_error: None, usage: Usage::default() };
    if proof.baseline.verdict.is_sound() {
        return Ok(proof);
    }
    // Nothing but a test run shows that a server is missing, and none starts without a container.
    let may_lack_services =
        isolation == Isolation::Container && proof.baseline.verdict.cause() == Some(Unsound::Suite);
    if may_lack_services
        && let Some(with_services) =
            services::with_those_of_ci(repo, &base, &settings, &text::decode(&policy))?
    {
        console::progress(format_args!("policy: {}", proof.baseline.without_advice()));
        console::progress(format_args!("policy: adding the services of your CI to {POLICY_PATH}"));
        std::fs::write(&policy_file, with_services)
            .with_context(|| format!("cannot write {POLICY_PATH}"))?;
        return try_to_prove(repo, written, isolation);
    }

    let found = agents.and_then(|agents| {
        console::progress(format_args!("policy: {}", proof.baseline.headline()));
        let finder =
            Finder { repo, base: &base, user: &user, launcher: &launcher, agents: &agents, change };
        let found = finder.find(&proof.baseline);
        proof.usage = agents.usage();
        found
    });
    let saved = found.and_then(|found| {
        seen::keep_agent(&settings);
        if std::fs::read(&policy_file)? != policy {
            let message = format!("{POLICY_PATH} was edited meanwhile, so this is not in it");
            let message = format!("{message}:\n{}{}", found.applied, found.proposals);
            return Err(error::usage(message, "Run `asdlc init` again."));
        }
        if found.policy != text::decode(&policy) {
            std::fs::write(&policy_file, &found.policy)
                .with_context(|| format!("cannot write {POLICY_PATH}"))?;
        }
        Ok(found)
    });
    match saved {
        Ok(found) => {
            if found.proven {
                let settings = user.with_policy(Some(found.policy.as_bytes()))?.settings();
                seen::keep_baseline(repo, &base.tree, &settings, &found.proof)?;
                proof.baseline = found.proof.clone();
            }
            proof.setup = Some(found);
        }
        Err(error) => {
            let next_step = Failure::within(&error).map_or("", |failure| &failure.next_step);
            proof.setup_error = Some(format!("{error:#}\n{next_step}").trim().to_owned());
        }
    }
    Ok(proof)
}

/// Whether the checkout's policy differs from the last commit's.
pub fn has_uncommitted_policy(repo: &Repo) -> Result<bool> {
    Ok(!repo.git(["status", "--porcelain", "--", POLICY_PATH])?.line()?.is_empty())
}

/// The commit that `git commit --all` would make once asdlc's own files are added. No ref moves, and
/// the user's index stays as it is.
fn as_if_committed(repo: &Repo, written: &Initialised, policy: &[u8]) -> Result<Commit> {
    let Some(head) = repo.resolve("HEAD")? else {
        return Err(error::usage("this repository has no commit yet", "Commit the project."));
    };
    let scratch = tempfile::tempdir()?;
    let index = Utf8PathBuf::try_from(scratch.path().join("index"))?;
    let git = |args: &[&str]| repo.git(args)?.env("GIT_INDEX_FILE", &index).line();
    // A copy knows which files are unchanged, so git need not read them all.
    let own_index =
        repo.git(["rev-parse", "--path-format=absolute", "--git-path", "index"])?.line()?;
    let copied = std::fs::metadata(&own_index).and_then(|original| {
        std::fs::copy(&own_index, &index)?;
        // Git doubts a file that is as new as the index, so that time has to stay.
        std::fs::File::options().write(true).open(&index)?.set_modified(original.modified()?)
    });
    if copied.is_err() {
        git(&["read-tree", head.as_str()])?;
    }

    let own = written.created.iter().chain(&written.kept).map(|path| path.as_str());
    let own = Vec::from_iter(own.chain(written.edited.iter().copied()));
    let new =
        git(&[&["ls-files", "-z", "--others", "--exclude-standard", "--"], &own[..]].concat())?;
    git(&["add", "--update"])?;
    git(&[vec!["update-index", "--add", "--"], new.split_terminator('\0').collect()].concat())?;
    let tree = git(&["write-tree"])?.parse()?;
    // The role starts from the file as it is here, with its own line ends.
    let tree = repo.edit(&tree, [Edit::Write(POLICY_PATH.into(), policy.to_vec())])?;
    repo.scratch_commit(&tree, &[&head])
}
