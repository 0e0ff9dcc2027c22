//! Who uses and who tests the definitions that the map shows.

use anyhow::Result;
use camino::Utf8Path;

use super::entry::Entry;
use super::index::{Class, Index};
use super::rank::{Ranking, topic};
use super::terms::{Place, Term, Terms};
use crate::syntax::{self, Language};

const USERS_SHOWN: usize = 3;
const TESTS_SHOWN: usize = 2;

/// Adds the users and the tests to each entry. One pass over the files, the best first, serves
/// every entry.
pub fn add(entries: &mut [Entry], index: &Index, ranking: &Ranking) -> Result<()> {
    let tests = ranking.files.iter().filter(|(file, _)| file.class == Class::Test);
    let tests = Vec::from_iter(tests.map(|(file, _)| (topic(&file.path), &file.path)));
    let mut sought = Vec::new();
    for entry in entries {
        let language = Language::of(&entry.path);
        let own_topic = topic(&entry.path);
        let same_name =
            tests.iter().filter(|it| it.0 == own_topic && Language::of(it.1) == language);
        // A common name, such as `list`, is found all over. The nearest is its own.
        let shared =
            |test: &Utf8Path| entry.path.iter().zip(test).take_while(|(a, b)| a == b).count();
        let nearest = same_name.map(|it| it.1).min_by_key(|test| std::cmp::Reverse(shared(test)));
        entry.tested_by.extend(nearest.cloned());

        let clues = entry.definitions.iter().map(|it| syntax::clues_to_use(&entry.path, it));
        let terms = |clues: Vec<String>| Vec::from_iter(clues.iter().map(|name| Term::name(name)));
        let clues = Vec::from_iter(clues.filter(|clues| !clues.is_empty()).map(terms));
        sought.extend((!clues.is_empty()).then_some((entry, language, clues)));
    }

    for (file, _) in &ranking.files {
        let language = Language::of(&file.path);
        if file.class == Class::Other || sought.iter().all(|it| it.1 != language) {
            continue;
        }
        let terms = index.terms(file)?;
        for (entry, _, clues) in sought.iter_mut().filter(|it| it.1 == language) {
            if entry.path == file.path || !clues.iter().any(|clues| uses(&terms, clues)) {
                continue;
            }
            let (shown, limit) = match file.class {
                Class::Test => (&mut entry.tested_by, TESTS_SHOWN),
                _ => (&mut entry.used_by, USERS_SHOWN),
            };
            if shown.len() < limit && !shown.contains(&file.path) {
                shown.push(file.path.clone());
            }
            entry.users += usize::from(file.class == Class::Code);
        }
    }
    Ok(())
}

/// A file that defines the name itself most likely means its own.
fn uses(terms: &Terms, clues: &[Term]) -> bool {
    clues.iter().all(|clue| terms.has(*clue)) && terms.count(clues[0], Place::Defined) == 0
}
