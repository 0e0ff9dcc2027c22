//! Chooses the instructions that fit in a prompt, and writes them out.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use camino::Utf8Path;

use super::files::Instruction;
use crate::support::text;

const MAX_BYTES: usize = 60_000;
/// The share of the texts for the whole repository. It leaves room for those nearest the change.
const MAX_GENERAL_BYTES: usize = 40_000;
/// A text is cut to the room that is left only if that much of it is worth reading.
const MIN_CUT_BYTES: usize = 4_000;
const MAX_NAMED: usize = 200;

/// How much an instruction has to do with a change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    /// It governs the whole repository.
    General,
    /// It governs a file of the change, from a folder of this depth.
    Near(Reverse<usize>),
    Far,
}

/// The section of a prompt. `about` is text that names the files which the change is about.
pub fn render(instructions: &[Instruction], about: &str) -> String {
    let paths = paths_in(about);
    let mut ranked: Vec<_> = instructions.iter().map(|it| (distance(it, &paths), it)).collect();
    ranked.sort_by_key(|(distance, _)| *distance);

    let mut sections = Vec::new();
    let mut named = Vec::new();
    let mut used = 0;
    for (distance, instruction) in ranked {
        let scopes = Vec::from_iter(instruction.scopes.iter().map(ToString::to_string));
        let title = text::one_line(&format!("{}, for {}", instruction.path, scopes.join(" and ")));
        let title = text::head(&title, 500).replace('\n', " ");
        let limit = if distance == Distance::General { MAX_GENERAL_BYTES } else { MAX_BYTES };
        let room = limit.saturating_sub(used + title.len());
        if instruction.text.len() <= room || (distance != Distance::Far && room >= MIN_CUT_BYTES) {
            let section = format!("--- {title} ---\n{}", text::head(&instruction.text, room));
            used += section.len();
            sections.push(section);
        } else {
            named.push(format!("- {title}"));
        }
    }
    if named.len() > MAX_NAMED {
        let more = named.split_off(MAX_NAMED).len();
        named.push(format!("- and {more} more"));
    }
    if !named.is_empty() {
        let title = "Left out for length. Read each before you work on what it is for";
        sections.push(format!("--- {title} ---\n{}", named.join("\n")));
    }
    sections.join("\n\n")
}

fn distance(instruction: &Instruction, paths: &[&Utf8Path]) -> Distance {
    let distances = instruction.scopes.iter().map(|scope| match scope {
        _ if scope.is_everything() => Distance::General,
        _ if scope.covers_any(paths) => Distance::Near(Reverse(scope.folder.iter().count())),
        _ => Distance::Far,
    });
    distances.min().unwrap_or(Distance::Far)
}

/// The words of `text` that look like paths.
fn paths_in(text: &str) -> Vec<&Utf8Path> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"/._-@+".contains(c));
    let words = words.map(|word| word.trim_start_matches("./").trim_end_matches('.'));
    let paths = BTreeSet::from_iter(words.filter(|word| word.contains(['/', '.'])));
    paths.into_iter().map(Utf8Path::new).collect()
}
