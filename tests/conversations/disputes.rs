//! What happens when a person does not agree.

use xtask::story::IMPL_PR;

use crate::FIX;
use crate::scene::{Scene, triage};

#[test]
fn a_reopened_thread_stays_open_and_gets_no_second_reply() {
    let scene = Scene::implemented(&triage(&[("PRRT_1", "answer", "Three.")]));
    let thread = scene.remark(18, "How many?");
    scene.asdlc(FIX).success();
    scene.github().reply(&thread, "reviewer", "Thanks!");
    scene.assert_at_rest(IMPL_PR);
    scene.github().unresolve(&thread, "reviewer");
    scene.assert_at_rest(IMPL_PR);
}

#[test]
fn a_disputed_thread_is_never_resolved_again_and_goes_to_a_person_after_three_rounds() {
    let scene = Scene::implemented(&triage(&[("PRRT_1", "defer", "Out of scope.")]));
    let github = scene.github();
    let thread = scene.remark(18, "Wait between tries.");
    scene.asdlc(FIX).success();
    assert!(scene.state(&thread).0);
    for objection in ["It is in scope.", "It really is."] {
        github.reply(&thread, "reviewer", objection);
        assert_eq!(scene.outcome(FIX), "done");
        assert!(matches!(scene.state(&thread), (false, reply) if reply.contains("Out of scope.")));
    }
    assert_eq!((scene.roles().as_str(), github.issues().len()), ("triage triage triage", 1));

    github.reply(&thread, "reviewer", "I insist.");
    scene.asdlc(FIX).exits_with(1);
    assert!(scene.needs_arbitration() && scene.state(&thread).1.contains("a person must decide"));
    assert_eq!(scene.roles(), "");
    github.reply(&thread, "lead", "Let us talk tomorrow.");
    scene.assert_at_rest(IMPL_PR);

    github.reply(&thread, "lead", "/asdlc It stays out of scope.");
    assert_eq!(scene.outcome(FIX), "done");
    assert!(!scene.needs_arbitration() && !scene.state(&thread).0);
}
