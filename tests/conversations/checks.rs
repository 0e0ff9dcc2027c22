//! Failing CI, and a base branch that has moved.

use xtask::story::{IMPL_BRANCH, IMPL_PR};

use crate::scene::{Scene, fixer};
use crate::{CODE, FIX};

const LOG: &str = "\u{feff}2026-01-01T00:00:00.1234567Z \x1b[31mW291 trailing space\x1b[0m\r\n\
    2026-01-01T00:00:01.1234567Z using stand-in-forge-token-0001\n\
    2026-01-01T00:00:02.1234567Z ##[error]Process completed with exit code 1.\n\
    2026-01-01T00:00:03.1234567Z Post job cleanup.\n";

#[test]
fn a_failing_check_reaches_the_fixer_with_its_log_and_gets_three_rounds() {
    let scene = Scene::implemented(&fixer("W291", &format!("echo '# again' >> {CODE}")));
    let github = scene.github();
    (0..120).for_each(|at| github.finish_check(IMPL_PR, &format!("job {at}"), None));
    github.finish_check(IMPL_PR, "asdlc", Some("our own job"));
    for _ in 0..3 {
        github.finish_check(IMPL_PR, "style", Some(LOG));
        assert_eq!(scene.outcome(&["35"]), "done");
        let [(_, prompt)] = &scene.prompts()[..] else { panic!("not one call") };
        assert!(prompt.contains("`style` failed.\n```\nW291 trailing space\nusing "), "{prompt}");
        assert!(["forge-token", "cleanup", "own job"].iter().all(|it| !prompt.contains(it)));
    }
    assert!(scene.summaries(IMPL_PR)[0].contains("**Fixed:** the check [style]"));

    github.finish_check(IMPL_PR, "style", Some(LOG));
    scene.asdlc(&["35"]).exits_with(1);
    assert!(scene.needs_arbitration() && scene.roles().is_empty());
    scene.assert_at_rest(IMPL_PR);
}

#[test]
fn a_token_that_may_not_read_checks_or_set_statuses_still_serves_the_threads() {
    let scene = Scene::implemented("");
    scene.github().forbid_reading_checks();
    scene.github().fail_next("/statuses/", 403);
    let thread = scene.suggest(1, "# Cards.");
    assert!(scene.asdlc(FIX).success().stderr.contains("needs to read checks"));
    assert!(scene.state(&thread).0);
}

#[test]
fn a_moved_base_is_merged_with_no_model_and_starts_no_round_itself() {
    let scene = Scene::implemented("");
    scene.github().push("main", "lead", "Add notes", &[("notes.md", "Notes\n")]);
    assert_eq!(scene.outcome(&["35"]), "awaiting-merge");
    assert_eq!(scene.outcome(FIX), "done");
    assert_eq!(
        (scene.read_origin(IMPL_BRANCH, "notes.md"), scene.roles()),
        ("Notes\n".into(), "".into())
    );
    scene.assert_at_rest(IMPL_PR);
}

#[test]
fn a_conflict_goes_to_the_agent_and_then_through_the_gates() {
    let ours = format!("git show HEAD:{CODE} | sed 's/range(3)/range(9)/' > {CODE}");
    let script = [
        fixer("merged in, the gates fail", &format!("sed -i 's/range(9)/range(3)/' {CODE}")),
        fixer("<conflicts>", &ours),
    ];
    let scene = Scene::implemented(&script.concat());
    let theirs = scene.read(CODE).replace("Charge the card,", "Debit the card,");
    scene.github().push("main", "lead", "Add notes", &[("notes.txt", "Unrelated")]);
    let message = "Reword\n\nThe bank's own word is debit.";
    let base = scene.github().push("main", "lead", message, &[(CODE, &theirs)]);
    assert_eq!(scene.outcome(&["35"]), "done");
    let prompts = scene.prompts();
    let [(_, conflict), _] = &prompts[..] else { panic!("{prompts:#?}") };
    let (_, told) = conflict.split_once("<base-changes>").unwrap();
    assert!(told.contains(&base) && told.contains(message) && !told.contains("notes"), "{told}");
    assert!(told.lines().any(|line| line.starts_with('+') && line.contains("Debit")), "{told}");
    scene.origin_git(&["merge-base", "--is-ancestor", &base, IMPL_BRANCH]);
    assert!(scene.code().contains("range(3)"));
    scene.assert_at_rest(IMPL_PR);
}

#[test]
fn a_conflict_that_stays_is_left_to_a_person_and_sinks_nothing() {
    let scene = Scene::implemented(&fixer("<conflicts>", "true"));
    let theirs = scene.read(CODE).replace("Charge the card,", "Debit the card,");
    scene.github().push("main", "lead", "Reword", &[(CODE, &theirs)]);
    let thread = scene.suggest(1, "# Cards.");
    scene.asdlc(FIX).exits_with(1);
    assert!(scene.state(&thread).0 && scene.needs_arbitration() && !scene.code().contains("<<<"));
    assert!(scene.summaries(IMPL_PR)[0].contains("**Not fixed:** merging main"));
    scene.assert_at_rest(IMPL_PR);
}
