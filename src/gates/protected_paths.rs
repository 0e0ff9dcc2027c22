//! `protected-paths`: what governs the work changes only where the approved proposal says so.

use std::sync::LazyLock;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use globset::GlobBuilder;
use regex::Regex;

use super::Verdict;
use crate::approval::Approval;
use crate::change::Track;
use crate::evidence::Subject;
use crate::finding::Finding;
use crate::git::FileChange;
use crate::instructions::TeamRules;
use crate::protected::role;
use crate::steering;
use crate::support::text;
use crate::{adoption, openspec, review};

pub const ID: &str = "protected-paths";
const SECTION: &str = "Protected paths";

pub fn check(subject: &Subject) -> Result<Verdict> {
    let own = subject.change.dir();
    let by_reference = match subject.track {
        Track::Spec => Vec::new(),
        Track::Impl => {
            TeamRules::of(subject.repo, &subject.base_tip)?.protected_places(subject.change)
        }
    };
    let objection = |FileChange { path, new, .. }: &FileChange| {
        if path.starts_with(&own) && new.as_ref().is_some_and(|blob| !blob.is_file()) {
            return Some("is a link, through which the change's files could be swapped".to_owned());
        }
        if subject.track == Track::Spec && !path.starts_with(&own) {
            return Some(format!("is outside {own}, the only folder that a spec may change"));
        }
        role(path, subject.change).map(str::to_owned).or_else(|| {
            let (_, reason) = by_reference.iter().find(|(place, _)| path.starts_with(place))?;
            Some(reason.clone())
        })
    };
    let changes = adoption::without_fixes(subject.repo, &subject.base.tree, &subject.changes)?;
    let touched: Vec<(&Utf8PathBuf, String)> =
        changes.iter().filter_map(|it| Some((&it.path, objection(it)?))).collect();
    if touched.is_empty() {
        return Ok(Verdict::Checked { summary: "none touched".into(), findings: Vec::new() });
    }

    let listed = Listed::in_approved_proposal(subject)?;
    let remedy = match subject.track {
        Track::Spec => "Undo this edit. It belongs to the implementation.".to_owned(),
        Track::Impl => format!("Undo this edit. {}", Listed::how_to_add(subject)),
    };
    let finding = |(path, objection): &(&Utf8PathBuf, String)| {
        let finding = if listed.covers(path) {
            Finding::info(ID, format!("this file {objection}, and the approved proposal lists it"))
        } else {
            Finding::error(ID, format!("this file {objection}"), &remedy)
        };
        finding.in_file(path)
    };
    let findings: Vec<Finding> = touched.iter().map(finding).collect();
    let approved = findings.iter().filter(|finding| !finding.is_error()).count();
    let summary = format!("{} touched, {approved} approved", text::count(touched.len(), "path"));
    Ok(Verdict::Checked { summary, findings })
}

/// The files, folders and globs under `## Protected paths` that a person has approved.
pub struct Listed(Vec<String>);

impl Listed {
    pub fn in_approved_proposal(subject: &Subject) -> Result<Listed> {
        let proposal = match (subject.track, subject.approval) {
            (Track::Impl, Approval::OnBase(spec_sha) | Approval::Merged { spec_sha, .. }) => {
                subject.repo.read_text(spec_sha, &subject.change.file("proposal.md"))?
            }
            _ => None,
        };
        Ok(Listed::parse(&proposal.unwrap_or_default()))
    }

    /// A path counts where it starts a list item or a table's row, or stands alone on a line. One
    /// that a sentence mentions, or that the approver could not see, does not.
    fn parse(proposal: &str) -> Listed {
        static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
            let marker = r"(?:[-*+•]|\d+[.)])\s+(?:\[[ xX]\]\s+)?|\|\s*";
            let quoted = r"(?:`[^`]+`(?:,\s*|\s+)?(?:and\s+)?)+";
            let entry = format!(r"(?:{marker})(?:(?:\*\*)?({quoted})|\*\*([^*]+)\*\*|([^\s|]+))");
            Regex::new(&format!(r"^(?:{entry}|({quoted})$|(\S+)$)")).unwrap()
        });
        let section = openspec::proposal_section(&review::visible(proposal), SECTION);
        let section = section.unwrap_or_default();
        let entries = (section.lines().filter_map(|line| ENTRY.captures(line.trim())))
            .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()));
        let paths = entries.flat_map(|entry| {
            if entry.contains('`') {
                entry.split('`').skip(1).step_by(2).collect()
            } else {
                vec![entry.trim_end_matches([':', ',', ';', '.'])]
            }
        });
        let tidy = |path: &str| {
            path.replace('\\', "/").trim_start_matches("./").trim_matches('/').to_owned()
        };
        Listed(paths.map(tidy).filter(|path| !path.is_empty()).collect())
    }

    pub fn covers(&self, path: &Utf8Path) -> bool {
        self.0.iter().any(|entry| {
            let glob = GlobBuilder::new(entry).literal_separator(true).build();
            path.starts_with(entry) || glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
        })
    }

    pub fn how_to_add(subject: &Subject) -> String {
        if !subject.has_spec {
            return "Only a person may make such an edit.".to_owned();
        }
        format!(
            "If the change needs it, a person has to approve the path under `## {SECTION}` in the \
             proposal: {}.",
            steering::amend(subject.change, "why")
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_path_is_listed_in_any_way_that_people_write_lists() {
        let path = Utf8Path::new(".github/workflows/ci.yml");
        let covers = |body: &str| {
            Listed::parse(&format!("# T\r\n\r\n## Protected Paths\r\n{body}\r\n")).covers(path)
        };
        for body in [
            "- .github/workflows/ci.yml: adds a job",
            "* `CODEOWNERS`, and `.github/workflows/ci.yml` (adds a job)",
            "1. **.github/workflows/ci.yml** adds a job",
            "- **`./.github/workflows/`**",
            "| Path | Why |\n|---|---|\n| `.github/workflows/*.yml` | a job |",
            "```\n.github/**\n```",
        ] {
            assert!(covers(body), "{body}");
        }
        for body in [
            "- None, not even `.github/workflows/ci.yml`",
            "`.github/workflows/ci.yml` stays as it is.",
            "<!--\n- .github/workflows/ci.yml\n-->",
            "- .github/work\n- .github/*.yml\n- /\n- .",
            "None\n## Out of scope\n- .github/workflows/ci.yml",
        ] {
            assert!(!covers(body), "{body}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_list_that_does_not_name_a_path_does_not_cover_it(body in r"[-`|./\\ \n\[\]ab:]{0,30}") {
            let listed = Listed::parse(&format!("## Protected paths\n{body}"));
            prop_assert!(!listed.covers("CODEOWNERS".as_ref()));
        }
    }
}
