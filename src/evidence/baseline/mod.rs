//! The baseline: what the suite and the checks do on the base, in a sandbox that no agent and no
//! branch has entered. Every result on a change is judged against it.

mod cache;
mod census;
mod soundness;

use std::sync::Arc;
use std::thread;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Lab;
use crate::change::sha256_hex;
use crate::finding::Finding;
use crate::projects::{Launch, Listing};
use crate::runners::{Selection, TestRun};
use crate::support::console;
pub use soundness::RULE;

pub struct Baseline {
    /// The whole suites of the projects in the lab's scope.
    pub run: Arc<TestRun>,
    /// An error for each runner whose results can vouch for nothing. Empty if the baseline is sound.
    pub faults: Vec<Finding>,
    /// How many runners gave sound results.
    pub sound_parts: usize,
}

/// One runner's share of a baseline.
#[derive(Clone)]
pub struct Part {
    run: Arc<TestRun>,
    fault: Option<Finding>,
    /// Whether it comes from the cache, and this lab has not seen it.
    is_cached: bool,
}

impl Lab {
    /// The baseline of the projects in scope, from the cache if that has it.
    pub fn baseline(&mut self) -> Result<Baseline> {
        self.baseline_where(|_, _| false)
    }

    /// The baseline to hold against `run`, which tested a change. A cached result neither excuses
    /// nor convicts a failure there: the base runs again, since a clock or a server may have moved.
    pub fn baseline_against(&mut self, run: &TestRun) -> Result<Baseline> {
        self.baseline_where(|launch, cached| {
            let mut broken = run.broken();
            broken.any(|id| {
                let own = id.strip_prefix(&format!("{}/", launch.folder)).unwrap_or(id);
                cached.results.contains_key(own)
            })
        })
    }

    fn baseline_where(
        &mut self,
        is_doubted: impl Fn(&Launch, &TestRun) -> bool,
    ) -> Result<Baseline> {
        let listing = || Listing::of_tree(self.repo(), &self.fork);
        let mut runs = Vec::new();
        let mut faults = Vec::new();
        for launch in self.scope.launches(&Selection::All, listing)? {
            let key = self.key_of(&launch)?;
            let known = self.baselines.get(&key).cloned().or_else(|| {
                let run = Arc::new(self.recall(&key)?);
                Some(Part { run, fault: None, is_cached: true })
            });
            let part = match known {
                Some(part) if !(part.is_cached && is_doubted(&launch, &part.run)) => part,
                _ => self.measure(&launch, &key)?,
            };
            runs.push((launch.folder, part.run.clone()));
            faults.extend(part.fault.clone());
            self.baselines.insert(key, part);
        }
        let sound_parts = runs.len() - faults.len();
        Ok(Baseline { run: self.join(runs), faults, sound_parts })
    }

    fn measure(&mut self, launch: &Launch, key: &str) -> Result<Part> {
        console::progress(format_args!("tests: running {} on the base", self.name_of(launch)));
        let repo = self.repo().clone();
        let fork = self.fork.clone();
        let projects = self.scope.projects.clone();
        let accepted = self.known_failures.clone();
        let (run, held) = thread::scope(|scope| {
            let held =
                scope.spawn(|| census::count_tests(&repo, &fork, &projects, launch, &accepted));
            let run = self.on_pristine(|lab| lab.launch(&fork, launch, lab.timeout));
            (run, held.join().expect("counting does not panic"))
        });
        let run = run?;
        let fault = soundness::fault(&run, held?, &launch.runner, &launch.folder, &accepted);
        // An unsound one is measured each time, so that it ends as soon as its cause does.
        self.remember(key, fault.is_none().then_some(&*run));
        Ok(Part { run, fault, is_cached: false })
    }

    fn name_of(&self, launch: &Launch) -> String {
        if self.scope.projects.sole_runner().is_some() {
            return format!("`{}`", launch.runner);
        }
        let paths = launch.projects.iter().map(|it| if it == "" { "." } else { it.as_str() });
        Vec::from_iter(paths).join(", ")
    }

    fn key_of(&mut self, launch: &Launch) -> Result<String> {
        let invocations = launch.invocations("scratch".as_ref());
        self.base_key(&format!("{invocations:?} {:?} {:?}", launch.projects, self.known_failures))
    }

    /// A digest of all that the result of `what` depends on, if it runs on the base.
    pub fn base_key(&mut self, what: &str) -> Result<String> {
        let place = self.repo().dir().to_owned();
        let environment = self.environment()?;
        let all =
            format!("{} {place} {environment:?} {} {what}", env!("CARGO_PKG_VERSION"), self.fork);
        Ok(sha256_hex(all.as_bytes()))
    }

    pub fn recall<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&cache::read(key, self.lifetime())?).ok()
    }

    /// `None` forgets the result.
    pub fn remember<T: Serialize>(&self, key: &str, result: Option<&T>) {
        let json = result.map(|it| serde_json::to_vec(it).expect("results are plain data"));
        cache::write(key, json, self.lifetime());
    }

    fn lifetime(&self) -> cache::Lifetime {
        if self.is_isolated() { cache::Lifetime::AcrossRuns } else { cache::Lifetime::ThisRun }
    }
}
