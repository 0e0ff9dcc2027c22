//! The trees that agents have left since the last push. A signal or a spent budget saves them,
//! and the next run's agent starts the same step from there. What it leaves is checked as ever.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::Result;

use super::Job;
use crate::agent::{Prompt, Session};
use crate::change::sha256_hex;
use crate::git::{Commit, Oid};
use crate::process;
use crate::sandbox::Sandbox;

const INTERRUPTED: &str = "An earlier run of this step was stopped. The workspace holds its edits: \
    check them against this job, and finish the step.";

#[derive(Default)]
pub struct Drafts(Mutex<Trees>);

/// By a digest of the step and the tree that it started from.
#[derive(Default)]
struct Trees {
    now: HashMap<String, Oid>,
    earlier: Option<HashMap<String, Oid>>,
}

impl Drafts {
    /// Lets the agent work on `tree`. Gives the tree that it left, and its answer.
    pub fn work(
        &self,
        job: &Job,
        (sandbox, session): (&mut Sandbox, &mut Session),
        prompt: &Prompt,
        (head, tree): (&Commit, &Oid),
    ) -> Result<(Oid, Option<String>)> {
        let step = sha256_hex(format!("{}{tree}", prompt.header()).as_bytes())[..16].to_owned();
        let draft = self.take_earlier(job, &step)?;
        sandbox.checkout(head, draft.as_ref().unwrap_or(tree))?;
        let prompt = prompt.clone().with("interrupted", draft.map_or("", |_| INTERRUPTED));
        let answer = match job.agents()?.work(sandbox, session, &prompt) {
            Err(error) if !process::is_signalled() && !job.is_halted() => return Err(error),
            answer => answer,
        };
        let left = sandbox.snapshot()?;
        self.lock().now.extend((left != *tree).then(|| (step, left.clone())));
        Ok((left, answer?))
    }

    /// A commit holds this run's trees now.
    pub fn forget(&self) {
        self.lock().now.clear();
    }

    pub fn save(&self, job: &Job) -> Result<()> {
        let trees = self.lock();
        (trees.earlier.iter().flatten().chain(&trees.now))
            .try_for_each(|(step, tree)| job.repo.set_ref(&format!("{}/{step}", drafts(job)), tree))
    }

    fn take_earlier(&self, job: &Job, step: &str) -> Result<Option<Oid>> {
        let earlier = &mut self.lock().earlier;
        if earlier.is_none() {
            for step in earlier.insert(HashMap::from_iter(job.repo.refs_in(&drafts(job))?)).keys() {
                job.repo.delete_ref(&format!("{}/{step}", drafts(job)))?;
            }
        }
        Ok(earlier.as_mut().and_then(|earlier| earlier.remove(step)))
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, Trees> {
        self.0.lock().unwrap()
    }
}

fn drafts(job: &Job) -> String {
    format!("refs/asdlc/drafts/{}", job.change)
}
