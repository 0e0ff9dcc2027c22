//! One report, for a terminal, a pull request and a commit status.

use super::{GateResult, Report, Status};
use crate::evidence::ScenarioRow;
use crate::evidence::exam::Examination;
use crate::finding::{Finding, Severity};
use crate::projects::ProjectReport;
use crate::review::fenced;
use crate::runners::Outcome;
use crate::secret;
use crate::support::text;
use crate::support::text::one_line;

/// A forge takes only so much text, and what is cut first is what comes last.
const MAX_EVIDENCE: usize = 20_000;
const MAX_PROJECTS: usize = 5_000;
const MAX_FINDINGS: usize = 12_000;
const MAX_EXAM: usize = 20_000;

impl Report {
    /// The result in a line that is short enough for a commit status.
    pub fn headline(&self) -> String {
        let with = |status| self.gates.iter().filter(move |gate| gate.status == status);
        let failed = with(Status::Fail).filter(|gate| !gate.is_waiting());
        let failed: Vec<&str> = failed.map(|gate| gate.id).collect();
        match failed.len() {
            0 if self.ok => self.passed_and_waived(),
            0 => format!("{}, and a writer's approval is missing", self.passed_and_waived()),
            count => format!("{} failed: {}", text::count(count, "gate"), failed.join(", ")),
        }
    }

    /// How many gates let the change through, in words.
    fn passed_and_waived(&self) -> String {
        let through = self.gates.iter().filter(|gate| gate.status == Status::Pass);
        let (waived, passed): (Vec<&GateResult>, Vec<&GateResult>) =
            through.partition(|gate| gate.is_waived());
        let passed = format!("{} passed", text::count(passed.len(), "gate"));
        if waived.is_empty() { passed } else { format!("{passed}, {} waived", waived.len()) }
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
            lines.push(format!("{}  {:<18} {}", gate.result_word(), gate.id, gate.summary));
            let findings = gate.findings.iter().map(ToString::to_string);
            lines.extend(findings.map(|text| format!("      {}", text.replace('\n', "\n      "))));
        }
        lines.extend(self.examination.as_ref().map(summary_of));
        lines.push(format!("{}: {}", self.change, self.headline()));
        lines.join("\n")
    }

    /// The whole report, for a page that holds nothing else.
    pub fn markdown(&self) -> String {
        format!("{}{}", self.concerns(), self.evidence()).trim_end().to_owned() + "\n"
    }

    /// What a person should look at, the gravest first. Empty if there is nothing.
    pub fn concerns(&self) -> String {
        let mut errors = Vec::new();
        let mut waived = Vec::new();
        let mut old_tests = Vec::new();
        let mut warnings = Vec::new();
        let (waiting, decided): (Vec<&GateResult>, Vec<&GateResult>) =
            self.gates.iter().partition(|gate| gate.is_waiting());
        let approvals = waiting.iter().flat_map(|gate| gate.errors());
        let approval = approvals.map(|it| it.remedy.as_str()).find(|how| !how.is_empty());
        let of_waiting = waiting.iter().flat_map(|gate| &gate.findings).filter(|it| !it.is_error());
        for finding in decided.iter().flat_map(|gate| &gate.findings).chain(of_waiting) {
            match finding.severity {
                Severity::Error => errors.push(finding),
                _ if finding.waiver.is_some() => waived.push(finding),
                _ if finding.expectation.is_some() => old_tests.push(finding),
                Severity::Warning => warnings.push(finding),
                Severity::Info => {}
            }
        }
        let mut text = String::new();
        text.extend(approval.map(|how| format!("#### Waiting for approval\n\n{how}\n\n")));
        for (title, findings) in [("Errors", errors), ("Waived", waived)] {
            text.extend(
                (!findings.is_empty()).then(|| format!("#### {title}\n\n{}", block(&findings))),
            );
        }
        if let Some(examination) = self.examination.as_ref().filter(|it| it.passed == 0) {
            text += &format!(
                "**No independent test vouches for this change.** {}\n\n",
                summary_of(examination)
            );
        }
        if !old_tests.is_empty() {
            let changes = String::from_iter(old_tests.into_iter().map(old_and_new));
            text += &format!(
                "#### Old tests that change\n\n{}\n\n",
                fenced_as("diff", &text::head(&changes, MAX_FINDINGS))
            );
        }
        if !warnings.is_empty() {
            let lines = warnings.iter().map(|it| format!("{}{}", prefix(it), it.message));
            let lines = Vec::from_iter(lines).join("\n");
            text += &format!("#### Warnings\n\n{}\n\n", fenced(&text::head(&lines, MAX_FINDINGS)));
        }
        text
    }

    /// Each scenario with its test, and then, folded, all that passed.
    pub fn evidence(&self) -> String {
        let mut text = String::from("### Evidence\n\n");
        if !self.evidence.is_empty() {
            let rows = self.evidence.iter().map(|row| {
                let test = row.test.as_deref().map_or("none".to_owned(), code);
                table_line([&row.scenario, &test, row.before(), &row.now()])
            });
            let rows = text::head(&rows.collect::<String>(), MAX_EVIDENCE).into_owned();
            text += &format!(
                "| Scenario | Test | Before the change | Now |\n|---|---|---|---|\n{rows}\n"
            );
        }
        text.extend(self.examination.iter().map(|it| summary_of(it) + "\n\n"));

        let (failed, others): (Vec<&GateResult>, Vec<&GateResult>) =
            self.gates.iter().partition(|gate| gate.status == Status::Fail);
        if !failed.is_empty() {
            text += &gates_table(&failed);
        }
        let mut details = gates_table(&others);
        if !self.projects.is_empty() {
            let mut projects: Vec<&ProjectReport> = self.projects.iter().collect();
            projects.sort_by_key(|project| !project.ran);
            let rows = projects.iter().map(|it| table_line([&code(&it.path), &whether_it_ran(it)]));
            let rows = text::head(&rows.collect::<String>(), MAX_PROJECTS).into_owned();
            details += &format!("| Project | Its tests |\n|---|---|\n{rows}\n");
        }
        let is_note = |it: &&Finding| it.severity == Severity::Info && it.expectation.is_none();
        let notes: Vec<&Finding> = self.findings().filter(is_note).collect();
        if !notes.is_empty() {
            details += &block(&notes);
        }
        text + &folded(&self.passed_and_waived(), &details)
    }

    /// The text of the examiner's tests, folded. Empty if there are none.
    pub fn examiners_tests(&self) -> String {
        let Some(examination) = self.examination.as_ref().filter(|it| !it.text.is_empty()) else {
            return String::new();
        };
        let dropped =
            examination.dropped.iter().map(|name| format!("- Dropped as wrong: {}\n", code(name)));
        let tests = secret::redact(&examination.text, &secret::of_host());
        let tests = fenced_as("diff", &text::head(&tests, MAX_EXAM));
        folded("The examiner's tests", &format!("{}\n{tests}\n\n", String::from_iter(dropped)))
    }
}

