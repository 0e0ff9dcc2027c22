//! `tasks-complete`: there are tasks, and none is open. A tick proves nothing; other gates do that.

use anyhow::Result;

use super::Verdict;
use crate::evidence::Subject;
use crate::finding::Finding;
use crate::support::text;

pub const ID: &str = "tasks-complete";

pub fn check(subject: &Subject) -> Result<Verdict> {
    let tasks = subject.tasks();
    let path = subject.change.file("tasks.md");
    let mut findings = Vec::new();
    for task in tasks.iter().filter(|task| !task.done) {
        let message = format!("task {} is open: {}", task.number, task.title);
        findings.push(
            Finding::error(ID, message, "Finish the task, and tick it.").at(&path, task.line),
        );
    }
    let summary =
        format!("{} of {} done", tasks.len() - findings.len(), text::count(tasks.len(), "task"));
    if tasks.is_empty() {
        let remedy = "List each task as `- [x] 1.1 Title`, with its `Scenario:` and `Test:` lines.";
        findings.push(Finding::error(ID, "the change has no tasks", remedy).in_file(path));
    }
    let patch = subject.change.workflows_patch();
    if subject.repo.read(&subject.head.tree, &patch)?.is_some() {
        let message = "edits of workflows are not applied";
        let remedy = "Apply the patch, and delete it.";
        findings.push(Finding::error(ID, message, remedy).in_file(patch));
    }
    Ok(Verdict::Checked { summary, findings })
}
