//! Which tests `tasks.md` names for each scenario.

use std::collections::BTreeSet;

use super::tasks::Task;
use super::{Scenario, fold};

/// A scenario, and the tests that are named for it.
pub struct Planned {
    pub scenario: Scenario,
    pub tests: Vec<String>,
}

/// Each scenario that needs a test or has one.
pub fn planned(scenarios: &[Scenario], tasks: &[Task]) -> Vec<Planned> {
    let planned = |scenario: &Scenario| {
        let mut seen = BTreeSet::new();
        let named = tasks.iter().flat_map(|task| task.tests_for(scenario));
        let tests: Vec<String> = named.filter(|test| seen.insert(*test)).cloned().collect();
        // A modified requirement has to repeat the scenarios that it leaves alone.
        let is_bystander = scenario.is_restated
            && scenarios.iter().any(|it| it.requirement == scenario.requirement && !it.is_restated);
        (!is_bystander || !tests.is_empty()).then(|| Planned { scenario: scenario.clone(), tests })
    };
    scenarios.iter().filter_map(planned).collect()
}

impl Task {
    pub fn covers(&self, scenario: &Scenario) -> bool {
        self.scenarios.iter().any(|written| is_named(scenario, written))
    }

    /// The tests that stand right under the scenario. Where the task lists several scenarios and
    /// then their tests, each test goes to those whose names are most like its own.
    fn tests_for(&self, scenario: &Scenario) -> Vec<&String> {
        let Some(at) = self.scenarios.iter().position(|it| is_named(scenario, it)) else {
            return Vec::new();
        };
        let starts = &self.tests_above;
        if starts[0] == 0 && starts.iter().chain([&self.tests.len()]).is_sorted_by(|a, b| a < b) {
            return self.tests[starts[at]..*starts.get(at + 1).unwrap_or(&self.tests.len())]
                .iter()
                .collect();
        }
        let shared = |scenario: &str, test: &str| {
            let title = test.split_once("::").map_or(test, |(_, title)| title).to_lowercase();
            let scenario = scenario.to_lowercase();
            let words = scenario.split(|c: char| !c.is_alphanumeric());
            words.filter(|word| word.len() > 2 && title.contains(word)).count()
        };
        let is_nearest = |test: &&String| {
            self.scenarios.iter().all(|it| shared(it, test) <= shared(&self.scenarios[at], test))
        };
        let nearest: Vec<&String> = self.tests.iter().filter(is_nearest).collect();
        if nearest.is_empty() { self.tests.iter().collect() } else { nearest }
    }
}

/// Whether `written` is the scenario's name, alone or behind that of its requirement.
fn is_named(scenario: &Scenario, written: &str) -> bool {
    let tidy = |name: &str| fold(name).trim_matches(['"', '\'', '.']).replace('`', "");
    tidy(written)
        .strip_suffix(&tidy(&scenario.name))
        .is_some_and(|before| before.is_empty() || before.contains(&tidy(&scenario.requirement)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::openspec::{Memory, scenarios, tasks};

    fn tests_by_scenario(task: &str) -> Vec<String> {
        let id = crate::change::ChangeId::from_words("x");
        let spec = "## ADDED Requirements\n### Requirement: R\nSHALL\n#### Scenario: Red\na\n#### Scenario: Blue\nb";
        let files = Memory::from_iter([(id.file("specs/x/spec.md"), spec.into())]);
        let planned =
            planned(&scenarios(&files, &id), &tasks::parse(&format!("- [ ] 1.1 T\n{task}")));
        planned.into_iter().map(|it| it.tests.join(" ")).collect()
    }

    #[test]
    fn a_test_goes_to_the_scenario_above_it_or_else_to_its_namesake() {
        let interleaved =
            "  - Scenario: Red\n  - Test: not_blue\n  - Scenario: blue\n  - Test: b\n  - Test: c";
        assert_eq!(tests_by_scenario(interleaved), ["not_blue", "b c"]);
        let listed = "  - Scenario: Red\n  - Scenario: Blue\n  - Test: is_blue\n  - Test: is_red";
        assert_eq!(tests_by_scenario(listed), ["is_red", "is_blue"]);
    }
}
