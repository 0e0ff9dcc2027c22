//! Two requests never share a change, and each finds its own again.

use xtask::story::{CHANGE, FOLDER, SPEC_BRANCH};
use xtask::world::World;

use crate::local;

const RETRY: &str = "# Overview\nRetry failed payments.\n";
const EXPORT: &str = "# Overview\nExport invoices as CSV.\n";

/// Saves a file outside the repository, and gives the argument that names it.
fn saved(world: &World, name: &str, content: &str) -> String {
    let path = world.home().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    format!("--from-file={path}")
}

fn change(world: &World, command: &[&str], args: &[&str]) -> String {
    let run = world.run(&[command, args, &["--json"]].concat());
    run.success().json()["change"].as_str().unwrap().to_owned()
}

fn new(world: &World, args: &[&str]) -> String {
    change(world, &["new"], args)
}

/// The change that `asdlc run` would work on.
fn found(world: &World, args: &[&str]) -> String {
    change(world, &["run", "--dry-run"], args)
}

/// Starts a change, and leaves it on its spec branch alone.
fn opened(world: &World, args: &[&str]) -> String {
    let id = new(world, args);
    world.git(&["switch", "-c", &format!("spec/{id}")]);
    world.commit("Draft the spec");
    world.git(&["switch", "main"]);
    id
}

#[test]
fn words_that_spell_one_id_get_a_change_each() {
    let world = local("");
    let long = "Make the nightly export of all customer invoices much faster from";
    let requests = [
        "Add C support",
        "Add C++ support",
        "Add C# support",
        "Treat 1 as no limit",
        "Treat -1 as no limit",
        "Rename größe",
        "Rename grüße",
        &format!("{long} 1.5 on"),
        &format!("{long} 1-5 on"),
    ];
    let ids = requests.map(|words| opened(&world, &[words]));
    assert_eq!(std::collections::BTreeSet::from_iter(&ids).len(), ids.len(), "{ids:?}");
    // The second keeps its id when the first is given up.
    world.git(&["branch", "-D", "spec/treat-1-as-no-limit"]);
    assert_eq!(requests.map(|words| found(&world, &[words])), ids);
    assert_eq!(found(&world, &["add  C++\r\nsupport."]), ids[1]);
}

#[test]
fn a_file_finds_its_change_when_edited_or_copied_and_no_other_files() {
    let world = local("");
    let first = opened(&world, &[&saved(&world, "a/prd.md", RETRY)]);
    let second = opened(&world, &[&saved(&world, "b/prd.md", EXPORT)]);
    assert_eq!(first, "overview");
    assert_ne!(first, second);

    assert_eq!(found(&world, &[&saved(&world, "c/x.md", &EXPORT.replace('\n', "\r\n"))]), second);
    let rewritten = saved(&world, "b/prd.md", "# Overview\nAll new.\n");
    assert_eq!(found(&world, &[&rewritten, &saved(&world, "schema.sql", "-- a")]), second);
    let from_one_template = saved(&world, "d/prd.md", &RETRY.replace("payments", "mails"));
    assert!(![&first, &second].contains(&&found(&world, &[&from_one_template])));
    assert_eq!(found(&world, &[&from_one_template, "--id", "overview"]), first);
    assert_eq!(found(&world, &[&from_one_template, "overview"]), first);
}

#[test]
fn the_same_words_may_bring_more_files_but_not_others() {
    let world = local("");
    let retry = saved(&world, "retry.md", RETRY);
    let export = saved(&world, "export.md", EXPORT);
    let id = new(&world, &["Do this", &retry]);
    assert_ne!(new(&world, &["Do this", &export]), id);
    assert_eq!(new(&world, &["Do this", &retry, &saved(&world, "schema.sql", "-- a")]), id);
    assert_eq!(new(&world, &[&id, &saved(&world, "more.sql", "-- b")]), id);
}

#[test]
fn an_approved_or_archived_change_takes_in_no_other_request() {
    let world = local("");
    let file = saved(&world, "prd.md", RETRY);
    new(&world, &[&file]);
    world.commit("Approve the spec");
    saved(&world, "prd.md", &format!("{RETRY}Three times.\n"));
    assert_eq!(found(&world, &[&file]), "overview");
    saved(&world, "prd.md", EXPORT);
    assert_ne!(found(&world, &[&file]), "overview");
    assert_eq!(found(&world, &[&file, "--amend", "It is about exports now"]), "overview");

    std::fs::create_dir(world.checkout().join("openspec/changes/archive")).unwrap();
    world.git(&["mv", "openspec/changes/overview", "openspec/changes/archive/2026-01-02-overview"]);
    world.commit("Archive it");
    assert_ne!(found(&world, &[&file]), "overview");
    assert_ne!(new(&world, &[&file]), "overview");
    let original = saved(&world, "copy.md", RETRY);
    assert_eq!(found(&world, &[&original]), "overview");
    assert!(world.run(&["new", &original]).exits_with(2).stderr.contains("is finished"));
}

/// With `--id`, a change is stored as the first release stored all: by its plain id, with no place.
#[test]
fn changes_of_the_first_release_are_found() {
    let world = local("");
    opened(&world, &["Add C++ support", "--id", "add-c-support"]);
    opened(&world, &[&saved(&world, "a/prd.md", RETRY), "--id", "overview"]);
    assert_eq!(found(&world, &["Add C++ support"]), "add-c-support");
    assert_ne!(found(&world, &["Add C# support"]), "add-c-support");
    let edited = saved(&world, "a/prd.md", &format!("{RETRY}Three times.\n"));
    assert_eq!(found(&world, &[&edited]), "overview");
    assert_ne!(found(&world, &[&saved(&world, "b/prd.md", EXPORT)]), "overview");
}

#[test]
fn a_run_leaves_the_change_of_another_request_alone() {
    let world = local("");
    let start = |file: &str| world.run(&["run", file, "--no-container", "--json"]);
    let first = saved(&world, "a/prd.md", "# Add payment retry\nFor cards.\n");
    assert_eq!(start(&first).success().json()["change"], CHANGE);
    assert_eq!(start(&first).success().json()["usage"]["agent_calls"], 0);
    assert!(
        !world.git(&["show", &format!("{SPEC_BRANCH}:{FOLDER}/intake/index.md")]).contains("a/prd")
    );
    let tip = world.git(&["rev-parse", SPEC_BRANCH]);

    let second = start(&saved(&world, "b/prd.md", "# Add payment retry\nFor transfers.\n"));
    assert_ne!(second.json()["change"], CHANGE);
    assert!(second.stderr.contains(&format!("pass `--id {CHANGE}`")), "{second}");
    assert_eq!(world.git(&["rev-parse", SPEC_BRANCH]), tip);
}
