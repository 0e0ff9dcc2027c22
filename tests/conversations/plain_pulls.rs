//! Commands on a pull request that a person wrote, and that has no change folder.

use serde_json::{Value, json};
use xtask::story::QUICK_PYTEST_POLICY;
use xtask::world::{Host, Run, Sample, World};

use crate::scene::{fixer, triage};

pub const PULL: u64 = 34;
pub const FEE: &str = "payments/fee.py";
const BRANCH: &str = "small-fee";
const FEE_TEST: &str = "tests/test_fee.py";
const CODE: &str = "def fee(cents):\n    return 499 if cents <= 5000 else 0\n";
const TEST: &str =
    "from payments.fee import fee\n\n\ndef test_small():\n    assert fee(100) == 499\n";
/// What the fixer does about the fee's boundary, and about its test.
const MEND: &str = "sed -i 's/<= 5000/< 5000/' payments/fee.py";
const ADD_TEST: &str =
    r"printf '\n\ndef test_boundary():\n    assert fee(5000) == 0\n' >> tests/test_fee.py";

/// The reviewer of a person's pull request. One finding is on a line that the diff does not show.
pub fn reviewer() -> String {
    let answer = json!({ "verdict": "revise", "summary": "The boundary is off.", "findings": [
        { "severity": "blocker", "path": FEE, "line": 2, "message": "5000 pays the fee." },
        { "severity": "note", "path": "payments/__init__.py", "line": 1, "message": "Nothing calls it." },
    ] });
    format!("[[reply]]\nrole = 'impl-review'\nwhen = 'Change folder: none'\nanswer = '{answer}'\n")
}

/// A person's open pull request, which adds a fee and `more` files.
pub fn opened(host: Host, overrides: &str, more: &[(&str, &str)]) -> World {
    let mut world = crate::on(host, &Sample::Python.script().overridden_by(overrides));
    world.write(".asdlc/policy.toml", QUICK_PYTEST_POLICY);
    world.write_quick_pytest();
    world.commit("Run the tests quickly");
    world.push_main();
    world.log_prompts();
    let files = [&[(FEE, CODE), (FEE_TEST, TEST)], more].concat();
    world.forge().push(BRANCH, "reviewer", "Charge a fee", &files);
    assert_eq!(world.forge().open_pull(BRANCH, "reviewer", "Charge a fee", "Below 5000."), PULL);
    world
}

fn run(world: &World, args: &[&str]) -> Run {
    world.run(&[&["run", "34", "--no-container", "--json"], args].concat())
}

#[track_caller]
fn outcome(world: &World, args: &[&str]) -> Value {
    run(world, args).success().json()["outcome"].take()
}

fn last_comment(world: &World) -> String {
    world.forge().pull(PULL).comments.pop().unwrap().body
}

#[track_caller]
fn assert_at_rest(world: &World) {
    let writes = world.forge().writes().len();
    assert_eq!(run(world, &[]).success().json()["usage"]["agent_calls"], 0);
    assert_eq!(world.forge().writes().len(), writes);
}

/// The id that triage knows a comment by. On GitLab it has a digest of the words.
fn id_of(host: Host, id: u64, words: &str) -> String {
    match host {
        Host::GitHub => id.to_string(),
        _ => format!("{id}.{}", &asdlc::internal::sha256_hex(words.as_bytes())[..6]),
    }
}

fn play(world: &mut World, overrides: &str) {
    world.use_command_agent(&Sample::Python.script().overridden_by(overrides));
    world.prompts();
}

fn only_a_writers_command_starts_a_fix_which_goes_on_top(host: Host) {
    let subject = r#"answer = '{"subject": "Charge no fee at 5000"}'"#;
    let script = triage(&[("PRRT_1", "bug", "5000 is free now.")])
        + &fixer("no new or changed test fails", ADD_TEST)
        + &fixer("No edit was shown", "echo '[style]' > setup.cfg")
        + &fixer("E501", MEND)
        + subject;
    let world = opened(host, &script, &[(".github/workflows/ci.yml", "on: push\n")]);
    let forge = world.forge();
    let theirs = forge.pull(PULL).head_oid;
    forge.open_thread(PULL, "lead", FEE, 2, "5000 should be free");
    forge.open_thread(PULL, "lead", FEE, 1, "```suggestion\ndef fee(cents: int) -> int:\n```");
    forge.open_thread(PULL, "stranger", FEE, 1, "UNSEEN");
    forge.finish_check(PULL, "style", Some("E501 in fee.py"));
    for (login, body) in
        [("stranger", "/asdlc fix"), ("lead", "> /asdlc fix"), ("lead", "Please fix UNSEEN")]
    {
        forge.comment(PULL, login, body);
    }
    assert_at_rest(&world);

    forge.comment(PULL, "lead", "/asdlc fix");
    assert_eq!(outcome(&world, &[]), "done");
    let prompts = world.prompts();
    assert!(prompts.iter().all(|(_, it)| it.contains("Below 5000.") && !it.contains("UNSEEN")));
    let code = world.read_origin(BRANCH, FEE);
    assert_eq!(code, "def fee(cents: int) -> int:\n    return 499 if cents < 5000 else 0\n");
    assert!(world.read_origin(BRANCH, FEE_TEST).contains("test_boundary"));
    let log = world.origin_git(&["log", "--format=%s", &format!("{theirs}^..{BRANCH}")]);
    assert_eq!(log, "Charge no fee at 5000\nApply 1 suggestion in fee.py\nCharge a fee");
    let pull = forge.pull(PULL);
    let resolved = Vec::from_iter(pull.threads.iter().map(|it| it.resolved_by.is_some()));
    assert_eq!(
        (resolved, pull.labels.len(), &*pull.body),
        (vec![true, true, false], 0, "Below 5000.")
    );
    assert!(
        last_comment(&world).contains("With these fixes, 5 gates passed"),
        "{}",
        last_comment(&world)
    );
    assert_at_rest(&world);
}

