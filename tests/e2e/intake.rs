//! Changes that start from a ticket.

use xtask::fixtures::project_root;
use xtask::github::MergeMethod;
use xtask::story::{CHANGE, FOLDER, IMPL_PR, SPEC_PR};
use xtask::trackers::{PICTURE, Service, TOKEN, Tracker};
use xtask::world::Sample;

use crate::on_github;

/// Writes a reply's files only if the agent can read the request, and cannot read Jira's token.
fn reading_agent() -> xtask::script::Script {
    let script = Sample::Python.script();
    let mut write = String::new();
    for (path, content) in &script.reply("spec", None, "<answers>").unwrap().write {
        write += &format!("{:?} = '''\n{content}'''\n", path.as_str());
    }
    let check = format!(
        "cd {FOLDER} && grep -q 'declined card is not' intake/pay-7.md && test -s intake/shot.png \
         && grep -q 'same order_id' intake/prd.docx.md && ! env | grep -q {TOKEN} || rm proposal.md"
    );
    script.overridden_by(&format!(
        "[[reply]]\nrole = 'spec'\nrun = {check:?}\n[reply.write]\n{write}"
    ))
}

#[test]
fn a_jira_ticket_and_a_docx_become_an_implementation() {
    let mut world = on_github(&reading_agent());
    let jira = Tracker::for_world(Service::AtlassianCloud, &mut world);
    jira.edit(|ticket| ticket.attachments = vec![("shot.png", "image/png", PICTURE.into())]);
    let github = world.github();
    let docx = project_root().join("fixtures/intake/prd.docx");
    let command = ["run", "PAY-7", "--from-file", docx.as_str(), "--id", CHANGE, "--json"];

    let refused = world.run(&command);
    assert!(refused.exits_with(2).stderr.contains("prd.docx, PAY-7"), "{refused}");
    assert!(github.writes().is_empty());

    github.make_private();
    assert_eq!(world.run(&command).success().json()["outcome"], "awaiting-merge");
    assert_eq!(world.run(&command).success().json()["usage"]["agent_calls"], 0);
    github.merge(SPEC_PR, "lead", MergeMethod::Squash);
    assert_eq!(world.run(&command).success().json()["outcome"], "awaiting-merge");
    assert_eq!(github.pull(IMPL_PR).labels, ["asdlc:impl-review"]);
}
