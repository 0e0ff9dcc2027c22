//! The refs of kept work, and their copies at `origin` for a runner whose disk dies with the job.
//!
//! Whoever may push can write those refs, so what comes from them is checked like an agent's work.
//! Pushes run in the background: a step waits for none, and a cancelled job has little left to
//! send.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::thread::{self, JoinHandle};

use anyhow::Result;

use super::GatedCommit;
use super::transport::{self, RefSet};
use crate::change::Track;
use crate::git::{Oid, Origin, Repo};
use crate::observe::Change;
use crate::state::refs;
use crate::support::console;

/// The variables of which one is `true` in a job of GitHub Actions or GitLab CI.
const CI_VARIABLES: [&str; 2] = ["GITHUB_ACTIONS", "GITLAB_CI"];

/// The refs that keep one change's work.
pub struct KeptRefs {
    repo: Repo,
    origin: Origin,
    /// Whether kept work goes to `origin`: in CI, and wherever a run takes over from CI.
    pub is_backed_up: bool,
    places_aside: RefCell<Vec<String>>,
    copies: RefCell<Copies>,
}

/// A ref that an earlier run left.
pub struct KeptRef {
    /// The ref's full name.
    pub name: String,
    /// The last part of its name.
    pub leaf: String,
    pub id: Oid,
    /// Whether this machine made it. Any other is not to be trusted.
    pub is_local: bool,
}

/// The change's refs at `origin`.
struct Copies {
    /// What earlier runs left, as far as it could be fetched.
    found: BTreeMap<String, Oid>,
    /// What `origin` should have.
    wanted: RefSet,
    /// What `wanted` was when the last upload began.
    sent: RefSet,
    upload: Option<JoinHandle<Uploaded>>,
}

/// How an upload ended.
struct Uploaded {
    at_origin: RefSet,
    failure: Option<anyhow::Error>,
}

impl KeptRefs {
    /// Fetches what earlier runs left at `origin`. The listing of the branches has named it
    /// already.
    pub fn fetch(change: &Change) -> KeptRefs {
        let origin = &change.workplace.origin;
        let folders = [
            refs::checkpoints_folder(&change.id),
            refs::unpushed_folder(&change.id, Track::Spec),
            refs::unpushed_folder(&change.id, Track::Impl),
        ];
        let at_origin = RefSet::listed_in(&change.heads, |name| {
            let Some((folder, leaf)) = name.rsplit_once('/') else { return false };
            // The names reach commands that people are told to run.
            let is_plain = leaf.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            is_plain && folders.iter().any(|it| it == folder)
        });

        let mut found = at_origin.refs().clone();
        if !found.is_empty()
            && let Err(cause) = origin.fetch_refs(change.repo, &found)
        {
            let names = Vec::from_iter(std::mem::take(&mut found).into_keys()).join(", ");
            console::progress(format_args!("warning: cannot fetch {names}: {cause:#}"));
        }
        let is_ci =
            CI_VARIABLES.iter().any(|name| std::env::var(name).is_ok_and(|it| it == "true"));
        KeptRefs {
            repo: change.repo.clone(),
            origin: origin.clone(),
            is_backed_up: origin.is_remote() && (is_ci || !at_origin.refs().is_empty()),
            places_aside: RefCell::default(),
            copies: RefCell::new(Copies {
                found,
                wanted: at_origin.clone(),
                sent: at_origin,
                upload: None,
            }),
        }
    }

    /// The refs in `folder`: this machine's, and then the others that `origin` has.
    pub fn list(&self, folder: &str) -> Result<Vec<KeptRef>> {
        let prefix = format!("{folder}/");
        let mut all = Vec::new();
        for (leaf, id) in self.repo.refs_in(folder)? {
            all.push(KeptRef { name: format!("{prefix}{leaf}"), leaf, id, is_local: true });
        }
        for (name, id) in &self.copies.borrow().found {
            if let Some(leaf) = name.strip_prefix(&prefix)
                && !all.iter().any(|local| local.name == *name && local.id == *id)
            {
                all.push(KeptRef {
                    name: name.clone(),
                    leaf: leaf.to_owned(),
                    id: id.clone(),
                    is_local: false,
                });
            }
        }
        Ok(all)
    }

    /// Sets a ref at `origin`, with the next [`KeptRefs::send`].
    pub fn back_up(&self, name: &str, commit: &GatedCommit) {
        let mut copies = self.copies.borrow_mut();
        copies.found.remove(name);
        copies.wanted.insert(name, commit);
    }

    /// Deletes a ref here, and at `origin` with the next [`KeptRefs::send`].
    pub fn delete(&self, name: &str) -> Result<()> {
        self.repo.delete_ref(name)?;
        let mut copies = self.copies.borrow_mut();
        copies.found.remove(name);
        copies.wanted.remove(name);
        Ok(())
    }

    /// Gives the work `id`, which the ref `name` holds, a ref that no run reads. Says where that
    /// is.
    pub fn set_aside(&self, name: &str, id: &Oid) -> Result<String> {
        let local = refs::unused(id);
        self.repo.set_ref(&local, id)?;
        let copy = self.copies.borrow_mut().wanted.copy(name, refs::unused);
        let place = copy.map_or(local, |copy| format!("{copy} on {}", self.origin.name()));
        self.places_aside.borrow_mut().push(place.clone());
        Ok(place)
    }

    /// Where all the work is that [`Self::set_aside`] has had.
    pub fn places_aside(&self) -> Vec<String> {
        self.places_aside.borrow().clone()
    }

    /// Starts to bring `origin` up to date.
    pub fn send(&self) {
        let mut copies = self.copies.borrow_mut();
        if copies.wanted == copies.sent {
            return;
        }
        let origin = self.origin.clone();
        let repo = self.repo.clone();
        let wanted = copies.wanted.clone();
        let at_start = std::mem::replace(&mut copies.sent, wanted.clone());
        let previous = copies.upload.take();
        copies.upload = Some(thread::spawn(move || {
            let mut at_origin = previous.map_or(at_start, |it| finish(it).at_origin);
            let failure = transport::push_refs(&origin, &repo, &wanted, &mut at_origin).err();
            Uploaded { at_origin, failure }
        }));
    }
}

/// However a run ends, it waits for its last upload.
impl Drop for KeptRefs {
    fn drop(&mut self) {
        let Some(upload) = self.copies.get_mut().upload.take() else { return };
        let remote = self.origin.name();
        let Uploaded { at_origin, failure } = finish(upload);
        for name in at_origin.refs().keys() {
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

fn finish(upload: JoinHandle<Uploaded>) -> Uploaded {
    upload.join().expect("pushing does not panic")
}
