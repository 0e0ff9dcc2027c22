//! Large conversations, and how many calls a pull request's state takes.

use xtask::story::{CHANGE, IMPL_PR};

use crate::scene::{Scene, gh_calls, triage};
use crate::{CODE, FIX};

#[test]
fn a_hundred_threads_take_two_calls_and_one_for_each_author() {
    let scene = Scene::implemented("");
    let github = scene.github();
    github.open_thread(IMPL_PR, "stranger", CODE, 1, "Why?");
    github.copy_last_thread(IMPL_PR, 49);
    scene.remark(1, "Nice work!");
    github.copy_last_thread(IMPL_PR, 49);
    for target in ["35", CHANGE] {
        let before = gh_calls(github).len();
        assert_eq!(scene.outcome(&[target]), "awaiting-merge");
        let permission = |login| format!("/repos/acme/payments/collaborators/{login}/permission");
        let expected = ["/graphql", "/graphql", &permission("stranger"), &permission("reviewer")];
        assert_eq!(gh_calls(github)[before..], expected);
    }
}

#[test]
fn a_thousand_threads_and_one_with_250_comments_are_read_whole() {
    let mut scene = Scene::implemented("");
    let github = scene.github();
    github.resolve(&scene.remark(1, "Settled long ago."), "reviewer");
    github.copy_last_thread(IMPL_PR, 998);
    let long = scene.remark(18, "Point 1.");
    (2..=250).for_each(|at| github.reply(&long, "reviewer", &format!("Point {at}.")));
    (0..100).for_each(|_| _ = github.comment(IMPL_PR, "stranger", "+1"));
    let late = github.comment(IMPL_PR, "lead", "And one more?").to_string();
    assert_eq!((long.as_str(), github.pull(IMPL_PR).threads.len()), ("PRRT_1000", 1000));
    scene.play(&triage(&[(&long, "answer", "All taken."), (&late, "answer", "That too.")]));

    assert_eq!(scene.outcome(FIX), "done");
    let [(_, prompt)] = &scene.prompts()[..] else { panic!("not one call") };
    assert!((1..=250).all(|at| prompt.contains(&format!("Point {at}."))));
    assert!(matches!(scene.state(&long), (true, reply) if reply.ends_with("All taken.")));
    assert!(scene.summaries(IMPL_PR)[0].contains("That too."));
}

#[test]
fn threads_that_overflow_a_prompt_are_triaged_in_batches() {
    let ids = ["PRRT_1", "PRRT_2", "PRRT_3", "PRRT_4"];
    let scene = Scene::implemented(&triage(&ids.map(|id| (id, "answer", "Read."))));
    ids.iter().for_each(|id| _ = scene.remark(1, &format!("{} End of {id}", "é ".repeat(12_000))));
    assert_eq!(scene.outcome(FIX), "done");
    let prompts = scene.prompts();
    assert_eq!((prompts.len(), scene.summaries(IMPL_PR).len()), (2, 1));
    assert!(
        ids.iter().all(|id| prompts.iter().any(|(_, it)| it.contains(&format!("End of {id}"))))
    );
}
