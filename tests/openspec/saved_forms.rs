//! Files as editors and other systems save them: the same result, or a message with the cause.

use std::fs;

use crate::project::{DELTA, LIVING, PROPOSAL, Project, TASKS};

type Save = fn(&str) -> Vec<u8>;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

const FORMS: [(&str, Save); 6] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("BOM", |text| format!("\u{feff}{text}").into()),
    ("UTF-16LE", |text| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes)),
    ("UTF-16BE", |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
    ("no final line end", |text| text.trim_end().into()),
];

/// What lint and archive print and write, on a change with a fault in three of its files.
fn results(save: Save) -> [String; 4] {
    let delta = DELTA.1.replace("**THEN**", "so");
    let files = [
        PROPOSAL,
        LIVING,
        (DELTA.0, &delta),
        (TASKS.0, "## 1. Retry\n- [ ] 2.1 Try again\n"),
        ("openspec/changes/retry/clarifications.md", "- [OPEN] Q1: Which café?\n"),
    ];
    let project = Project::of(files.map(|(path, text)| (path, save(text))));
    let [lint, refused, archived] =
        ["lint --all", "archive", "archive --yes"].map(|it| project.asdlc(it).shown());
    let spec = fs::read_to_string(project.path(LIVING.0)).unwrap().replace("\r\n", "\n");
    [lint, refused, archived, spec]
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let clean = results(|text| text.into());
    assert!(clean[0].contains("failed with 1 error and 2 warnings"), "{}", clean[0]);
    for (form, save) in FORMS {
        assert_eq!(results(save), clean, "{form}");
    }
}

#[test]
fn text_that_cannot_be_decoded_is_named_and_never_merged() {
    let latin1: Save = |text| text.chars().map(|c| c as u8).collect();
    for save in [latin1, |text| utf16(text, u16::to_le_bytes)] {
        for (path, text) in [PROPOSAL, DELTA, LIVING] {
            let project = Project::sample().with(path, save(text));
            let output = project.asdlc("lint").stdout;
            let names_it = |line: &str| line.starts_with(path) && line.contains("error[encoding]");
            assert!(output.lines().any(names_it), "{output}");
            assert_eq!(project.asdlc("archive").code, i32::from(path != PROPOSAL.0), "{path}");
        }
    }
}

#[test]
fn a_name_in_another_case_is_named() {
    for (path, name, rule) in [
        (PROPOSAL.0, "Proposal.md", "file-name"),
        (TASKS.0, "TASKS.md", "file-name"),
        (DELTA.0, "SPEC.md", "delta-misplaced"),
        (DELTA.0, "spec.MD", "delta-misplaced"),
        (LIVING.0, "Spec.md", "file-name"),
        ("openspec/changes/retry/specs", "Specs", "file-name"),
    ] {
        let project = Project::sample();
        // In two steps, since a system that ignores case may take one for no change.
        fs::rename(project.path(path), project.path("moved")).unwrap();
        fs::rename(project.path("moved"), project.path(path).with_file_name(name)).unwrap();
        let run = project.asdlc("lint --all");
        assert!(run.stdout.contains(&format!("/{name}:1: error[{rule}]")), "{}", run.stdout);
        if name != "Proposal.md" {
            assert_eq!(project.asdlc("archive").code, 1, "{name}");
        }
    }
}
