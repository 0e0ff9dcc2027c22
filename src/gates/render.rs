//! One report, for a terminal, a pull request and a commit status.

use super::test_strength::SURVIVOR;
use super::{Report, Status};
use crate::evidence::ScenarioRow;
use crate::finding::Finding;
use crate::projects::ProjectReport;
use crate::review::fenced;
use crate::runners::Outcome;
use crate::support::text;
use crate::support::text::one_line;

/// A forge takes only so much text, and what is cut first is what comes last.
const MAX_EVIDENCE: usize = 20_000;
const MAX_PROJECTS: usize = 5_000;
const MAX_FINDINGS: usize = 20_000;

impl Report {
    /// The result in a line that is short enough for a commit status.
    pub fn headline(&self) -> String {
        let with = |status| self.gates.iter().filter(move |gate| gate.status == status);
        let failed: Vec<&str> = with(Status::Fail).map(|gate| gate.id).collect();
        match failed.len() {
            0 => format!("{} passed", text::count(with(Status::Pass).count(), "gate")),
            count => format!("{} failed: {}", text::count(count, "gate"), failed.join(", ")),
        }
    }

    pub fn terminal(&self) -> String {
        let mut lines = Vec::new();
        for rows in self.evidence.chunk_by(|one, next| one.scenario == next.scenario) {
            lines.push(format!("Scenario: {}", rows[0].scenario));
            lines.extend(rows.iter().map(|row| match &row.test {
                Some(test) => format!("  {test}: before, {}; now, {}", row.before(), row.now()),
                None => "  no test is named".to_owned(),
            }));
        }
        lines.extend(
            self.projects.iter().map(|it| format!("Project {}: {}", it.path, whether_it_ran(it))),
        );
        if !lines.is_empty() {
            lines.push(String::new());
        }
        for gate in &self.gates {
            lines.push(format!("{}  {:<18} {}", gate.status.word(), gate.id, gate.summary));
            let findings = gate.findings.iter().map(ToString::to_string);
            lines.extend(findings.map(|text| format!("      {}", text.replace('\n', "\n      "))));
        }
        lines.push(format!("{}: {}", self.change, self.headline()));
        lines.join("\n")
    }

    pub fn markdown(&self) -> String {
        let mut sections = Vec::new();
        if !self.evidence.is_empty() {
            let rows = self.evidence.iter().map(|row| {
                let test = row.test.as_deref().map_or("none".to_owned(), code);
                table_line([&row.scenario, &test, row.before(), &row.now()])
            });
            let rows = text::head(&rows.collect::<String>(), MAX_EVIDENCE).into_owned();
            let head = "| Scenario | Test | Before the change | Now |\n|---|---|---|---|";
            sections.push(format!("### Evidence\n\n{head}\n{rows}"));
        }
        let rows =
            self.gates.iter().map(|it| table_line([&code(it.id), it.status.word(), &it.summary]));
        let head = "| Gate | Result | What asdlc saw |\n|---|---|---|";
        sections.push(format!("### Gates\n\n{head}\n{}", rows.collect::<String>()));

        if !self.projects.is_empty() {
            let mut projects: Vec<&ProjectReport> = self.projects.iter().collect();
            projects.sort_by_key(|project| !project.ran);
            let rows = projects.iter().map(|it| table_line([&code(&it.path), &whether_it_ran(it)]));
            let rows = text::head(&rows.collect::<String>(), MAX_PROJECTS).into_owned();
            sections.push(format!("### Projects\n\n| Project | Its tests |\n|---|---|\n{rows}"));
        }

        let findings = self.gates.iter().flat_map(|gate| &gate.findings);
        let (survivors, mut findings): (Vec<&Finding>, Vec<&Finding>) =
            findings.partition(|finding| finding.rule == SURVIVOR);
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let block =
            |lines: Vec<String>| fenced(&text::head(&lines.join("\n"), MAX_FINDINGS)) + "\n";
        if !findings.is_empty() {
            sections.push(block(findings.iter().map(ToString::to_string).collect()));
        }
        if !survivors.is_empty() {
            let line =
                |it: &&Finding| format!("{}: {}", it.place().unwrap_or_default(), it.message);
            sections
                .push(format!("### Survivors\n\n{}", block(survivors.iter().map(line).collect())));
        }
        sections.join("\n")
    }
}

fn whether_it_ran(project: &ProjectReport) -> String {
    format!("{}, since {}", if project.ran { "ran" } else { "did not run" }, project.reason)
}

fn table_line<const N: usize>(cells: [&str; N]) -> String {
    format!("| {} |\n", cells.map(|cell| one_line(cell).replace('|', "\\|")).join(" | "))
}

fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'"))
}

impl ScenarioRow {
    fn before(&self) -> &'static str {
        self.before.map_or("not run", |before| before.words())
    }

    fn now(&self) -> String {
        match self.now {
            Outcome::Passed => "passes".to_owned(),
            Outcome::Failed => "FAILS".to_owned(),
            outcome => outcome.to_string(),
        }
    }
}

impl Status {
    fn word(self) -> &'static str {
        match self {
            Status::Pass => "pass",
            Status::Fail => "FAIL",
            Status::Skip => "skip",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::ChangeId;
    use crate::evidence::ResultOnBase;
    use crate::gates::{GateResult, Verdict};
    use crate::git::Oid;

    #[test]
    fn the_page_leads_with_the_evidence_and_names_stay_in_their_cells() {
        let row = |scenario: &str, test: Option<&str>, before, now| ScenarioRow {
            requirement: "Retry".into(),
            scenario: scenario.into(),
            test: test.map(Into::into),
            before,
            now,
        };
        let survivor = Finding::info(SURVIVOR, "`>` becomes `>=`").at("a.py", 3);
        let verdict = Verdict::Checked { summary: "1 survived".into(), findings: vec![survivor] };
        let id: Oid = "0".repeat(40).parse().unwrap();
        let report = Report {
            ok: true,
            change: ChangeId::from_words("retry"),
            spec_sha: None,
            commit: id.clone(),
            tree: id,
            evidence: vec![
                row(
                    "Gives | up",
                    Some("a.py::t[`x`]"),
                    Some(ResultOnBase::DidNotBuild),
                    Outcome::Passed,
                ),
                row("Waits", None, None, Outcome::Missing),
            ],
            projects: [
                ("api", false, "the change does not affect it"),
                ("web", true, "it changed"),
            ]
            .map(|(path, ran, reason)| ProjectReport {
                path: path.into(),
                runner: None,
                ran,
                reason: reason.into(),
            })
            .into(),
            gates: vec![GateResult::new("test-strength", verdict)],
        };
        insta::assert_snapshot!(report.markdown(), @r"
        ### Evidence

        | Scenario | Test | Before the change | Now |
        |---|---|---|---|
        | Gives \| up | `a.py::t['x']` | did not build | passes |
        | Waits | none | not run | did not run |

        ### Gates

        | Gate | Result | What asdlc saw |
        |---|---|---|
        | `test-strength` | pass | 1 survived |

        ### Projects

        | Project | Its tests |
        |---|---|
        | `web` | ran, since it changed |
        | `api` | did not run, since the change does not affect it |

        ### Survivors

        ```
        a.py:3: `>` becomes `>=`
        ```
        ");
    }
}
