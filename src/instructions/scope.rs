//! The part of a repository that an instruction file governs.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};

use super::places::Place;
use crate::support::patterns::Patterns;

/// The keys under which Claude Code, Cursor and Copilot list a rule's files.
const GLOB_KEYS: [&str; 3] = ["paths", "globs", "applyTo"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    /// Empty for the whole repository.
    pub folder: Utf8PathBuf,
    condition: Condition,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Condition {
    #[default]
    Always,
    /// For the files in the folder that fit one of these globs.
    Globs(Vec<String>),
    /// For work that fits this description, which may be empty.
    WhenRelevant(String),
}

impl Scope {
    /// The scope of the file at `place`, and its `text` without the front matter that gives it.
    pub fn of(place: Place, text: &str) -> (Scope, &str) {
        let parts = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
        let (front_matter, body) = parts.filter(|_| place.is_rule).unwrap_or(("", text));
        (Scope { folder: place.folder, condition: condition_in(front_matter) }, body)
    }

    pub fn is_everything(&self) -> bool {
        *self == Scope::default()
    }

    /// Whether it is known to govern one of `paths`.
    pub fn covers_any(&self, paths: &[&Utf8Path]) -> bool {
        let mut inside = paths.iter().filter_map(|path| path.strip_prefix(&self.folder).ok());
        match &self.condition {
            Condition::Always => inside.next().is_some(),
            Condition::Globs(globs) => Patterns::try_from(globs.clone())
                .is_ok_and(|patterns| inside.any(|path| patterns.cover(path))),
            Condition::WhenRelevant(_) => false,
        }
    }
}

/// Front matter is read by lines, since Cursor's `globs: *.ts` is no YAML.
fn condition_in(front_matter: &str) -> Condition {
    let value = |key| value_of(front_matter, key);
    let globs = GLOB_KEYS.into_iter().filter_map(value).flat_map(|list| items(&list));
    let globs: Vec<String> = globs.collect();
    let switch = value("alwaysApply").or_else(|| value("trigger"));
    let fits_all = globs.iter().any(|glob| matches!(glob.as_str(), "**" | "**/*"));
    match switch.as_deref() {
        Some("true" | "always_on") => Condition::Always,
        _ if fits_all => Condition::Always,
        _ if !globs.is_empty() => Condition::Globs(globs),
        Some(_) => Condition::WhenRelevant(unquoted(&value("description").unwrap_or_default())),
        None => Condition::Always,
    }
}

/// The value of `key`. The items of a list below it are joined by commas.
fn value_of(front_matter: &str, key: &str) -> Option<String> {
    let mut lines = front_matter.lines();
    let first = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    let below = lines.take_while(|line| line.starts_with([' ', '\t', '-']));
    let parts = [first].into_iter().chain(below).map(|it| it.trim().trim_start_matches("- "));
    Some(Vec::from_iter(parts.filter(|part| !part.is_empty())).join(", "))
}

/// The items of a list, with or without brackets. A comma within braces belongs to a glob.
fn items(list: &str) -> Vec<String> {
    let inside = list.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(list);
    let mut depth = 0;
    let parts = inside.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth <= 0
    });
    parts.map(unquoted).filter(|item| !item.is_empty()).collect()
}

fn unquoted(text: &str) -> String {
    text.trim().trim_matches(['"', '\'']).to_owned()
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let folder = match self.folder.as_str() {
            "" => "the whole repository".to_owned(),
            folder => format!("{folder}/"),
        };
        match &self.condition {
            Condition::Always => f.write_str(&folder),
            Condition::Globs(globs) if self.folder == "" => f.write_str(&globs.join(", ")),
            Condition::Globs(globs) => write!(f, "{} in {folder}", globs.join(", ")),
            Condition::WhenRelevant(about) if about.is_empty() => {
                write!(f, "{folder}, where it is relevant")
            }
            Condition::WhenRelevant(about) => write!(f, "{folder}, where this fits: {about}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rule(front_matter: &str) -> Scope {
        let text = format!("---\n{front_matter}\n---\nBody");
        let (scope, body) = Scope::of(Place { folder: "web".into(), is_rule: true }, &text);
        assert_eq!(body.trim(), "Body");
        scope
    }

    #[test]
    fn each_agents_front_matter_is_understood() {
        for front_matter in [
            "paths:\n  - \"src/**/*.{ts,tsx}\"\n  - '*.css'\nother: x",
            "globs: src/**/*.{ts,tsx},*.css\nalwaysApply: false",
            "globs: [\n  \"src/**/*.{ts,tsx}\",\n  \"*.css\"\n  ]",
            "applyTo: \"src/**/*.{ts,tsx}, *.css\"",
        ] {
            let scope = rule(front_matter);
            assert_eq!(scope.to_string(), "src/**/*.{ts,tsx}, *.css in web/", "{front_matter}");
            assert!(scope.covers_any(&["web/src/a/b.tsx".as_ref()]));
            assert!(!scope.covers_any(&["src/a.ts".as_ref(), "web/a.ts".as_ref()]));
        }
        assert_eq!(rule("globs: *.ts\nalwaysApply: true").to_string(), "web/");
        assert_eq!(rule("applyTo: '**'").to_string(), "web/");
        assert_eq!(
            rule("description: Migrations\nglobs:\nalwaysApply: false").to_string(),
            "web/, where this fits: Migrations"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_front_matter_reaches_out_of_the_folder(
            front_matter in r"(globs:|paths:|\n  - |\[|\]|\{|\}|,|\*|\.\./|/|é|'){0,10}",
        ) {
            prop_assert!(!rule(&front_matter).covers_any(&["api/é".as_ref()]));
        }
    }
}
