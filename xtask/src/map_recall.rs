//! `cargo xtask map-recall`: maps a commit's parent with the commit's message as the requirement,
//! and looks for the source files that the commit changed. Word search gets as many guesses.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use xtask::git;

use crate::checks::build_asdlc;

const COMMITS: usize = 40;
const MAX_CHANGED: usize = 5;
const CUTS: [usize; 3] = [1, 3, 10];
const METHODS: [&str; 3] = ["code map", "word search", "word search, rare words first"];

struct Case {
    parent: String,
    message: String,
    changed: Vec<String>,
}

pub fn run(repositories: &[Utf8PathBuf]) -> Result<()> {
    let asdlc = build_asdlc("release")?;
    let home = tempfile::tempdir()?;
    let mut all = Vec::new();
    for repository in repositories {
        let mut places = Vec::new();
        for case in cases(repository)? {
            let mut map = Command::new(&asdlc);
            map.current_dir(repository).env("ASDLC_HOME", home.path());
            let map =
                map.args(["map", "--json", "--at", &case.parent, "--", &case.message]).output()?;
            ensure!(map.status.success(), "{}", String::from_utf8_lossy(&map.stderr));
            let map: Value = serde_json::from_slice(&map.stdout)?;
            let named = map["code"].as_array().into_iter().flatten();
            let named =
                named.filter_map(|entry| Some(entry["path"].as_str()?.to_owned())).collect();
            let [plain, by_rarity] = word_search(repository, &case)?;
            let place =
                |guesses: Vec<String>| guesses.iter().position(|it| case.changed.contains(it));
            places.push([named, plain, by_rarity].map(place));
        }
        report(repository.as_str(), &places);
        all.extend(places);
    }
    report("all", &all);
    Ok(())
}

fn report(name: &str, places: &[[Option<usize>; 3]]) {
    println!("{name}: {} commits, with a hit among the first {CUTS:?} files", places.len());
    for (column, method) in METHODS.iter().enumerate() {
        let hits = |cut| places.iter().filter(|row| row[column].is_some_and(|it| it < cut)).count();
        println!("  {method:30} {:?}", CUTS.map(hits));
    }
}

/// The newest commits that edit a few source files, and say why in a few words or more.
fn cases(repository: &Utf8Path) -> Result<Vec<Case>> {
    let format = "--format=%x01%P%x02%B%x02";
    let args =
        ["log", "-3000", "--no-merges", "--no-renames", "--diff-filter=M", "--name-only", format];
    let log = git::run(repository, &args)?;
    let case = |entry: &str| {
        let [parent, message, paths] = entry.split('\x02').collect::<Vec<_>>().try_into().ok()?;
        let message =
            Vec::from_iter(message.lines().filter(|it| !it.to_lowercase().contains("-by:")));
        let changed = Vec::from_iter(paths.lines().filter(|it| is_source(it)).map(str::to_owned));
        let says_why = message.iter().flat_map(|line| line.split_whitespace()).count() >= 4;
        (says_why && (1..=MAX_CHANGED).contains(&changed.len())).then(|| Case {
            parent: parent.to_owned(),
            message: message.join("\n"),
            changed,
        })
    };
    Ok(log.split('\x01').filter_map(case).take(COMMITS).collect())
}

fn is_source(path: &str) -> bool {
    let others = [
        "test",
        "tests",
        "spec",
        "testdata",
        "fixtures",
        "docs",
        "examples",
        "benches",
        "playground",
        "vendor",
    ];
    let mut parts = path.split(['/', '.', '_', '-']);
    let extension = parts.next_back().unwrap_or_default();
    ["rs", "py", "go", "java", "js", "ts", "tsx"].contains(&extension)
        && !parts.any(|part| others.contains(&part))
}

/// The source files by how many of the message's words they have, and by how rare those are.
fn word_search(repository: &Utf8Path, case: &Case) -> Result<[Vec<String>; 2]> {
    let message = case.message.to_lowercase();
    let words =
        message.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| it.len() >= 3);
    let mut scores = BTreeMap::<String, [f64; 2]>::new();
    let listing = git::run(repository, &["ls-tree", "-r", "--name-only", &case.parent])?;
    let sources = listing.lines().filter(|path| is_source(path)).count() as f64;
    let patterns = ["*.rs", "*.py", "*.go", "*.java", "*.js", "*.ts", "*.tsx"];
    for word in BTreeSet::from_iter(words) {
        let mut grep = git::command(repository);
        let found =
            grep.args(["grep", "-Iil", "-F", word, &case.parent, "--"]).args(patterns).output()?;
        let found = String::from_utf8_lossy(&found.stdout);
        let paths = found.lines().filter_map(|line| Some(line.split_once(':')?.1));
        let paths = Vec::from_iter(paths.filter(|path| is_source(path)));
        for path in &paths {
            let [count, rarity] = scores.entry((*path).to_owned()).or_default();
            *count += 1.0;
            *rarity += (sources / paths.len() as f64).ln();
        }
    }
    Ok([0, 1].map(|method| {
        let mut paths = Vec::from_iter(scores.keys().cloned());
        paths.sort_by(|one, other| scores[other][method].total_cmp(&scores[one][method]));
        paths
    }))
}
