//! What `tasks.md` says: which tests stand for each scenario, and which old tests a task retires.
//! These are the author's claims. They tell the gates what to check, and prove nothing.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Subject, merged_scenarios};
use crate::openspec::tasks::Task;
use crate::openspec::{self, ChangedRequirement, Operation, Planned, Scenario, fold};
use crate::runners::{TestName, TestRun};

pub struct Plan {
    pub scenarios: Vec<Planned>,
    links: Vec<RequirementLink>,
    merged: Vec<Scenario>,
}

/// A task that is about a MODIFIED or REMOVED requirement.
struct RequirementLink {
    requirement: ChangedRequirement,
    task: Task,
}

impl Plan {
    pub fn of(subject: &Subject) -> Result<Plan> {
        let all = openspec::scenarios(&subject.files, subject.change);
        let tasks = subject.tasks();
        let mut requirements = openspec::changed_requirements(&subject.files, subject.change);
        requirements.retain(|it| matches!(it.operation, Operation::Modified | Operation::Removed));
        let mut links = Vec::new();
        for task in &tasks {
            let is_about = |requirement: &&ChangedRequirement| {
                let mut own = all.iter().filter(|it| it.requirement == requirement.name);
                let is_listed =
                    |name: &String| task.scenarios.iter().any(|it| fold(it) == fold(name));
                has_phrase(&fold(&task.text), &fold(&requirement.name))
                    || requirement.former_scenarios.iter().any(is_listed)
                    || own.any(|scenario| task.covers(scenario))
            };
            links.extend(requirements.iter().filter(is_about).map(|requirement| RequirementLink {
                requirement: requirement.clone(),
                task: task.clone(),
            }));
        }
        let merged = merged_scenarios::scenarios(subject)?;
        Ok(Plan { scenarios: openspec::planned(&all, &tasks), links, merged })
    }

    /// Whether the base has this scenario's code and tests already.
    pub fn is_merged(&self, scenario: &Scenario) -> bool {
        merged_scenarios::is_among(&self.merged, scenario)
    }

    /// Every test that stands for a scenario, once.
    pub fn tests(&self) -> Vec<String> {
        let names = self.scenarios.iter().flat_map(|planned| &planned.tests);
        names.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The requirement under which a task names this result of `run`, or the file that holds it.
    pub fn linked_requirement(
        &self,
        id: &str,
        file: Option<&str>,
        run: &TestRun,
    ) -> Option<&ChangedRequirement> {
        let family = run.family_of(id);
        let function = family.rsplit("::").next().unwrap_or(family);
        let file = file.or(TestName::parse(id).place);
        let names_it = |link: &&RequirementLink| {
            let is_named = |name: &String| run.ids_of(name).contains(&id) || Some(&**name) == file;
            // A retired test may be named in any words, since no `Test:` line can run it.
            link.task.tests.iter().any(is_named)
                || function.contains(['_', ' ']) && has_phrase(&link.task.text, function)
                || has_phrase(&link.task.text, &format!("::{function}"))
        };
        self.links.iter().find(names_it).map(|link| &link.requirement)
    }
}

fn has_phrase(text: &str, phrase: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(phrase).any(|(at, _)| {
        let runs_in = text[..at].ends_with(is_in_word) && phrase.starts_with(is_in_word);
        !runs_in && !text[at + phrase.len()..].starts_with(is_in_word)
    })
}
