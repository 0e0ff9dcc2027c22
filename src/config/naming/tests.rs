use proptest::prelude::*;

use super::*;

fn naming(keys: &str) -> Result<Naming> {
    Naming::of_policy(Some(format!("[naming]\n{keys}").as_bytes()))
}

#[test]
fn a_name_is_tidy_with_a_ticket_and_without() {
    let change = ChangeId::from_words("add retry");
    let ticket = Ticket::named("PAY-12");
    for (template, with, without) in [
        ("feat({ticket}): {summary}", "feat(PAY-12): Do {id}", "feat: Do {id}"),
        ("[{ticket}] {summary}", "[PAY-12] Do {id}", "Do {id}"),
        ("{ticket}: {summary}", "PAY-12: Do {id}", "Do {id}"),
        ("Spec {ticket}: {summary}", "Spec PAY-12: Do {id}", "Spec: Do {id}"),
        ("feat: {ticket} - {summary}", "feat: PAY-12 - Do {id}", "feat: Do {id}"),
        ("{summary} ({id}, {ticket})", "Do {id} (add-retry, PAY-12)", "Do {id} (add-retry)"),
    ] {
        let naming = naming(&format!("impl_title = '{template}'")).unwrap();
        let title =
            |ticket| naming.title(Track::Impl, About { change: Some(&change), ticket }, "Do {id}");
        assert_eq!([title(ticket.as_ref()), title(None)], [with, without]);
    }
}

#[test]
fn a_branch_says_its_ticket_once() {
    let naming = naming("impl_branch = 'feature/{ticket}-{id}'").unwrap();
    let name = |id, ticket| {
        naming.branch(&ChangeId::from_words(id), Track::Impl, Ticket::named(ticket).as_ref())
    };
    assert_eq!(name("add retry", "PAY-12"), "feature/PAY-12-add-retry");
    assert_eq!(name("pay-12", "PAY-12"), "feature/PAY-12");
    assert_eq!(name("issue-7", "issue-7"), "feature/ISSUE-7");
    assert_eq!(name("add retry", "page-55"), "feature/add-retry");
}

#[test]
fn a_template_that_cannot_work_is_refused_with_the_reason() {
    for (keys, reason) in [
        (
            "impl_branch = 'feature/{ticket}'",
            "policy.toml:2: `naming.impl_branch` has a wrong value: it lacks {id}",
        ),
        ("impl_branch = 'f/{id}-{summary}'", "`{summary}` is not one of {id}, {ticket}"),
        ("impl_branch = 'f/{id'", "`{id` is not one of"),
        ("impl_branch = 'my work/{id}'", "`my work/add-retry` is no name for a branch"),
        ("impl_branch = '-f/{id}'", "is no name for a branch"),
        ("impl_branch = 'f/{ticket}{id}'", "must stand between"),
        ("impl_branch = 'spec/{id}'", "could be more than one branch"),
        ("spec_branch = 'spec/{id}-draft'", "could be more than one branch"),
        (
            "spec_branch = 'f/{id}'\nimpl_branch = 'f/{ticket}-{id}'",
            "could be more than one branch",
        ),
        ("spec_branch = 'f/{id}/spec'\nimpl_branch = 'f/{id}'", "git cannot hold both"),
        ("spec_title = '{id}'", "it lacks {summary}"),
        ("spec_title = \"a\\n{summary}\"", "one line"),
        ("commit = '{summary} {summary}'", "twice"),
        ("commit = \"{summary}\\n\\nSome prose\"", "is no `Key: value` trailer"),
        ("commit = \"{summary}\\nAsdlc-Spec: reviewed\"", "asdlc's own"),
    ] {
        let message = format!("{:#}", naming(keys).expect_err(keys));
        assert!(message.contains(reason), "{message}");
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn every_branch_leads_back_to_its_change(
        (spec, work) in prop::sample::select(vec![
            ("spec/{id}", "impl/{ticket}-{id}"),
            ("feature/{ticket}-{id}-spec", "feature/{ticket}-{id}"),
            ("design/{ticket}/{id}", "{ticket}-{id}"),
            ("docs/{id}_{ticket}", "feat/{ticket}/code-{id}"),
        ]),
        id in "(pay|12|issue|x)(-(12|7|retry)){0,2}",
        ticket in "PAY-12|issue-7|A_B-1|none",
    ) {
        let naming = naming(&format!("spec_branch = '{spec}'\nimpl_branch = '{work}'")).unwrap();
        let change = ChangeId::new(&id).unwrap();
        for track in [Track::Spec, Track::Impl] {
            for name in naming.branches(&change, track, Ticket::named(&ticket).as_ref()) {
                prop_assert_eq!(naming.change_of(&name), Some((change.clone(), track)), "{}", name);
            }
        }
    }

    #[test]
    fn any_template_is_refused_or_fills_without_a_brace(
        text in r"(\{id\}|\{ticket\}|\{summary\}|\{|\}|\(|\)|é|-|/|#| ){0,7}",
    ) {
        if let Ok(template) = Template::parse(&text, &[ID, TICKET, SUMMARY]) {
            let filled = About::default().fill(&template, "é");
            prop_assert!(!filled.contains(['{', '}']), "{}", filled);
        }
    }
}
