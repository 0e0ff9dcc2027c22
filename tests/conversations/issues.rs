//! Changes that start from an issue on GitHub.

use xtask::github::MergeMethod;
use xtask::story::{CHANGE, FOLDER, SPEC_BRANCH};
use xtask::world::Sample;

use crate::on_github;

#[test]
fn a_public_issue_brings_only_what_its_author_and_writers_visibly_said() {
    let world = on_github(&Sample::Python.script());
    let github = world.github();
    let number =
        github.open_issue("stranger", "Add payment retry", "It times out. <!-- UNSEEN -->");
    github.minimize_comment(github.comment(number, "lead", "UNSEEN"));
    github.comment(number, "linter[bot]", "UNSEEN");
    github.comment(number, "asdlc-bot", "<!-- asdlc:status -->\nUNSEEN");
    github.comment(number, "lead", "/asdlc");
    for count in 1..=100 {
        github.comment(number, "stranger", &format!("Again {count}."));
    }
    github.comment(number, "reviewer", "Three tries.");
    let other = github.open_issue("lead", "Other", "");
    github.comment(other, "stranger", "UNSEEN");

    let spec = |args: &[&str]| world.run(&[&["run", "--no-container", "--json"], args].concat());
    let link = format!("https://github.com/acme/payments/issues/{number}");
    assert_eq!(spec(&[&link, "--dry-run"]).success().json()["change"], format!("issue-{number}"));
    assert!(spec(&["--from-issue", "99"]).exits_with(2).stderr.contains("has no issue #99"));
    spec(&[&link, "--from-issue", &other.to_string(), "--id", CHANGE]).success();

    let page =
        |number| world.read_origin(SPEC_BRANCH, &format!("{FOLDER}/intake/issue-{number}.md"));
    assert_eq!(page(number).matches("## Comment by").count(), 101);
    assert!(page(number).ends_with("Again 100.\n\n## Comment by reviewer\n\nThree tries.\n"));
    assert!(!(page(number) + &page(other)).contains("UNSEEN"));
}

#[test]
fn the_implementation_closes_the_issue_that_it_came_from() {
    let rename = format!("cp -R {FOLDER}/. openspec/changes/$ASDLC_CHANGE");
    let mut script = Sample::Python.script().answered();
    for role in ["spec", "plan"] {
        let files = &script.reply(role, None, "<answers>").unwrap().write;
        let write = files.iter().map(|(path, text)| format!("write.'{path}' = '''{text}'''\n"));
        let reply =
            format!("[[reply]]\nrole = '{role}'\nrun = '{rename}'\n{}", String::from_iter(write));
        script = script.overridden_by(&reply);
    }
    let world = on_github(&script);
    let github = world.github();
    let issue = github.open_issue("lead", "Add payment retry", "It times out.");
    let pull_of = |stage: &str| {
        let args = [
            "run",
            "--from-issue",
            &issue.to_string(),
            "--stage",
            stage,
            "--no-container",
            "--json",
        ];
        github.pull(world.run(&args).success().json()["pr"].as_u64().unwrap())
    };
    let spec = pull_of("spec");
    assert!(spec.body.contains(&format!("the spec for #{issue}")) && !spec.body.contains("Closes"));
    github.merge(spec.number, "lead", MergeMethod::Squash);
    assert!(pull_of("apply").body.contains(&format!("\nCloses #{issue}.\n")));
}
