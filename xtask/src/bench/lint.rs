//! Lint, with all its rules, on made-up projects whose files are as long as real ones.

use std::{env, process::Command};

use anyhow::{Result, ensure};
use camino::Utf8Path;
use serde_json::Value;
use tempfile::TempDir;
use xtask::fixtures::write_file;

use super::{Figure, medians, time};

const CHANGES_PER_SPEC: usize = 10;

pub fn run(asdlc: &Utf8Path) -> Result<Vec<Figure>> {
    let small = Project::of(1_000, asdlc)?;
    let large = Project::of(10_000, asdlc)?;
    let lint = |project: &Project, what| time(project.command(asdlc).args(["lint", what]));
    let [one, git] = medians(
        201,
        [&mut || lint(&small, "change-0"), &mut || time(small.command("git").arg("--version"))],
    )?;
    let [thousand, grep, ten_thousand] = medians(
        21,
        [
            &mut || lint(&small, "--all"),
            &mut || time(small.command("grep").args(["-rc", "Requirement", "openspec"])),
            &mut || lint(&large, "--all"),
        ],
    )?;
    let figure =
        |what, time, against, baseline, limit| Figure { what, time, against, baseline, limit };
    Ok(vec![
        figure("lint, one change of 1,000", one, "`git --version`", git, 8.0),
        figure("lint --all, 1,000 changes", thousand, "`grep -rc`", grep, 2.0),
        figure("lint --all, 10,000 changes", ten_thousand, "1,000 changes", thousand, 12.0),
    ])
}

struct Project(TempDir);

impl Project {
    /// Each change adds two requirements, and modifies one that no other change touches.
    fn of(changes: usize, asdlc: &Utf8Path) -> Result<Self> {
        let project = Project(tempfile::tempdir()?);
        let root = <&Utf8Path>::try_from(project.0.path())?.join("openspec");
        for spec in 0..changes / CHANGES_PER_SPEC {
            write_file(&root.join(format!("specs/area-{spec}/spec.md")), living_spec())?;
        }
        for number in 0..changes {
            let folder = root.join(format!("changes/change-{number}"));
            let delta_path = format!("specs/area-{}/spec.md", number / CHANGES_PER_SPEC);
            write_file(&folder.join(delta_path), delta(number))?;
            write_file(&folder.join(".openspec.yaml"), "schema: spec-driven\n")?;
            write_file(&folder.join("proposal.md"), prose(&["Why", "What Changes", "Impact"]))?;
            write_file(&folder.join("tasks.md"), tasks())?;
            if number % 2 == 0 {
                let titles =
                    ["Context", "Goals", "Decisions", "Options", "Risks", "Rollout", "Notes"];
                write_file(&folder.join("design.md"), prose(&titles))?;
            }
        }
        // A lint that passed the files over would look fast.
        let report = project.command(asdlc).args(["lint", "--all", "--json"]).output()?;
        let report: Value = serde_json::from_slice(&report.stdout)?;
        let checked = report["items"].as_array().map_or(0, Vec::len);
        ensure!(checked == changes + changes / CHANGES_PER_SPEC, "lint checked {checked} items");
        Ok(project)
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.0)
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap_or_default());
        command
    }
}

fn living_spec() -> String {
    let requirements: String = (0..CHANGES_PER_SPEC)
        .map(|number| requirement(&format!("Rule {number}"), "once"))
        .collect();
    format!(
        "# Payments\n\n## Purpose\nHow the shop takes payments, and what it does when a bank says no.\n\n\
        ## Requirements\n\n{requirements}"
    )
}

fn delta(number: usize) -> String {
    let added = ["Retry", "Refund"].map(|name| requirement(&format!("{name} {number}"), "once"));
    let modified = requirement(&format!("Rule {}", number % CHANGES_PER_SPEC), "twice");
    format!("## ADDED Requirements\n\n{}## MODIFIED Requirements\n\n{modified}", added.concat())
}

fn requirement(name: &str, how_often: &str) -> String {
    let scenarios = ["The bank is busy", "The card is declined", "The reply is lost"].map(|case| {
        format!(
            "#### Scenario: {case}\n- **WHEN** a customer pays for an order, and the gateway reports `{case}`\n\
            - **THEN** the order keeps its place in the queue until the outcome is known\n\
            - **AND** the customer is told what happened, and what to do next\n\n"
        )
    });
    format!(
        "### Requirement: {name}\nThe shop SHALL ask the gateway about a charge {how_often}, and record the reply \
        before it tells the customer.\n\n{}",
        scenarios.concat()
    )
}

fn prose(titles: &[&str]) -> String {
    let paragraph =
        "Payments fail at busy times, and the customer has to start again from an empty basket.\n";
    let item = "- Record each reply of the `gateway`, so that **no charge** is made twice.\n";
    let section = |title| format!("## {title}\n\n{}\n{}\n", paragraph.repeat(3), item.repeat(4));
    titles.iter().map(section).collect()
}

fn tasks() -> String {
    let group = |group| {
        let task = |task| {
            format!(
                "- [ ] {group}.{task} Record the gateway's reply, and cover the new path with a test\n"
            )
        };
        format!("## {group}. Payments\n\n{}\n", String::from_iter((1..=6).map(task)))
    };
    (1..=3).map(group).collect()
}
