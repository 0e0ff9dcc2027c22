//! Makes the baseline of the projects in scope, or takes it from the cache.

use std::collections::BTreeSet;

use anyhow::Result;

use super::runs::TestSandbox;
use crate::change::sha256_hex;
use crate::evidence::baseline::{Baseline, Cache, RunnerBaseline};
use crate::git::Edit;
use crate::projects::{Launch, Listing};
use crate::runners::{Selection, TestRun};
use crate::support::console;

impl TestSandbox {
    /// The baseline of the projects in scope, from the cache if that has it.
    pub fn baseline(&mut self) -> Result<Baseline> {
        self.baseline_where(|_, _| false)
    }

    /// The baseline of the projects in scope, seen now and not taken from the cache.
    pub fn baseline_afresh(&mut self) -> Result<Baseline> {
        self.baseline_where(|_, _| true)
    }

    /// The baseline to hold against `run`, which tested a change. A cached result neither excuses
    /// nor convicts a failure there, since a clock or a server may have moved. So those tests run
    /// on the base again, and if one ends otherwise, all do.
    pub fn baseline_against(&mut self, run: &TestRun) -> Result<Baseline> {
        let known = self.baseline()?;
        let is_doubted = |id: &&str| {
            known.run.results.contains_key(*id)
                && !self.confirmed.contains(&(self.fork.clone(), id.to_string()))
        };
        let doubted = Vec::from_iter(run.broken().filter(is_doubted));
        if !known.is_cached || doubted.is_empty() || self.confirm(&known.run, &doubted)? {
            return Ok(known);
        }
        self.baseline_where(|launch, cached| {
            run.broken().any(|id| {
                let own = id.strip_prefix(&format!("{}/", launch.folder)).unwrap_or(id);
                cached.results.contains_key(own)
            })
        })
    }

    /// The tests that fail in the baselines that have been taken so far. It runs none.
    pub fn known_to_fail(&self) -> BTreeSet<&str> {
        self.baselines.values().flat_map(|part| part.run.broken()).collect()
    }

    /// Whether the tests with these `ids`, run alone on the base, end as they did in `cached`.
    fn confirm(&mut self, cached: &TestRun, ids: &[&str]) -> Result<bool> {
        let Some(selection) = self.selection_of(ids) else { return Ok(false) };
        console::progress("tests: running those that fail on the base again");
        let fork = self.fork.clone();
        let again =
            self.on_pristine(|pristine| pristine.test_afresh(&fork, &selection, pristine.timeout))?;
        let agrees = ids.iter().all(|id| again.results.get(*id) == cached.results.get(*id));
        if agrees {
            self.confirmed.extend(ids.iter().map(|id| (fork.clone(), id.to_string())));
        }
        Ok(agrees)
    }

    fn baseline_where(
        &mut self,
        is_doubted: impl Fn(&Launch, &TestRun) -> bool,
    ) -> Result<Baseline> {
        let mut runs = Vec::new();
        let mut faults = Vec::new();
        let mut in_files = 0;
        let mut is_cached = false;
        for (launch, key) in self.launches_on_base()? {
            let cached = || self.cache().get(&key).map(RunnerBaseline::cached);
            let part = match self.baselines.get(&key).cloned().or_else(cached) {
                Some(part) if !(part.is_cached && is_doubted(&launch, &part.run)) => part,
                _ => self.measure_baseline(&launch, &key)?,
            };
            runs.push((launch.folder, part.run.clone()));
            faults.extend(part.fault.clone());
            in_files += part.in_files;
            is_cached |= part.is_cached;
            self.baselines.insert(key, part);
        }
        let sound_parts = runs.len() - faults.len();
        Ok(Baseline { run: self.join(runs), faults, sound_parts, in_files, is_cached })
    }

    /// Each start of a runner that the baseline takes, with the key of its results in the cache.
    fn launches_on_base(&mut self) -> Result<Vec<(Launch, String)>> {
        let listing = || Listing::of_tree(self.repo(), &self.fork);
        let launches = self.scope.launches(&Selection::All, listing)?;
        // Merging a spec moves the base, and changes nothing that a test does.
        let code = match &self.code_of_fork {
            Some((fork, code)) if *fork == self.fork => code.clone(),
            _ => self.repo().edit(&self.fork, [Edit::Remove("openspec".into())])?,
        };
        self.code_of_fork = Some((self.fork.clone(), code.clone()));
        let mut keyed = Vec::new();
        for launch in launches {
            let invocations = launch.invocations("scratch".as_ref());
            let Launch { preparation, projects, .. } = &launch;
            let what =
                format!("{:?}", (&code, preparation, invocations, projects, &self.known_failures));
            let key = self.key_in_environment(&what)?;
            keyed.push((launch, key));
        }
        Ok(keyed)
    }

    fn measure_baseline(&mut self, launch: &Launch, key: &str) -> Result<RunnerBaseline> {
        let name = if self.scope.projects.sole_runner().is_some() {
            format!("`{}`", launch.runner)
        } else {
            let paths = launch.projects.iter().map(|it| if it == "" { "." } else { it.as_str() });
            Vec::from_iter(paths).join(", ")
        };
        console::progress(format_args!("tests: running {name} on the base"));
        let repo = self.repo().clone();
        let fork = self.fork.clone();
        let projects = self.scope.projects.clone();
        let known_failures = self.known_failures.clone();
        let run = || self.on_pristine(|pristine| pristine.launch(&fork, launch, pristine.timeout));
        let part = RunnerBaseline::measure(&repo, &fork, &projects, launch, &known_failures, run)?;
        // An unsound one is measured each time, so that it ends as soon as its cause does.
        match part.fault {
            Some(_) => self.cache().remove(key),
            None => self.cache().put(key, &part.for_cache()),
        }
        Ok(part)
    }

    /// Where results are kept.
    pub fn cache(&self) -> Cache {
        if self.launcher.has_cache() { Cache::OnDisk } else { Cache::InMemory }
    }

    /// A digest of all that the result of `what` depends on, if it runs on the base.
    pub fn cache_key(&mut self, what: &str) -> Result<String> {
        self.key_in_environment(&format!("{} {what}", self.fork))
    }

    /// The same for a result that also depends on how the suites in scope are run.
    pub fn cache_key_with_suites(&mut self, what: &str) -> Result<String> {
        let keys = String::from_iter(self.launches_on_base()?.into_iter().map(|(_, key)| key));
        self.cache_key(&format!("{keys} {what}"))
    }

    fn key_in_environment(&mut self, what: &str) -> Result<String> {
        let version = env!("CARGO_PKG_VERSION");
        let environment = self.environment()?;
        let all = format!("{version} {} {environment:?} {what}", self.repo().dir());
        Ok(sha256_hex(all.as_bytes()))
    }
}
