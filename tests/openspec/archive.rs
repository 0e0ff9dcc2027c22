use std::fs;

use insta::assert_snapshot;

use crate::project::{DELTA, LIVING, Project, TASKS};

#[test]
fn a_finished_change_is_archived_once() {
    let project = Project::sample();
    assert_snapshot!(project.asdlc("archive").shown(), @"
    openspec/specs/pay/spec.md: written (1 added, 0 modified, 0 removed, 0 renamed)
    retry is archived in openspec/changes/archive/DATE-retry
    (stderr) Commit these edits, and bring them to the base branch.
    exit 0
    ");
    let merged = format!("{}{}", LIVING.1, DELTA.1.trim_start_matches("## ADDED Requirements\n"));
    assert_eq!(fs::read_to_string(project.path(LIVING.0)).unwrap(), merged);

    let archived = project.files("");
    assert_snapshot!(project.asdlc("archive retry").shown(), @"
    retry is archived in openspec/changes/archive/DATE-retry
    (stderr) retry was archived already.
    exit 0
    ");
    assert_snapshot!(project.asdlc("lint retry").shown(), @r#"
    (stderr) error: `retry` is finished: it is in openspec/changes/archive/DATE-retry
    (stderr) next: Start a change with `asdlc new "<what you want>"`.
    exit 2
    "#);
    assert_eq!(project.files(""), archived);
}

#[test]
fn without_a_terminal_open_tasks_need_yes() {
    let project = Project::sample().with(TASKS.0, "- [ ] 1.1 Try again\n");
    let before = project.files("");
    assert_snapshot!(project.asdlc("archive retry").shown(), @"
    (stderr) error: retry has 1 open task
    (stderr) next: Finish and tick them, or pass --yes to archive it anyway.
    exit 1
    ");
    assert_eq!(project.files(""), before);
    assert_snapshot!(project.asdlc("archive retry --yes --json").shown(), @r#"
    {"version":1,"ok":true,"change":"retry","archived_as":"openspec/changes/archive/DATE-retry","specs":[{"path":"openspec/specs/pay/spec.md","action":"written","added":1,"modified":0,"removed":0,"renamed":0}],"findings":[]}
    exit 0
    "#);
}

#[test]
fn one_bad_delta_keeps_every_spec_as_it_was() {
    let modifies_nothing = DELTA.1.replace("ADDED", "MODIFIED");
    let project =
        Project::sample().with("openspec/changes/retry/specs/ship/spec.md", modifies_nothing);
    let before = project.files("");
    assert_snapshot!(project.asdlc("archive --yes").shown(), @r#"
    (stderr) openspec/changes/retry/specs/ship/spec.md:3: error[merge-conflict]: cannot merge into openspec/specs/ship/spec.md: there is no "Retry" (the capability has no requirement yet)
    (stderr)   fix: Use the living spec's exact names: ADDED for a new one, MODIFIED for one that is there.
    (stderr) error: retry cannot be archived, and nothing was changed
    exit 1
    "#);
    assert_eq!(project.files(""), before);

    let specs = project.files("openspec/specs");
    assert_eq!(project.asdlc("archive --skip-specs").code, 0);
    assert_eq!(project.files("openspec/specs"), specs);
}

#[test]
fn closed_output_does_not_stop_it_halfway() {
    let project = Project::sample();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.asdlc_command("archive");
    assert!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());

    let watched = Project::sample();
    assert_eq!(watched.asdlc("archive").code, 0);
    assert!(project.files("").into_values().eq(watched.files("").into_values()));
}

#[test]
fn runs_at_the_same_time_take_turns() {
    let delta = |name: &str| DELTA.1.replace("Retry", name);
    let names = ["a", "b", "c", "d"];
    let changes = names.map(|name| (DELTA.0.replace("retry", name), delta(name)));
    let project = Project::of(changes).with(LIVING.0, LIVING.1);
    std::thread::scope(|scope| {
        for name in names {
            let project = &project;
            scope.spawn(move || assert_eq!(project.asdlc(&format!("archive {name}")).code, 0));
        }
    });
    let merged = fs::read_to_string(project.path(LIVING.0)).unwrap();
    assert_eq!(merged.matches("### Requirement:").count(), 1 + names.len());
}

#[test]
#[cfg(unix)]
fn a_linked_change_is_refused() {
    let project = Project::sample();
    std::os::unix::fs::symlink("retry", project.path("openspec/changes/link")).unwrap();
    assert_snapshot!(project.asdlc("archive link").shown(), @"
    (stderr) error: openspec/changes/link is a symbolic link, which cannot be a change
    (stderr) next: Replace the link with the folder itself.
    exit 2
    ");
}