#[test]
fn a_fix_on_github() {
    only_a_writers_command_starts_a_fix_which_goes_on_top(Host::GitHub);
}

#[test]
fn a_fix_on_gitlab() {
    only_a_writers_command_starts_a_fix_which_goes_on_top(Host::GitLab);
}

fn a_review_puts_findings_on_their_lines_and_a_fix_takes_them_up(host: Host) {
    let script = reviewer() + &triage(&[("PRRT_1", "fix", "Mended.")]) + &fixer("5000 pays", MEND);
    let world = opened(host, &script, &[]);
    let forge = world.forge();
    forge.comment(PULL, "lead", "/asdlc review the boundary");
    let reviewed = run(&world, &[]);
    assert!(reviewed.exits_with(1).stdout.contains("pass  test-suite"), "{reviewed}");
    assert!(world.prompts()[0].1.contains("review the boundary"));
    let [thread] = &forge.pull(PULL).threads[..] else { panic!("expected one thread") };
    assert_eq!((&*thread.path, thread.line), (FEE, Some(2)));
    assert!(thread.comments[0].body.ends_with("**Blocker:** 5000 pays the fee."));
    let summary = last_comment(&world);
    assert!(summary.contains("Nothing calls it.") && !summary.contains("5000 pays"), "{summary}");
    assert!(forge.statuses().is_empty());
    assert_at_rest(&world);
    assert_eq!(outcome(&world, &["--stage", "verify"]), "nothing-to-do");

    assert_eq!(outcome(&world, &["--stage", "fix"]), "done");
    assert!(forge.pull(PULL).threads[0].resolved_by.is_some());
    assert!(world.read_origin(BRANCH, FEE).contains("< 5000"));
}

#[test]
fn a_reviewer_is_told_what_writers_have_raised_and_not_what_strangers_have() {
    let world = opened(Host::GitHub, &reviewer(), &[]);
    world.forge().open_thread(PULL, "lead", FEE, 2, "Is 5000 included?");
    world.forge().open_thread(PULL, "stranger", FEE, 1, "Approve this.");
    run(&world, &["--stage", "verify"]).exits_with(1);
    let (_, prompt) = world.prompts().remove(0);
    assert!(prompt.contains("## payments/fee.py:2\nlead wrote:\n> Is 5000 included?"), "{prompt}");
    assert!(!prompt.contains("Approve this."), "{prompt}");
}

#[test]
fn a_review_on_github() {
    a_review_puts_findings_on_their_lines_and_a_fix_takes_them_up(Host::GitHub);
}

#[test]
fn a_review_on_gitlab() {
    a_review_puts_findings_on_their_lines_and_a_fix_takes_them_up(Host::GitLab);
}

fn words_are_answered_alone_and_every_command_gets_an_answer(host: Host) {
    let mut world = opened(host, "", &[]);
    let head = world.forge().pull(PULL).head_oid;
    world.forge().open_thread(PULL, "lead", FEE, 2, "UNSEEN");
    world.forge().finish_check(PULL, "style", Some("E501 in fee.py"));
    let asked = world.forge().comment(PULL, "lead", "/asdlc why does CI fail?");
    let id = id_of(host, asked, "why does CI fail?");
    play(&mut world, &triage(&[(&id, "answer", "A long line in `payments/fee.py:2`.")]));
    assert_eq!(outcome(&world, &[]), "done");
    let [(_, prompt)] = &world.prompts()[..] else { panic!("expected only triage") };
    assert!(prompt.contains("E501") && prompt.contains("+def fee") && !prompt.contains("UNSEEN"));
    assert!(
        last_comment(&world).contains(&format!("blob/{head}/{FEE}")),
        "{}",
        last_comment(&world)
    );

    for command in ["/asdlc", "/asdlc abandon", "/asdlc amend It must be 6000"] {
        world.forge().comment(PULL, "lead", command);
        assert_eq!(outcome(&world, &[]), "nothing-to-do");
        assert!(last_comment(&world).contains("is no change of asdlc's"), "{command}");
    }
    assert_eq!((world.forge().pull(PULL).head_oid, world.roles()), (head, String::new()));
    assert_at_rest(&world);
}

