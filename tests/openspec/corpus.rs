//! Replays cases recorded from OpenSpec itself.

use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use crate::project::{Project, Run, files_below};

const VARIABLE: &str = "XTASK_OPENSPEC_CORPUS";

#[test]
#[ignore = "needs XTASK_OPENSPEC_CORPUS"]
fn every_recorded_case_agrees_with_openspec() {
    let corpus = env::var_os(VARIABLE).unwrap_or_else(|| panic!("{VARIABLE} is not set"));
    let folders = fs::read_dir(&corpus).expect("the corpus is a folder");
    let cases =
        Vec::from_iter(folders.map(|it| it.unwrap().path()).filter(|it| it.join("input").exists()));
    assert!(!cases.is_empty(), "{corpus:?} holds no case");
    let disagreements = Vec::from_iter(cases.iter().flat_map(|case| {
        replay(case).into_iter().map(move |what| format!("{}: {what}", case.display()))
    }));
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    println!("All {} OpenSpec corpus cases agree.", cases.len());
}

/// The points on which asdlc and the recording differ.
fn replay(case: &Path) -> Vec<&'static str> {
    let expected: Value =
        serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
    let project = Project::of(files_below(&case.join("input")));
    let id = expected["change"].as_str().unwrap();
    let lint = |flags: &str| project.asdlc(&format!("lint {id} {flags}")).code;
    let validate = &expected["validate"];
    let archives = expected["archive"]["ok"] == true;
    let mut checks = vec![
        ("normal verdict", validate["normal"]["exit"] == lint("--rules openspec")),
        ("strict verdict", validate["strict"]["exit"] == lint("--rules openspec --strict")),
        ("lint foresees the refusal", archives || lint("") == 1),
        ("living specs' verdicts", specs_agree(&project, &expected["specs_before"])),
    ];

    let before = project.files("");
    let change = project.files(&format!("openspec/changes/{id}"));
    let flags = expected["archive_args"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let run = Run::of(project.asdlc_command("archive --yes --json").arg(id).args(flags));
    checks.push(("archive's exit code", expected["archive"]["exit"] == run.code));
    match run.json()["archived_as"].as_str() {
        None => checks.push(("a refusal changes no file", project.files("") == before)),
        Some(folder) => {
            let name = expected["archive"]["archived_as"].as_str().unwrap_or_default();
            let specs = files_below(&case.join("archived/openspec/specs"));
            checks.extend([
                ("archived specs", project.files("openspec/specs") == specs),
                ("archived specs' verdicts", specs_agree(&project, &expected["specs_after"])),
                ("archive's name", folder.ends_with(name.trim_start_matches("{date}"))),
                ("the change moves unaltered", project.files(folder) == change),
                ("the change is gone", !project.path("openspec/changes").join(id).exists()),
            ]);
        }
    }
    checks.into_iter().filter(|(_, agrees)| !agrees).map(|(what, _)| what).collect()
}

fn specs_agree(project: &Project, recorded: &Value) -> bool {
    let report = project.asdlc("lint --all --rules openspec --strict --json").json();
    let specs = report["items"].as_array().unwrap().iter().filter(|item| item["kind"] == "spec");
    let ours = specs.map(|spec| {
        let has_error =
            spec["findings"].as_array().unwrap().iter().any(|it| it["severity"] == "error");
        (spec["id"].as_str().unwrap(), json!([!has_error, spec["ok"]]))
    });
    let recorded = recorded.as_object().into_iter().flatten();
    let theirs = recorded.map(|(id, it)| (id, json!([it["valid"], it["valid_strict"]])));
    Value::from_iter(ours) == Value::from_iter(theirs)
}
