//! Chooses what the map says about each of the best files.

use anyhow::Result;
use serde::Serialize;

use super::entry::{Entry, Part};
use super::index::{Class, File, Index};
use super::query::Query;
use super::rank::Ranking;
use super::usage;
use crate::git::{Oid, Repo};
use crate::openspec::LivingSpec;
use crate::secret;
use crate::support::text;
use crate::syntax::{Definition, Role, SourceFile};

const FILES: [(Class, usize); 4] =
    [(Class::Code, 10), (Class::Test, 4), (Class::Spec, 3), (Class::Other, 4)];
const PARTS_PER_FILE: usize = 4;
const MAX_LINE: usize = 160;
/// A file or part that fits worse than this share of the best one is noise.
const MIN_SHARE: f32 = 0.1;

#[derive(Serialize)]
pub struct Map {
    pub commit: Oid,
    pub code: Vec<Entry>,
    pub tests: Vec<Entry>,
    pub specs: Vec<Entry>,
    pub other: Vec<Entry>,
    /// How many files were too large to read, and so count by their path alone.
    pub unread: usize,
}

impl Map {
    pub fn of(repo: &Repo, commit: &Oid, requirement: &str) -> Result<Map> {
        let index = Index::of(repo, commit)?;
        let query = Query::of(requirement);
        let ranking = Ranking::of(&index, &query)?;
        // Not the best of all files, which may be a copy of the requirement.
        let best_code = ranking.files.iter().find(|(file, _)| file.class == Class::Code);
        let floor = best_code.map_or(0.0, |(_, best)| best * MIN_SHARE);
        let best_of = |(class, limit)| ranking.above(floor, class).take(limit);
        let chosen = Vec::from_iter(FILES.into_iter().flat_map(best_of));

        let has_parts = |file: &File| file.class != Class::Other && file.words() > 0;
        let blobs = chosen.iter().filter(|file| has_parts(file)).map(|file| &file.blob);
        let mut contents = repo.read_all(blobs)?.into_iter();
        let unread = index.files.iter().filter(|file| file.slot.is_none()).count();
        let mut map = Map {
            commit: commit.clone(),
            code: Vec::new(),
            tests: Vec::new(),
            specs: Vec::new(),
            other: Vec::new(),
            unread,
        };
        for file in chosen {
            let content = has_parts(file).then(|| contents.next()).flatten().flatten();
            let entry = entry_of(file, &content.unwrap_or_default(), &ranking);
            match file.class {
                Class::Code => map.code.push(entry),
                Class::Test => map.tests.push(entry),
                Class::Spec => map.specs.push(entry),
                Class::Other => map.other.push(entry),
            }
        }
        usage::add(&mut map.code, &index, &ranking)?;
        Ok(map)
    }
}

fn entry_of(file: &File, content: &[u8], ranking: &Ranking) -> Entry {
    let path = file.path.clone();
    let text = text::decode(content);
    let definitions = best_definitions(file, content, ranking);
    let mut parts: Vec<Part> = if file.class == Class::Spec {
        let requirements = LivingSpec::from_text(path.clone(), text.into_owned()).requirements;
        let best = best(requirements, |it| ranking.fit(&it.block));
        best.iter().map(|it| part(it.line, &it.name, None)).collect()
    } else if definitions.is_empty() {
        let lines = text.lines().zip(1..).filter(|(line, _)| line.len() <= 2 * MAX_LINE);
        let best = best(lines, |(line, _)| ranking.fit(line));
        best.iter().map(|(line, number)| part(*number, line, None)).collect()
    } else {
        let as_part = |it: &Definition| part(*it.lines.start(), &it.signature, it.owner.clone());
        definitions.iter().map(as_part).collect()
    };
    parts.sort_by_key(|part| part.line);
    Entry { path, parts, definitions, ..Entry::default() }
}

fn best_definitions(file: &File, content: &[u8], ranking: &Ranking) -> Vec<Definition> {
    let Some(source) = SourceFile::parse(&file.path, content) else { return Vec::new() };
    let lines = Vec::from_iter(source.text.lines());
    let all = source.definitions(&file.path);
    let fit = |(position, definition): &(usize, &Definition)| {
        let first = *definition.lines.start();
        let mut last = *definition.lines.end();
        // The comment above it is its own, and its members' text is not.
        let before = position.checked_sub(1).map_or(0, |it| *all[it].lines.end()).min(first - 1);
        let comment = lines[before..first - 1].iter().rev().take_while(|it| !it.trim().is_empty());
        last = all.get(position + 1).map_or(last, |next| last.min(*next.lines.start()));
        let own = lines.get(first - 1 - comment.take(10).count()..last.min(lines.len()));
        let is_minor = definition.role == Role::Field || definition.for_tests;
        let fit = ranking.fit(&own.unwrap_or_default().join("\n")) + ranking.fit(&definition.name);
        if is_minor { fit / 2.0 } else { fit }
    };
    let candidates = all.iter().enumerate().filter(|(_, it)| it.role != Role::Link);
    best(candidates, fit).into_iter().map(|(_, definition)| definition.clone()).collect()
}

fn best<T>(candidates: impl IntoIterator<Item = T>, fit: impl Fn(&T) -> f32) -> Vec<T> {
    let mut scored = Vec::from_iter(candidates.into_iter().map(|it| (fit(&it), it)));
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    let floor = scored.first().map_or(0.0, |(best, _)| best * MIN_SHARE);
    let good = scored.into_iter().filter(|(fit, _)| *fit > floor);
    good.take(PARTS_PER_FILE).map(|(_, it)| it).collect()
}

/// A part with its text redacted. The map is committed, so a credential in old code would count as
/// newly added.
fn part(line: usize, text: &str, owner: Option<String>) -> Part {
    let mut text = secret::redact(text.trim(), &secret::of_host());
    if text.len() > MAX_LINE {
        text.replace_range(text.floor_char_boundary(MAX_LINE).., "…");
    }
    Part { line, text, owner }
}
