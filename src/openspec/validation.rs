//! OpenSpec's validation of a change's deltas, as far as it needs no living spec.

use std::collections::HashMap;

use camino::Utf8Path;

use super::delta::{Delta, Mention, Operation};
use super::folder::{ChangeFolder, DeltaFile};
use super::metadata::{self, SKIP_SPECS, Switch};
use super::requirement::fold;
use super::source::{File, FileSource};
use super::{living, markdown, rules};
use crate::finding::Finding;
use crate::support::paths::Portable;

pub fn check(source: &impl FileSource, folder: &ChangeFolder) -> Vec<Finding> {
    let mut findings = folder.unreadable.clone();
    findings.extend(folder.other_spec_files.iter().filter_map(|it| misplaced(source, folder, it)));
    let is_explained = !findings.is_empty();
    findings.extend(folder.deltas.iter().flat_map(check_file));

    let path = || folder.dir.slash(metadata::FILE_NAME);
    let skip = metadata::switch(source, folder.metadata.as_ref(), SKIP_SPECS);
    findings.extend(match &skip {
        Switch::Off => None,
        Switch::Broken { line, reason } => {
            let message = format!("`{SKIP_SPECS}` does not count in this file, because {reason}");
            Some(rules::SKIP_SPECS.at(path(), *line, message))
        }
        Switch::On { line } if folder.has_spec_files() => {
            Some(rules::SKIP_SPECS.at(path(), *line, "specs are skipped, yet `specs/` has files"))
        }
        Switch::On { line } => {
            Some(rules::SPECS_SKIPPED.at(path(), *line, "the change declares that no spec changes"))
        }
    });
    let is_excused = is_explained || matches!(skip, Switch::On { .. });
    if !is_excused && folder.deltas.iter().all(|spec| spec.delta.is_empty()) {
        let message = "the change adds, modifies, removes and renames no requirement";
        findings.push(rules::NO_DELTAS.at(folder.dir.slash("specs"), 1, message));
    }
    findings
}

fn misplaced(source: &impl FileSource, folder: &ChangeFolder, path: &Utf8Path) -> Option<Finding> {
    let line = if path == folder.dir.slash("specs/spec.md") {
        1
    } else if path.extension()?.eq_ignore_ascii_case("md") {
        match File::read(source, path.to_owned()) {
            Ok(file) => Delta::parse(&markdown::lines(&file?.text)).first_section?,
            Err(problem) => return Some(problem),
        }
    } else {
        return None;
    };
    let message =
        "archive would pass over this delta: it reads only `spec.md` in a capability's folder";
    Some(rules::DELTA_MISPLACED.at(path, line, message))
}

pub fn empty_delta(DeltaFile { file, delta, .. }: &DeltaFile) -> Option<Finding> {
    delta.is_empty().then(|| match delta.first_section {
        Some(line) => rules::DELTA_EMPTY.at(&file.path, line, "no section lists a requirement"),
        None => rules::DELTA_EMPTY.at(&file.path, 1, "the file has no delta section"),
    })
}

fn check_file(spec: &DeltaFile) -> Vec<Finding> {
    let path = spec.file.path.as_path();
    let delta = &spec.delta;
    let mut findings = Vec::from_iter(empty_delta(spec));
    for (_, requirement) in delta.written() {
        findings.extend(living::statement_problem(path, requirement));
        if requirement.written_scenarios().next().is_none() {
            findings.push(living::missing_scenario(path, &requirement.name, requirement.line));
        }
    }
    let oddities = [
        (rules::RENAME_UNPAIRED, &delta.unpaired, "is only half of a rename"),
        (rules::REQUIREMENT_ORPHAN, &delta.orphans, "is in no delta section, so archive drops it"),
        (rules::STRAY_HEADING, &delta.stray_headings, "is not a requirement header"),
    ];
    for (rule, mentions, what) in oddities {
        let report = |it: &Mention| rule.at(path, it.line, format!("\"{}\" {what}", it.name));
        findings.extend(mentions.iter().map(report));
    }
    findings.extend(name_clashes(path, delta));
    findings
}

fn name_clashes(path: &Utf8Path, delta: &Delta) -> Vec<Finding> {
    use Operation::{Added, Modified, Removed, Renamed};

    let mut findings = Vec::new();
    let mut duplicate = |name: &str, line, first| {
        if line != first {
            let message = format!("line {first} lists \"{name}\" in the same way");
            findings.push(rules::REQUIREMENT_DUPLICATE.at(path, line, message));
        }
    };
    let mut listed = HashMap::new();
    for (operation, name, line) in delta.entries() {
        duplicate(name, line, *listed.entry((operation, name)).or_insert(line));
    }
    let mut new_names = HashMap::new();
    for Mention { name, line } in delta.renamed.iter().map(|rename| &rename.to) {
        duplicate(name, *line, *new_names.entry(name.as_str()).or_insert(*line));
    }

    let removed: HashMap<String, usize> =
        delta.removed.iter().map(|it| (fold(&it.name), it.line)).collect();
    for (operation, name, line) in delta.entries() {
        let under = |other| Some((other, *listed.get(&(other, name))?));
        let rivals = match operation {
            Added => [under(Removed), new_names.get(name).map(|line| (Renamed, *line)), None],
            Modified => [under(Added), under(Removed), under(Renamed)],
            Renamed => [removed.get(&fold(name)).map(|line| (Removed, *line)), None, None],
            Removed => continue,
        };
        findings.extend(rivals.into_iter().flatten().map(|(other, there)| {
            let message = format!("\"{name}\" is {operation} here, and {other} on line {there}");
            rules::REQUIREMENT_CONFLICT.at(path, line, message)
        }));
    }
    findings
}
