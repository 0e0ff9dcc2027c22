//! Copies of kept work at `origin`, under the same names, for a runner whose disk dies with the job.
//!
//! Whoever may push can write those refs, so what comes from them is checked like an agent's work.
//! Pushes run in the background: a step waits for none, and a cancelled job has little left to send.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::thread::{self, JoinHandle};

use anyhow::Result;

use super::Job;
use crate::change::Track;
use crate::git::{Heads, Oid, Origin, Repo};
use crate::support::console;

/// Refs by their full names.
type Refs = BTreeMap<String, Oid>;

/// One of these is `true` in a job of GitHub Actions or GitLab CI.
const CI_VARIABLES: [&str; 2] = ["GITHUB_ACTIONS", "GITLAB_CI"];

#[derive(Default)]
pub struct Backup {
    /// All that `origin` had below `refs/asdlc/` when the run began.
    listed: OnceLock<Refs>,
    state: Mutex<Option<State>>,
}

struct State {
    /// The remote's name.
    remote: String,
    is_on: bool,
    /// What earlier runs left for this change, as far as it could be fetched.
    found: Refs,
    /// What `origin` should have for this change.
    wanted: Refs,
    /// What `wanted` was when the last upload began.
    sent: Refs,
    upload: Option<JoinHandle<Uploaded>>,
}

/// How an upload ended.
struct Uploaded {
    at_origin: Refs,
    failure: Option<anyhow::Error>,
}

pub fn drafts_folder(job: &Job) -> String {
    format!("refs/asdlc/drafts/{}", job.change)
}

/// By the branch's default name, which no ticket and no template changes.
pub fn unpushed_folder(job: &Job, track: Track) -> String {
    format!("refs/asdlc/unpushed/{}", job.change.branch(track))
}

/// Where work that is of no more use stays, until a person deletes it.
fn unused_ref(id: &Oid) -> String {
    format!("refs/asdlc/unused/{}", id.short())
}

impl Backup {
    /// Takes the refs from the listing of the branches, so that finding them costs no request.
    pub fn note(&self, heads: &Heads) {
        self.listed.get_or_init(|| heads.own_refs.clone());
    }

    /// Whether kept work goes to `origin`: in CI, and wherever a run takes over from CI.
    pub fn is_on(&self, job: &Job) -> bool {
        self.with(job, |state| state.is_on)
    }

    /// What earlier runs left at `origin` below `folder`, by the rest of the names.
    pub fn refs_in(&self, job: &Job, folder: &str) -> Vec<(String, Oid)> {
        let folder = format!("{folder}/");
        self.with(job, |state| {
            let within = |(name, id): (&String, &Oid)| {
                Some((name.strip_prefix(&folder)?.to_owned(), id.clone()))
            };
            state.found.iter().filter_map(within).collect()
        })
    }

    /// Adds a ref to the next [`Backup::send`]. `commit` has passed [`Job::objections`].
    pub fn put(&self, job: &Job, name: &str, commit: &Oid) {
        self.with(job, |state| {
            state.found.remove(name);
            state.wanted.insert(name.to_owned(), commit.clone());
        })
    }

    /// Deletes a ref here, and at `origin` with the next [`Backup::send`].
    pub fn delete(&self, job: &Job, name: &str) -> Result<()> {
        job.repo.delete_ref(name)?;
        self.with(job, |state| {
            state.found.remove(name);
            state.wanted.remove(name);
        });
        Ok(())
    }

    /// Gives the work `id`, which the ref `name` holds, a ref that no run reads. Says where that is.
    pub fn set_aside(&self, job: &Job, name: &str, id: &Oid) -> Result<String> {
        let aside = unused_ref(id);
        job.repo.set_ref(&aside, id)?;
        Ok(self.with(job, |state| match state.wanted.get(name).cloned() {
            Some(copy) => {
                let aside = unused_ref(&copy);
                state.wanted.insert(aside.clone(), copy);
                format!("{aside} on {}", state.remote)
            }
            None => aside,
        }))
    }

