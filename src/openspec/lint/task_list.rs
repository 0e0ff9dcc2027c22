//! Checks on a change's task list.

use std::collections::HashMap;

use super::placeholders;
use crate::finding::Finding;
use crate::openspec::folder::ChangeFolder;
use crate::openspec::markdown::{self, Line, is_space, trim, unindented};
use crate::openspec::metadata::Workflow;
use crate::openspec::source::{File, FileSource};
use crate::openspec::{bullet, rules, tasks};

pub fn check(
    source: &impl FileSource,
    folder: &ChangeFolder,
    has_custom_schemas: bool,
) -> Vec<Finding> {
    // Finding the workflow means parsing YAML, so it waits until the answer matters.
    let workflow = || Workflow::of(source, folder.metadata.as_ref());
    let tracked = if has_custom_schemas { workflow() } else { Workflow::BuiltIn };
    let file = match folder.file(source, tracked.tasks_file()) {
        Ok(Some(file)) => file,
        other => return other.err().into_iter().collect(),
    };
    let lines = markdown::lines(&file.text);
    let mut findings = misnumbered(&file, &lines);
    if !findings.is_empty() && !matches!(workflow(), Workflow::BuiltIn) {
        findings.clear();
    }
    findings.extend(without_checkboxes(&file, &lines));
    findings.extend(placeholders::check(&file, &lines));
    findings.extend(file.damage);
    findings
}

fn without_checkboxes(file: &File, lines: &[Line]) -> Option<Finding> {
    if lines.iter().any(|line| tasks::checkbox(line.text).is_some()) {
        return None;
    }
    let comments = markdown::comments(&file.text, lines);
    let is_item = |line: &&Line| {
        let text = unindented(line.text);
        let item = bullet::after_marker(text).filter(|_| !text.starts_with(is_space));
        // `* * *` is a horizontal rule.
        item.is_some_and(|it| it.starts_with(is_space) && it.contains(|c| !" \t*-".contains(c)))
            && !line.is_fenced()
            && !comments.iter().any(|it| it.line.number == line.number && it.opened < line.number)
    };
    let item = after_front_matter(lines).iter().find(is_item)?;
    let message = "no item has a checkbox, so the change counts as having no tasks";
    Some(rules::TASK_CHECKBOXES.at(&file.path, item.number, message))
}

fn after_front_matter<'l, 'a>(lines: &'l [Line<'a>]) -> &'l [Line<'a>] {
    let mut rules = lines.iter().filter(|line| trim(line.text) == "---").map(|line| line.number);
    match (rules.next(), rules.next()) {
        (Some(1), Some(end)) => &lines[end..],
        _ => lines,
    }
}

fn misnumbered(file: &File, lines: &[Line]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut group = None;
    let mut first_lines = HashMap::new();
    for line in lines {
        let after_hashes = unindented(line.text).strip_prefix("##");
        if let Some(title) = after_hashes.filter(|it| it.is_empty() || it.starts_with([' ', '\t']))
        {
            group = first_word(title).strip_suffix('.').filter(|it| tasks::is_number(it));
        }
        let id = tasks::checkbox(line.text).map(|task| first_word(task.text));
        let Some(group) = group else { continue };
        let Some(id) = id.filter(|id| tasks::is_id(id)) else { continue };
        let mut report =
            |message| findings.push(rules::TASK_NUMBERING.at(&file.path, line.number, message));
        let own_group = id.split('.').next().unwrap_or(id);
        if own_group.trim_start_matches('0') != group.trim_start_matches('0') {
            report(format!("task {id} stands in group {group}"));
        }
        let first = *first_lines.entry(id).or_insert(line.number);
        if first != line.number {
            report(format!("line {first} also has the number {id}"));
        }
    }
    findings
}

fn first_word(text: &str) -> &str {
    markdown::trim_start(text).split(is_space).next().unwrap_or_default()
}