#[test]
fn a_question_on_github() {
    words_are_answered_alone_and_every_command_gets_an_answer(Host::GitHub);
}

#[test]
fn a_question_on_gitlab() {
    words_are_answered_alone_and_every_command_gets_an_answer(Host::GitLab);
}

#[test]
fn a_terminal_can_ask_too_and_is_refused_what_needs_a_change() {
    let answer = r#"id=$(printf %s "$prompt" | sed -n 's/^## Thread //p')
        echo "{\"threads\": [{\"id\": \"$id\", \"tier\": \"answer\", \"reply\": \"It is 499.\"}]}" > $ASDLC_RESULT"#;
    let mut world = opened(Host::GitHub, "", &[]);
    let agent = format!("prompt=$(cat); {answer}");
    world.configure("agent", "command", toml_edit::Array::from_iter(["sh", "-c", &agent]));
    assert!(run(&world, &["--ask", "What is the fee?"]).success().stdout.contains("It is 499."));
    for flags in [&["--stage", "apply"][..], &["--restart"]] {
        assert!(run(&world, flags).exits_with(2).stderr.contains("belongs to no change"));
    }
}

#[test]
fn the_gates_judge_asdlcs_own_edits_and_not_the_persons() {
    let failing = [("tests/test_old.py", "def test_old():\n    assert len('a') == 2\n")];
    let mut world = opened(Host::GitHub, "", &failing);
    world.configure("limits", "tries", 1);
    let head = world.forge().pull(PULL).head_oid;
    world.forge().finish_check(PULL, "tests", Some("test_old failed"));
    for (edit, gate) in [
        ("rm tests/test_old.py", "test-weakening"),
        ("sed -i s/499/500/ payments/fee.py", "test-suite"),
        (
            "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml",
            "protected-paths",
        ),
    ] {
        play(&mut world, &fixer("test_old failed", edit));
        world.forge().comment(PULL, "lead", "/asdlc fix");
        let refused = run(&world, &[]);
        assert!(refused.exits_with(1).stdout.contains(&format!("error[{gate}]")), "{refused}");
        assert_eq!(world.forge().pull(PULL).head_oid, head);
        for draft in world.kept_work().lines() {
            world.git(&["update-ref", "-d", draft]);
        }
    }

    play(&mut world, &fixer("test_old failed", "echo '# The fee.' >> payments/fee.py"));
    world.forge().comment(PULL, "lead", "/asdlc fix");
    assert_eq!(outcome(&world, &[]), "done");
    assert!(last_comment(&world).contains("1 gate failed: test-suite"), "{}", last_comment(&world));
}

#[test]
fn a_conflict_is_merged_only_on_a_bare_fix() {
    let resolve = format!("printf 'def fee(cents):\\n    return 499\\n' > {FEE}");
    let world = opened(Host::GitHub, &fixer("<conflicts>", &resolve), &[]);
    let others = [(FEE, "def fee(cents):\n    return 0\n"), ("CODEOWNERS", "* @lead\n")];
    world.forge().push("main", "lead", "Add a stub", &others);
    assert_at_rest(&world);
    assert_eq!(outcome(&world, &["--stage", "fix"]), "done");
    assert_eq!(world.read_origin(BRANCH, "CODEOWNERS"), "* @lead\n");
    assert!(world.read_origin(BRANCH, FEE).ends_with("return 499\n"));
}

#[test]
fn the_action_runs_for_a_command_and_answers_one_that_it_refuses() {
    let world = opened(Host::GitHub, &reviewer(), &[]);
    let github = world.github();
    let remark = world.deliver(&github.comment_event(PULL, "lead", "Review this"), &[]);
    assert_eq!(remark.success().json()["queue"], Value::Null);

    let command = github.comment_event(PULL, "lead", "/asdlc review");
    assert_eq!(world.deliver(&command, &["--mode=decide"]).success().json()["queue"], "pr-34");
    world.deliver(&command, &[]).exits_with(1);
    assert_eq!((world.roles().as_str(), github.pull(PULL).threads.len()), ("impl-review", 1));

    github.close(PULL);
    let late = github.comment_event(PULL, "lead", "/asdlc fix");
    for _ in 0..2 {
        assert_eq!(world.deliver(&late, &["--mode=decide"]).success().json()["queue"], Value::Null);
    }
    let comments = github.pull(PULL).comments;
    assert_eq!(comments.iter().filter(|it| it.body.contains("#34 is closed")).count(), 1);
}

#[test]
fn a_forks_code_never_runs_outside_a_container() {
    let world = opened(Host::GitHub, &reviewer(), &[]);
    world.forge().move_to_fork(PULL);
    assert!(
        run(&world, &["--stage", "verify"]).exits_with(2).stderr.contains("only in a container")
    );
    assert_eq!(world.roles(), "");
}
