//! The recipes that `make` and `just` run for a target.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::ecosystems::{CiCommand, SetupFiles, UNKNOWN, operands, path_from};

pub const FILES: [&str; 6] =
    ["Makefile", "GNUmakefile", "makefile", "justfile", "Justfile", ".justfile"];
/// How often a variable may refer to another.
const MAX_DEPTH: usize = 3;
const MAX_VALUE: usize = 1024;

#[derive(Default)]
struct Rule {
    prerequisites: Vec<String>,
    recipe: Vec<String>,
}

#[derive(Default)]
struct Rules {
    variables: BTreeMap<String, String>,
    by_target: BTreeMap<String, Rule>,
    first_target: Option<String>,
}

pub fn commands(make: &CiCommand, files: &dyn SetupFiles) -> Vec<CiCommand> {
    let mut start = make.clone();
    if let Some(folder) = make.values_of(&["-C"]).pop().and_then(|it| path_from(&make.folder, it)) {
        start.folder = folder;
    }
    let names = if make.program() == "make" { &FILES[..3] } else { &FILES[3..] };
    let text: String = names.iter().map(|name| files.text_in(&start.folder, name)).collect();
    let mut rules = Rules::parse(&text);

    let mut targets = Vec::new();
    for operand in operands(make.arguments(), &["-C", "-f"]) {
        match operand.split_once('=') {
            Some((name, value)) => drop(rules.variables.insert(name.into(), value.into())),
            None => targets.push(operand.to_owned()),
        }
    }
    if targets.is_empty() {
        targets.extend(rules.first_target.clone());
    }
    let run = |line: &String| {
        let command = line.trim_start_matches(['@', '-', '+']);
        let may_fail = start.may_fail || line[..line.len() - command.len()].contains('-');
        CiCommand { may_fail, ..start.clone() }.script(&rules.fill(command).replace("$$", "$"))
    };
    rules.needed_for(targets).into_iter().flat_map(|rule| &rule.recipe).flat_map(run).collect()
}

impl Rules {
    fn parse(text: &str) -> Rules {
        static ASSIGNMENT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(?:export +)?([\w.-]+)\s*[:?]*=\s*(.*)").unwrap());
        let mut rules = Rules::default();
        let mut targets: Vec<String> = Vec::new();
        let mut is_for_other_system = false;
        for line in text.replace("\r\n", "\n").replace("\\\n", " ").lines() {
            if line.starts_with("ifeq") {
                is_for_other_system = line.contains("Windows") || line.contains("Darwin");
            } else if line.starts_with("else") || line.starts_with("endif") {
                is_for_other_system = false;
            }
            if is_for_other_system {
                continue;
            }
            if line.starts_with([' ', '\t']) {
                for target in &targets {
                    rules
                        .by_target
                        .entry(target.clone())
                        .or_default()
                        .recipe
                        .push(line.trim().into());
                }
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            if let Some((_, [name, value])) = ASSIGNMENT.captures(line).map(|it| it.extract()) {
                let value =
                    value.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(value);
                rules.variables.entry(name.into()).or_insert(value.into());
            } else if let Some((heads, prerequisites)) = line.split_once(':') {
                // A recipe of `just` has parameters behind its name, which count as targets here.
                targets =
                    heads.split_whitespace().map(|it| it.trim_start_matches('@').into()).collect();
                targets.retain(|target| !target.starts_with('.'));
                rules.first_target = rules.first_target.take().or(targets.first().cloned());
                for target in &targets {
                    let rule = rules.by_target.entry(target.clone()).or_default();
                    rule.prerequisites.extend(prerequisites.split_whitespace().map(String::from));
                }
            }
        }
        rules
    }

    /// The rules of these targets and of all that they depend on, each once.
    fn needed_for(&self, mut targets: Vec<String>) -> Vec<&Rule> {
        let mut seen = BTreeSet::new();
        let mut needed = Vec::new();
        while let Some(target) = targets.pop() {
            if let Some(rule) = self.by_target.get(&target).filter(|_| seen.insert(target)) {
                targets.extend(rule.prerequisites.iter().cloned());
                needed.push(rule);
            }
        }
        needed.reverse();
        needed
    }

    /// `line` with the value of each `$(NAME)` and `{{name}}`. One that is not set is empty.
    fn fill(&self, line: &str) -> String {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$\$|\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}").unwrap()
        });
        let value = |found: &Captures| match found.get(1).or(found.get(2)).map(|it| it.as_str()) {
            None => "$$".to_owned(),
            Some("MAKE") => "make".to_owned(),
            Some(name) => match self.variables.get(name) {
                Some(value) if value.len() > MAX_VALUE => UNKNOWN.to_string(),
                value => value.cloned().unwrap_or_default(),
            },
        };
        (0..MAX_DEPTH)
            .fold(line.to_owned(), |line, _| REFERENCE.replace_all(&line, value).into_owned())
    }
}
