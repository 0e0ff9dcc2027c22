//! `cargo xtask record`, against the stand-in.

use xtask::github::ReviewState;
use xtask::world::{Sample, World};

#[test]
fn a_recorded_pull_request_plays_back_without_its_names() {
    let gh = xtask::tools::gh().unwrap();
    let real = World::on_github_with(crate::ASDLC, Sample::Rust, "busy", &gh);
    let github = real.github();
    github.review(32, "lead", ReviewState::ChangesRequested, "Ask @Outsider, or a.b@corp.test.");
    let wanted = "As Reviewer's \"note\" says:\r\n```suggestion\r\nx\r\n```";
    github.resolve(&github.open_thread_on(32, "stranger", "refunds.md", 2..=3, wanted), "lead");
    (0..100).for_each(|_| _ = github.comment(32, "lead", "Ping."));

    let url = "https://github.com/acme/payments/pull/32/files";
    let recorded = xtask::record::record(|| real.program("gh"), url).unwrap();
    for name in ["lead", "reviewer", "stranger", "linter", "outsider", "corp.test"] {
        assert!(!recorded.to_lowercase().contains(name), "{name} is in\n{recorded}");
    }
    real.write("recorded.toml", recorded);
    let fixture = real.checkout().join("recorded");
    let copy = World::on_github_with(crate::ASDLC, Sample::Rust, fixture.as_str(), &gh);
    let pull = copy.github().pull(32);
    let authors = Vec::from_iter(pull.comments[..3].iter().map(|comment| comment.author.as_str()));
    assert_eq!((pull.comments.len(), authors), (103, vec!["user-2[bot]", "ghost", "user-3"]));
    assert_eq!(pull.reviews[0].summary.body, "Ask @user-7, or someone@example.com.");
    let thread = &pull.threads[1];
    assert_eq!(thread.comments[0].body, wanted.replace("Reviewer", "user-1"));
    assert_eq!((thread.lines_above, thread.resolved_by.as_deref()), (1, Some("user-3")));
    assert_eq!(
        copy.read_origin(&pull.head, "refunds.md"),
        real.read_origin(&pull.head, "refunds.md")
    );
}
