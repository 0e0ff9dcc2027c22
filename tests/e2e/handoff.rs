//! A change passes between a person's checkout and the container, in both directions.

use xtask::github::MergeMethod;
use xtask::story::{CHANGE, FOLDER, IMPL_PR, SPEC_BRANCH, SPEC_PR};
use xtask::world::Sample;

use crate::on_github;

#[test]
fn a_spec_written_by_hand_is_applied_in_the_container() {
    let world = on_github(&Sample::Python.script());
    world.run(&["doctor"]).success();
    world.git(&["switch", "--create", SPEC_BRANCH]);
    world.write_by_hand(Sample::Python, "spec", None);
    world.commit("Write the spec");
    assert_eq!(world.run(&["pr", "--json"]).success().json()["pr"], SPEC_PR);
    assert_eq!(world.github().pull(SPEC_PR).labels, ["asdlc:spec-review"]);
    assert!(world.run(&["status"]).success().stdout.contains("gh pr merge 34"));

    let spec_sha = world.github().merge(SPEC_PR, "lead", MergeMethod::Squash);
    assert_eq!(
        world.run(&["status", "--json"]).success().json()["changes"][0]["spec_sha"],
        spec_sha
    );
    assert_eq!(
        world.run(&["run", CHANGE, "--stage", "apply", "--json"]).success().json()["outcome"],
        "done"
    );
}

#[test]
fn work_begun_in_the_container_is_finished_by_hand() {
    let quits = "[[reply]]\nrole = 'red'\ntask = '1.2'\nrun = 'exit 1'";
    let world = on_github(&Sample::Python.script().overridden_by(quits));
    world.merge_spec(Sample::Python);
    world.run(&["run", CHANGE, "--stage", "apply"]).exits_with(3);
    assert!(world.github().pull(IMPL_PR).comments[0].body.contains("The apply stage stopped"));

    assert!(
        world.run(&["apply", CHANGE]).success().stdout.contains("Next task:\n- [ ] 1.2 Give up")
    );
    world.write_by_hand(Sample::Python, "red", Some("1.2"));
    world.run(&["test"]).exits_with(1);
    world.write_by_hand(Sample::Python, "green", Some("1.2"));
    world.run(&["test"]).success();
    let tasks = format!("{FOLDER}/tasks.md");
    world.write(&tasks, world.read(&tasks).replace("[ ]", "[x]"));
    world.commit("Give up after three tries");
    assert_eq!(world.run(&["verify", "--json"]).success().json()["ok"], true);
    world.run(&["pr"]).success();

    let work = world.github().pull(IMPL_PR);
    assert_eq!((work.is_draft, work.head_oid), (false, world.git(&["rev-parse", "HEAD"])));
    assert!(work.body.contains("`spec-tamper` | pass"), "{}", work.body);
    assert_eq!(world.run(&["run", CHANGE, "--json"]).success().json()["usage"]["agent_calls"], 0);
}
