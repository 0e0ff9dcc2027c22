//! JUnit XML, as the many tools that write it agree on.

use roxmltree::{Document, Node};

use super::{Outcome, TestRun};

pub struct Case {
    pub class: String,
    pub name: String,
    pub file: Option<String>,
    pub outcome: Outcome,
    pub said: String,
}

/// Records every case under the id that `id_of` gives it.
pub fn record(reports: &[String], run: &mut TestRun, id_of: impl Fn(&Case) -> String) {
    for report in reports {
        for case in cases(report, run) {
            match case.outcome {
                Outcome::Failed => run.record_failure(id_of(&case), &case.said),
                outcome => run.record(id_of(&case), outcome),
            }
        }
    }
}

/// A report that cannot be read has none, and `run` is told so.
pub fn cases(report: &str, run: &mut TestRun) -> Vec<Case> {
    // Runners copy raw terminal escapes into the XML, where they are illegal.
    let xml = super::plain(report);
    match Document::parse(xml.trim_start()) {
        Ok(all) => all.descendants().filter(|it| it.has_tag_name("testcase")).map(read).collect(),
        Err(cause) => {
            run.record_abnormal_end("the report", &format!("it is not JUnit XML: {cause}"));
            Vec::new()
        }
    }
}

impl Case {
    /// pytest reports a file that it could not or would not import as a case of its own.
    pub fn whole_file(&self) -> Option<String> {
        let file = self.file.clone().unwrap_or_else(|| self.name.replace('.', "/") + ".py");
        self.said.trim_start().starts_with("collection ").then_some(file)
    }
}

fn read(case: Node) -> Case {
    let child = |tags: &[&str]| case.children().find(|node| tags.contains(&node.tag_name().name()));
    let failure = child(&["failure", "error"]);
    let skip = child(&["skipped"]);
    let said = failure.or(skip).map_or(String::new(), |node| {
        let kind = node.attribute("type").filter(|_| failure.is_some());
        let parts = [kind, node.attribute("message"), node.text()];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    });
    let outcome = match (failure, skip) {
        (None, Some(_)) => Outcome::Skipped,
        (Some(_), _) if said.starts_with("collection failure") => Outcome::DidNotBuild,
        (Some(_), _) => Outcome::Failed,
        _ if matches!(case.attribute("status"), Some("notrun" | "disabled")) => Outcome::Skipped,
        _ => Outcome::Passed,
    };
    let attribute = |name| case.attribute(name).unwrap_or_default().trim().to_owned();
    let file = case.attribute("file").map(str::to_owned);
    Case { class: attribute("classname"), name: attribute("name"), file, outcome, said }
}