/// What came of the examiner's tests, in a sentence.
fn summary_of(examination: &Examination) -> String {
    let Examination { passed, failed, dropped, absence, .. } = examination;
    if !absence.is_empty() {
        return format!("The examiner has no tests: {absence}.");
    }
    let all = text::count(passed + failed.len() + dropped.len(), "test");
    let mut text = format!("The examiner wrote {all} without seeing the code: {passed} passed");
    if !failed.is_empty() {
        text += &format!(", {} failed", failed.len());
    }
    if !dropped.is_empty() {
        text += &format!(", and a reviewer dropped {} as wrong", dropped.len());
    }
    text + "."
}

/// A changed test, as lines of a diff under its finding.
fn old_and_new(finding: &Finding) -> String {
    let mut text = format!("@@ {}{}\n", prefix(finding), one_line(&finding.message));
    if let Some(expectation) = &finding.expectation {
        text.extend(expectation.old.iter().map(|line| format!("- {line}\n")));
        text.extend(expectation.new.iter().map(|line| format!("+ {line}\n")));
    }
    text
}

fn prefix(finding: &Finding) -> String {
    finding.place().map(|place| format!("{place}: ")).unwrap_or_default()
}

fn block(findings: &[&Finding]) -> String {
    let lines = Vec::from_iter(findings.iter().map(ToString::to_string)).join("\n");
    fenced(&text::head(&lines, MAX_FINDINGS)) + "\n\n"
}

fn fenced_as(language: &str, code: &str) -> String {
    fenced(code).replacen('\n', &format!("{language}\n"), 1)
}

fn folded(title: &str, content: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{}</details>\n\n", content.trim_start())
}

fn gates_table(gates: &[&GateResult]) -> String {
    let rows = gates.iter().map(|it| table_line([&code(it.id), it.result_word(), &it.summary]));
    format!("| Gate | Result | What asdlc saw |\n|---|---|---|\n{}\n", String::from_iter(rows))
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

impl GateResult {
    fn result_word(&self) -> &'static str {
        match self.status {
            Status::Pass if self.is_waived() => "waived",
            Status::Pass => "pass",
            Status::Fail if self.is_waiting() => "wait",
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
    use crate::gates::Verdict;
    use crate::git::Oid;

    #[test]
    fn what_passed_is_folded_and_names_stay_in_their_cells() {
        let row = |scenario: &str, test: Option<&str>, before, now| ScenarioRow {
            requirement: "Retry".into(),
            scenario: scenario.into(),
            test: test.map(Into::into),
            before,
            now,
        };
        let survivor = Finding::info("surviving-mutant", "`>` becomes `>=`").at("a.py", 3);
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
            examination: None,
            gates: vec![GateResult::new("test-strength", verdict)],
        };
        insta::assert_snapshot!(report.markdown(), @r"
        ### Evidence

        | Scenario | Test | Before the change | Now |
        |---|---|---|---|
        | Gives \| up | `a.py::t['x']` | did not build | passes |
        | Waits | none | not run | did not run |

        <details><summary>1 gate passed</summary>

        | Gate | Result | What asdlc saw |
        |---|---|---|
        | `test-strength` | pass | 1 survived |

        | Project | Its tests |
        |---|---|
        | `web` | ran, since it changed |
        | `api` | did not run, since the change does not affect it |

        ```
        a.py:3: info[surviving-mutant]: `>` becomes `>=`
        ```

        </details>
        ");
    }
}
