//! What a pull request is for, and the gates of those that implement nothing.
//!
//! Only the diff decides. The author chooses a branch's name and its labels.

mod archived;

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8Path;

use crate::adoption;
use crate::approval::{Approval, Candidate};
use crate::change::{ChangeId, Track};
use crate::evidence::Subject;
use crate::finding::Finding;
use crate::gates::{
    GateResult, Report, Verdict, diff_hygiene, protected_paths, secrets, spec_lint,
};
use crate::git::FileChange;
use crate::openspec::archive::ARCHIVE_DIR;

pub use archived::{Archived, archive};

#[derive(Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It writes, amends or withdraws these specs, and does nothing else.
    Spec(Vec<ChangeId>),
    Implementation(ChangeId),
    Archive(Vec<ChangeId>),
    /// It touches no change's folder.
    Other,
}

type Check = fn(&Subject) -> Result<Verdict>;

const DIFF_GATES: [(&str, Check); 3] = [
    (protected_paths::ID, protected_paths::check),
    (secrets::ID, secrets::check),
    (diff_hygiene::ID, diff_hygiene::check),
];
const SPEC_REQUIRED: &str = "spec-required";

impl Candidate<'_> {
    pub fn purpose(&self) -> Result<Purpose> {
        let fork = self.repo.merge_base(self.base_tip, &self.head.id)?;
        let changes = self.repo.changes(&fork.tree, &self.head.tree)?;
        Ok(Purpose::of(&adoption::without_fixes(self.repo, &fork.tree, &changes)?))
    }

    pub fn check_specs(&self, changes: &[ChangeId]) -> Result<Report> {
        let mut gates: Vec<GateResult> = Vec::new();
        for change in changes {
            let mut subject = self.subject(change, Track::Spec)?;
            subject.changes.retain(|it| it.path.starts_with(change.dir()));
            let is_withdrawn = self.repo.files(&self.head.tree, &[&change.dir()])?.is_empty();
            gates.push(GateResult::new(
                spec_lint::ID,
                match is_withdrawn {
                    true => Verdict::Skipped(format!("{change} is withdrawn")),
                    false => spec_lint::check(&subject)?,
                },
            ));
            // `secrets` reads every commit, whichever change it is asked about.
            let is_done = |id| id == secrets::ID && change != &changes[0];
            gates.extend(run(&subject, DIFF_GATES.iter().filter(|(id, _)| !is_done(*id)))?);
        }
        Ok(Report::new(&self.subject(&changes[0], Track::Spec)?, Vec::new(), gates))
    }

    pub fn check_archive(&self, changes: &[ChangeId]) -> Result<Report> {
        let subject = self.subject(&changes[0], Track::Spec)?;
        let gates = vec![
            GateResult::new(archived::ID, archived::check(&subject, changes)?),
            GateResult::new(secrets::ID, secrets::check(&subject)?),
        ];
        Ok(Report::new(&subject, Vec::new(), gates))
    }

    pub fn check_diff(&self) -> Result<Report> {
        // The gates' remedies name the change that could approve a path.
        let some_change = ChangeId::existing("ID").expect("it is a plain name");
        let subject = self.subject(&some_change, Track::Impl)?;
        let mut gates = run(&subject, DIFF_GATES.iter())?;
        if self.settings.require_spec {
            let findings = vec![Finding::error(
                SPEC_REQUIRED,
                "the policy demands a spec, and this pull request touches no change",
                "Get a spec merged, and tick its tasks in this pull request.",
            )];
            let verdict = Verdict::Checked { summary: "no change".into(), findings };
            gates.push(GateResult::new(SPEC_REQUIRED, verdict));
        }
        let change = ChangeId::existing("(no change)").expect("it is a plain name");
        Ok(Report { change, ..Report::new(&subject, Vec::new(), gates) })
    }

    fn subject<'a>(&'a self, change: &'a ChangeId, track: Track) -> Result<Subject<'a>> {
        let Candidate { repo, settings, base_tip, head } = self;
        Subject::new(repo, settings, (change, track), &Approval::Missing, base_tip, head)
    }
}

fn run<'a>(
    subject: &Subject,
    gates: impl Iterator<Item = &'a (&'static str, Check)>,
) -> Result<Vec<GateResult>> {
    gates.map(|(id, check)| Ok(GateResult::new(id, check(subject)?))).collect()
}

impl Purpose {
    fn of(diff: &[FileChange]) -> Purpose {
        let touched = BTreeSet::from_iter(diff.iter().filter_map(|it| ChangeId::of_path(&it.path)));
        let touched = Vec::from_iter(touched);
        let written =
            |path: &Utf8Path| diff.iter().any(|it| it.new.is_some() && it.path.starts_with(path));
        let has_tasks = |change: &ChangeId| written(&change.file("tasks.md"));
        // Ticks alone would pass a change off as implemented.
        let only_ticks = |change: &ChangeId| {
            has_tasks(change) && !change.locked_paths().iter().any(|it| written(it))
        };

        if touched.is_empty() {
            Purpose::Other
        } else if written(ARCHIVE_DIR.as_ref()) {
            Purpose::Archive(touched)
        } else if diff.iter().all(|it| ChangeId::of_path(&it.path).is_some())
            && !touched.iter().any(only_ticks)
        {
            Purpose::Spec(touched)
        } else {
            // Any other change's files fail `protected-paths`.
            let change = touched.iter().find(|it| has_tasks(it)).unwrap_or(&touched[0]);
            Purpose::Implementation(change.clone())
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Purpose::Spec(_) => "spec",
            Purpose::Implementation(_) => "implementation",
            Purpose::Archive(_) => "archive",
            Purpose::Other => "other",
        }
    }
}
