//! What archive plans to write.

use super::*;

fn written(blocks: &[String]) -> Result<Effect, String> {
    Ok(Effect::Write(living(blocks)))
}

#[test]
fn operations_apply_in_a_fixed_order_whatever_the_file_says() {
    let bill = block("Bill").replace("once", "twice");
    let delta = added(&block("Charge")) + &modified(&bill) + &removed("Refund");
    let project = project().delta(&(delta + &renamed("Charge", "Bill")));
    assert_eq!(project.effect(), written(&[bill, block("Charge")]));
    assert_eq!(project.plan().unwrap().target, "openspec/changes/archive/2026-03-14-retry");
}

#[test]
fn a_rename_stays_in_place_and_may_change_only_the_case() {
    let effect = project().delta(&renamed("Charge", "CHARGE")).effect();
    assert_eq!(effect, written(&[block("CHARGE"), block("Refund")]));
}

#[test]
fn a_delta_that_is_already_merged_rewrites_nothing() {
    let delta = added(&block("Charge")) + &modified(&block("Refund")) + &removed("Gone");
    assert_eq!(project().delta(&(delta + &renamed("Old", "Refund"))).effect(), Ok(Effect::Nothing));
}

#[test]
fn conflicts_and_near_misses_refuse() {
    for (delta, line) in [
        (added(&block("Charge").replace("once", "twice")), 2),
        (added(&block("charge")), 2),
        (modified(&block("Gone")), 2),
        (removed("REFUND"), 2),
        (renamed("Gone", "New"), 2),
        (renamed("charge", "Refund"), 2),
        (renamed("Charge", "Refund"), 3),
        (renamed("Charge", "refund"), 3),
    ] {
        assert_eq!(
            project().delta(&delta).effect(),
            Err(format!("merge-conflict:{line}")),
            "{delta}"
        );
    }
}

#[test]
fn empty_lines_collapse_outside_fences_and_the_rest_of_the_file_stays() {
    let old =
        living(&["Intro\n\n\n".into(), block("A") + "```\n\n\n```\n \n \nx\n\n\n## Notes\ny\n\n"]);
    let kept = ["Intro\n".into(), block("A") + "```\n\n\n```\n \n \nx\n"];
    let new = [&kept[..], &[block("Retry"), "## Notes\ny\n".into()]].concat();
    assert_eq!(project().living(&old).effect(), written(&new));
}

#[test]
fn the_old_files_line_ends_win_and_its_mark_goes() {
    let crlf = |blocks: &[String]| living(blocks).replace('\n', "\r\n");
    let effect = project().living(&format!("\u{feff}{}", crlf(&[block("A")]))).effect();
    assert_eq!(effect, Ok(Effect::Write(crlf(&[block("A"), block("Retry")]))));
    let mostly_lf = living(&[block("A")]).replacen('\n', "\r\n", 2);
    assert_eq!(project().living(&mostly_lf).effect(), written(&[block("A"), block("Retry")]));
}

#[test]
fn a_new_spec_takes_the_deltas_purpose_if_that_is_usable() {
    let born = |purpose: &str| {
        let delta = format!("## Purpose\n{purpose}\n{}", added(&block("A")));
        project().without("openspec/specs/pay/spec.md").delta(&delta).effect()
    };
    let spec = |purpose: &str| {
        let head = format!("# pay Specification\n\n## Purpose\n{purpose}\n\n## Requirements\n\n");
        Ok(Effect::Write(head + &block("A")))
    };
    assert_eq!(born("Takes money."), spec("Takes money."));
    let generated = crate::openspec::living::GENERATED_PURPOSE.join("retry");
    for unusable in ["", "Takes money. <!-- x -->", "```\ncode\n```", "# Title"] {
        assert_eq!(born(unusable), spec(&generated), "{unusable}");
    }
}

#[test]
fn a_change_without_deltas_archives_though_it_does_not_validate() {
    assert!(project().without_deltas().plan().unwrap().specs.is_empty());
    let notes = project().delta("Only notes\n");
    assert_eq!(notes.plan().unwrap_err(), "delta-empty:1");
    assert!(archive::plan(&notes.source(), &id(), DATE, Options { skip_specs: true }).is_ok());
}

#[test]
fn a_taken_name_or_openspecs_lock_refuses() {
    for path in ["2026-03-14-retry/tasks.md", ".openspec-archive.lock"] {
        let project = project().file(&format!("changes/archive/{path}"), "");
        assert_eq!(project.plan().unwrap_err(), "archive-blocked:1");
    }
}

#[test]
fn a_spec_is_retired_only_on_request_and_if_nothing_else_is_lost() {
    let emptied = |spec: &str| project().living(spec).delta(&removed("A"));
    let retire = |spec: &str| emptied(spec).with(".openspec.yaml", RETIRING).effect();
    let spec = living(&[block("A")]);
    let refused = Err("last-requirement:2".to_owned());
    assert_eq!(emptied(&spec).effect(), refused);
    assert_eq!(
        emptied(&spec).with(".openspec.yaml", "retire_capabilities: true").effect(),
        refused
    );
    assert_eq!(retire(&spec), Ok(Effect::Delete));
    assert_eq!(retire(&(spec.clone() + "  wrapped\n```\n| x\n```\n")), Ok(Effect::Delete));
    assert_eq!(retire(&living(&[])), refused);
    for more in ["\nA note", "\n- late item", "| table |", "## Notes", "#### Other\nx", "---"] {
        assert_eq!(retire(&(spec.clone() + more)), refused, "{more}");
    }
    for (old, new) in [
        ("## Purpose", "Intro\n## Purpose"),
        ("## Requirements", "## Requirements\nPreamble"),
        ("## Requirements", "# Second title\n## Requirements"),
        ("once.", "once.\n<table>"),
    ] {
        assert_eq!(retire(&spec.replace(old, new)), refused, "{new}");
    }
}