    /// Starts to bring `origin` up to date.
    pub fn send(&self, job: &Job) {
        self.with(job, |state| {
            if state.wanted == state.sent {
                return;
            }
            let origin = job.place.origin.clone();
            let repo = job.repo.clone();
            let wanted = state.wanted.clone();
            let at_start = std::mem::replace(&mut state.sent, wanted.clone());
            let previous = state.upload.take();
            state.upload = Some(thread::spawn(move || {
                let mut at_origin = previous.map_or(at_start, |it| finish(it).at_origin);
                let failure = upload(&origin, &repo, &wanted, &mut at_origin).err();
                Uploaded { at_origin, failure }
            }));
        })
    }

    fn with<T>(&self, job: &Job, action: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        action(match &mut *state {
            Some(state) => state,
            none => none.insert(State::read(job, self.listed.get().cloned().unwrap_or_default())),
        })
    }

    fn lock(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap()
    }
}

/// However a run ends, it waits for its last upload.
impl Drop for Backup {
    fn drop(&mut self) {
        let Some(State { remote, upload: Some(upload), .. }) = self.lock().take() else { return };
        let Uploaded { at_origin, failure } = finish(upload);
        for name in at_origin.keys() {
            console::progress(format_args!(
                "{remote} has a copy of kept work; `git push {remote} --delete {name}` drops it"
            ));
        }
        if let Some(cause) = failure {
            console::progress(format_args!(
                "warning: cannot update refs/asdlc/ on {remote}, so work that was kept may end with \
                 this machine: {cause:#}"
            ));
        }
    }
}

impl State {
    fn read(job: &Job, mut at_origin: Refs) -> State {
        let origin = &job.place.origin;
        let [spec, work] = Track::BOTH.map(|track| unpushed_folder(job, track));
        let folders = [drafts_folder(job), spec, work];
        at_origin.retain(|name, _| {
            // The names reach commands that people are told to run.
            let is_plain = |last: &str| last.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            let parts = name.rsplit_once('/');
            parts.is_some_and(|(folder, last)| {
                folders.iter().any(|it| it == folder) && is_plain(last)
            })
        });

        let mut found = at_origin.clone();
        if !found.is_empty()
            && let Err(cause) = origin.fetch_refs(job.repo, &found)
        {
            let names = Vec::from_iter(std::mem::take(&mut found).into_keys()).join(", ");
            console::progress(format_args!("warning: cannot fetch {names}: {cause:#}"));
        }
        let is_ci =
            CI_VARIABLES.iter().any(|name| std::env::var(name).is_ok_and(|it| it == "true"));
        State {
            remote: origin.name().to_owned(),
            is_on: origin.is_remote() && (is_ci || !at_origin.is_empty()),
            found,
            wanted: at_origin.clone(),
            sent: at_origin,
            upload: None,
        }
    }
}

/// Makes `at_origin` the same as `wanted`. Nothing is deleted until what replaces it has arrived.
fn upload(origin: &Origin, repo: &Repo, wanted: &Refs, at_origin: &mut Refs) -> Result<()> {
    let new = wanted.iter().filter(|(name, id)| at_origin.get(*name) != Some(id));
    let new = Vec::from_iter(new.map(|(name, id)| (name.as_str(), Some(id))));
    if !new.is_empty() {
        origin.push_refs(repo, &new)?;
        at_origin.extend(wanted.clone());
    }
    let old = at_origin.keys().filter(|name| !wanted.contains_key(*name));
    let old = Vec::from_iter(old.map(|name| (name.as_str(), None)));
    if !old.is_empty() {
        origin.push_refs(repo, &old)?;
        at_origin.clone_from(wanted);
    }
    Ok(())
}

fn finish(upload: JoinHandle<Uploaded>) -> Uploaded {
    upload.join().expect("pushing does not panic")
}
