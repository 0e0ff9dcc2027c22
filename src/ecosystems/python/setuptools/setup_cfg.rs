//! setuptools' settings in `setup.cfg`.

use std::ops::Range;

use super::selection::{Choice, Selection};

const OPTIONS: &str = "options";
const FINDER: &str = "options.packages.find";
const FIND_NAMESPACES: &str = "find_namespace:";

pub struct SetupCfg {
    lines: Vec<String>,
}

impl SetupCfg {
    pub fn parse(text: &str) -> SetupCfg {
        SetupCfg { lines: text.lines().map(String::from).collect() }
    }

    /// False for a file that only other tools read.
    pub fn has_settings(&self) -> bool {
        self.section("metadata").or(self.section(OPTIONS)).is_some()
    }

    pub fn choice(&self) -> Choice {
        let packages = self.list(OPTIONS, "packages");
        if packages == [FIND_NAMESPACES] {
            let list = |key: &str| self.list(FINDER, key);
            return Choice::of_finder(&list("where"), &list("include"), &list("exclude"));
        }
        if self.entry(OPTIONS, "packages").or(self.entry(OPTIONS, "py_modules")).is_some() {
            return Choice::Unaffected;
        }
        let folders = self.list(OPTIONS, "package_dir");
        let folders = folders.iter().filter_map(|pair| pair.split_once('='));
        let folders = folders.map(|(package, folder)| (package.trim(), folder.trim()));
        Choice::of_package_dirs(&Vec::from_iter(folders))
    }

    pub fn with(mut self, selection: &Selection) -> String {
        let needs_finder = !selection.include.is_empty() || !selection.exclude.is_empty();
        if needs_finder && self.entry(OPTIONS, "packages").is_none() {
            self.extend(OPTIONS, "packages", &[FIND_NAMESPACES.to_owned()]);
        }
        self.extend(OPTIONS, "py_modules", &selection.modules);
        self.extend(FINDER, "include", &selection.include);
        self.extend(FINDER, "exclude", &selection.exclude);
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }

    /// Adds `values` to a list, and makes its entry and its section if they are missing.
    fn extend(&mut self, section: &str, key: &str, values: &[String]) {
        if values.is_empty() {
            return;
        }
        let joined = values.join(", ");
        if let Some(entry) = self.entry(section, key) {
            let is_empty = self.list(section, key).is_empty();
            let last = &mut self.lines[entry.end - 1];
            if entry.len() == 1 {
                *last = format!("{}{} {joined}", last.trim_end(), if is_empty { "" } else { "," });
            } else {
                let indent = last[..indent_of(last)].to_owned();
                let added = values.iter().map(|value| format!("{indent}{value}"));
                self.lines.splice(entry.end..entry.end, added);
            }
        } else if let Some(body) = self.section(section) {
            // A line that is indented further than the key above it would continue that key.
            let first = self.lines[body.clone()].iter().find(|line| !is_blank(line));
            let indent = first.map_or(0, |line| indent_of(line));
            self.lines.insert(body.start, format!("{:indent$}{key} = {joined}", ""));
        } else {
            if self.lines.last().is_some_and(|line| !line.trim().is_empty()) {
                self.lines.push(String::new());
            }
            self.lines.extend([format!("[{section}]"), format!("{key} = {joined}")]);
        }
    }

    /// A value has an item on each line, or is one line with commas.
    fn list(&self, section: &str, key: &str) -> Vec<String> {
        let Some(entry) = self.entry(section, key) else { return Vec::new() };
        let first = self.lines[entry.start].split_once(['=', ':']).map_or("", |(_, value)| value);
        let rest = self.lines[entry.start + 1..entry.end].iter().filter(|line| !is_blank(line));
        let items: Vec<&str> = match entry.len() {
            1 => first.split(',').collect(),
            _ => [first].into_iter().chain(rest.map(String::as_str)).collect(),
        };
        items.into_iter().map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()
    }

    /// The lines of a key and its value.
    fn entry(&self, section: &str, key: &str) -> Option<Range<usize>> {
        let mut filled = self.section(section)?.filter(|at| !is_blank(&self.lines[*at])).peekable();
        while let Some(start) = filled.next() {
            let line = &self.lines[start];
            let mut end = start + 1;
            while let Some(at) = filled.next_if(|at| indent_of(&self.lines[*at]) > indent_of(line))
            {
                end = at + 1;
            }
            let name = line.split(['=', ':']).next().unwrap_or_default();
            if name.trim().to_lowercase().replace('-', "_") == key {
                return Some(start..end);
            }
        }
        None
    }

    /// The lines below a section's header.
    fn section(&self, name: &str) -> Option<Range<usize>> {
        let header = format!("[{name}]");
        let start = self.lines.iter().position(|line| line.starts_with(&header))? + 1;
        let length = self.lines[start..].iter().take_while(|line| !line.starts_with('[')).count();
        Some(start..start + length)
    }
}

/// Empty, or a comment.
fn is_blank(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || line.starts_with(['#', ';'])
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
