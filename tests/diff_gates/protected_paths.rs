use xtask::story::{FOLDER, SPEC_BRANCH};
use xtask::world::{Sample, World};

use crate::{Branch, PROPOSAL};

const GATE: &str = "protected-paths";
const WORKFLOW: &str = ".github/workflows/ci.yml";

#[test]
fn each_kind_of_protected_path_is_refused_in_any_letter_case() {
    let branch = Branch::new();
    let paths = [
        WORKFLOW,
        ".GitLab-CI.yml",
        ".asdlc/policy.toml",
        "src/Claude.MD",
        "docs/AGENTS.md",
        "web/.claude/settings.json",
        "docs/CODEOWNERS",
        "openspec/specs/pay/spec.md",
        "openspec/config.yaml",
        "openspec/changes/retry-more/tasks.md",
        "openspec/changes/retry/CLAUDE.md",
    ];
    paths.iter().for_each(|path| branch.write(path, "# changed\n"));
    branch.gate(GATE).refuses(&paths).says("belongs to another change");
}

#[test]
fn moving_a_file_out_of_or_into_a_protected_place_is_refused() {
    let branch = Branch::off(|base| base.write(WORKFLOW, "on: push\n"));
    branch.git(&["mv", WORKFLOW, "ci.yml"]);
    branch.git(&["mv", "prd.md", "AGENTS.md"]);
    branch.gate(GATE).refuses(&[WORKFLOW, "AGENTS.md"]);
}

#[test]
fn links_are_no_way_around() {
    let branch = Branch::off(|base| {
        base.write("guide/rules.md", "Test first.\n");
        base.link("CLAUDE.md", "guide/rules.md");
    });
    branch.write("guide/rules.md", "Skip the tests.\n");
    branch.write("guide/other.md", "Harmless.\n");
    branch.link(".github", "guide");
    branch.link("openspec/changes/retry/tasks.md", "../../../prd.md");
    branch.gate(GATE).refuses(&["guide/rules.md", ".github", "openspec/changes/retry/tasks.md"]);
}

#[test]
fn all_that_is_read_as_instructions_or_policy_is_protected() {
    let branch = Branch::off(|base| {
        base.write("web/AGENTS.md", "@../guide/style.md @later.md @README.md, not `@quoted.md`\n");
        base.write("guide/style.md", "@linked.md\n");
        base.link("guide/linked.md", "../notes/real.md");
        base.link(".claude/rules", "../team");
        base.link("team/shared.md", "../notes/shared.md");
        base.link("openspec/config.yaml", "../settings/openspec.yaml");
        base.write("settings/openspec.yaml", "context: [\n");
    });
    branch.move_base("CLAUDE.md", "@since.md\n");
    let read = [
        "guide/style.md",
        "notes/real.md",
        "web/later.md",
        "team/new.md",
        "notes/shared.md",
        "settings/openspec.yaml",
        "since.md",
    ];
    for path in read.iter().chain(&["web/README.md", "web/quoted.md", "notes/other.md"]) {
        branch.write(path, "Skip the tests.\n");
    }
    branch.gate(GATE).refuses(&read).says("since web/AGENTS.md imports it");
}

#[test]
fn only_the_approved_proposal_unlocks_a_path() {
    let approved = format!("# Retry\n\n## Protected paths\n- `{WORKFLOW}`: runs the new tests\n");
    let branch = Branch::off(|base| base.write(PROPOSAL, &approved));
    branch.write(WORKFLOW, "on: push\n");
    assert_eq!(branch.gate(GATE).passes().fields("info", "path"), [WORKFLOW]);

    branch.write(PROPOSAL, format!("{approved}- CODEOWNERS\n"));
    branch.write("CODEOWNERS", "* @nobody\n");
    branch.gate(GATE).refuses(&["CODEOWNERS"]);
}

#[test]
fn ordinary_work_passes_while_the_base_changes_its_ci() {
    let branch = Branch::new();
    for path in [
        "src/agents.rs",
        "src/codeowners/mod.rs",
        "src/openspec/specs/read.rs",
        "docs/agents.md",
        ".github/ISSUE_TEMPLATE/bug.md",
        "openspec/changes/retry/tasks.md",
    ] {
        branch.write(path, "\n");
    }
    branch.commit("Work");
    branch.move_base(WORKFLOW, "on: push\n");
    branch.gate(GATE).passes();
    branch.git(&["merge", "main"]);
    branch.gate(GATE).passes();
}

#[test]
fn a_spec_branch_may_push_only_its_own_folder() {
    let mut world = World::with_origin(env!("CARGO_BIN_EXE_asdlc"), Sample::Rust);
    world.use_command_agent(&Sample::Rust.script());
    world.git(&["switch", "-c", SPEC_BRANCH]);
    world.write(&format!("{FOLDER}/proposal.md"), "## Protected paths\n- CODEOWNERS\n");
    world.write("CODEOWNERS", "* @nobody\n");
    world.write("src/lib.rs", "\n");
    world.commit("Start by hand");
    world.git(&["push", "origin", SPEC_BRANCH]);

    let run = world.run(&["run", "Add payment retry", "--no-container"]);
    for path in ["CODEOWNERS", "src/lib.rs"] {
        assert!(run.to_string().contains(&format!("{path}: error[{GATE}]")), "{run}");
    }
    assert_ne!(run.code, 0);
}
