//! The diffs in `fixtures/risk`, whose README gives the format.

use asdlc::internal::config::Risk;
use asdlc::internal::risk::{self, Content, File, Level, Mentions, Rating};
use asdlc::internal::syntax::{Classifier, identifiers};

const SETS: [&str; 5] = [
    include_str!("../../fixtures/risk/go.diffs"),
    include_str!("../../fixtures/risk/java.diffs"),
    include_str!("../../fixtures/risk/python.diffs"),
    include_str!("../../fixtures/risk/rust.diffs"),
    include_str!("../../fixtures/risk/script.diffs"),
];

struct Case {
    label: Level,
    name: String,
    /// Each file's path, old text and new text.
    files: Vec<[String; 3]>,
}

fn cases() -> Vec<Case> {
    let all = format!("\n{}", SETS.concat());
    let case = |text: &str| {
        let mut parts = text.split("\n@@ ");
        let (label, name) = parts.next().unwrap().split_once(' ').unwrap();
        let levels = [Level::L0, Level::L1, Level::L2, Level::L3];
        let label = levels.into_iter().find(|level| level.to_string() == label).unwrap();
        Case { label, name: name.to_owned(), files: parts.flat_map(files).collect() }
    };
    all.split("\n=== ").skip(1).map(case).collect()
}

fn files(text: &str) -> Vec<[String; 3]> {
    let (header, body) = text.split_once('\n').unwrap();
    let (path, copies) = header.split_once(" x").unwrap_or((header, "1"));
    let without = |mark| -> String {
        body.lines().filter(|it| !it.starts_with(mark)).flat_map(|it| [&it[1..], "\n"]).collect()
    };
    let file = [path.to_owned(), without('+'), without('-')];
    let copy = |n: usize| file.clone().map(|text| text.replace("{n}", &n.to_string()));
    (1..=copies.parse().unwrap()).map(copy).collect()
}

fn rate(case: &Case, save: fn(&str) -> Vec<u8>) -> Rating {
    let content =
        |text: &str| if text.is_empty() { Content::Absent } else { Content::Bytes(save(text)) };
    let changed = case.files.iter().filter(|[_, old, new]| old != new);
    let file = |[path, old, new]: &[String; 3]| File {
        is_only_in_a_program: false,
        path: path.into(),
        old: content(old),
        new: content(new),
    };
    let look_up = |names: &[&str]| {
        let mut mentions = Mentions::new();
        for [path, old, _] in &case.files {
            for name in identifiers(old).filter(|word| names.contains(word)) {
                mentions.entry(name.to_owned()).or_default().insert(path.into());
            }
        }
        Ok(mentions)
    };
    risk::rate(
        &Vec::from_iter(changed.map(file)),
        &Risk::default(),
        &Classifier::default(),
        look_up,
    )
    .unwrap()
}

fn as_utf8(text: &str) -> Vec<u8> {
    text.into()
}

#[test]
fn no_risky_diff_is_rated_lower_and_few_others_are_rated_higher() {
    let cases = cases();
    let mut lower = 0;
    let mut higher = 0;
    let mut wrong = String::new();
    for case in &cases {
        let rating = rate(case, as_utf8);
        lower += usize::from(rating.level < case.label);
        higher += usize::from(rating.level > case.label && case.label <= Level::L1);
        if rating.level != case.label {
            wrong += &format!("{} {}: {}\n", case.label, case.name, rating.signals[0]);
        }
    }
    let others = cases.iter().filter(|case| case.label <= Level::L1).count();
    println!("{} diffs: {lower} lower, {higher} of {others} higher\n{wrong}", cases.len());
    assert!(cases.len() >= 60 && lower == 0 && higher * 100 <= others * 15);
}

#[test]
fn how_a_file_is_saved_does_not_matter() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for case in cases() {
        let plain = rate(&case, as_utf8).signals;
        assert_eq!(rate(&case, windows).signals, plain, "{}", case.name);
        assert_eq!(rate(&case, utf16).signals, plain, "{}", case.name);
    }
}
