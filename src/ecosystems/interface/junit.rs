//! JUnit XML, as the many tools that write it agree on.

use roxmltree::{Document, Node};

use super::{Outcome, TestResults, plain};

/// A `<testcase>`.
pub struct Case {
    pub class: String,
    pub name: String,
    pub file: Option<String>,
    pub outcome: Outcome,
    /// Why it failed or was skipped.
    pub message: String,
    /// The names of its `<property>` elements.
    pub properties: Vec<String>,
}

/// A file whose tests were never loaded, which some runners report as a case of its own.
pub struct UnloadedFile {
    pub path: String,
    pub outcome: Outcome,
}

/// The cases of a report. One that cannot be read has none, and is recorded in `results`.
pub fn cases(report: &str, results: &mut TestResults) -> Vec<Case> {
    // Runners copy raw terminal escapes into the XML, where they are illegal.
    let xml = plain(report);
    match Document::parse(xml.trim_start()) {
        Ok(all) => all.descendants().filter(|it| it.has_tag_name("testcase")).map(read).collect(),
        Err(cause) => {
            results.record_abnormal_end("the report", &format!("it is not JUnit XML: {cause}"));
            Vec::new()
        }
    }
}

fn read(case: Node) -> Case {
    let child = |tags: &[&str]| case.children().find(|node| tags.contains(&node.tag_name().name()));
    let failure = child(&["failure", "error"]);
    let skip = child(&["skipped"]);
    let mut message = failure.or(skip).map_or(String::new(), |node| {
        let kind = node.attribute("type").filter(|_| failure.is_some());
        let parts = [kind, node.attribute("message"), node.text()];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    });
    // CTest leaves the failure empty, and puts all that the test said beside it.
    if message.trim().is_empty() && case.attribute("status") == Some("fail") {
        let said = child(&["system-out"]).and_then(|node| node.text()).unwrap_or_default();
        message = format!("the test failed\n{said}");
    }
    let outcome = if failure.is_some() {
        Outcome::Failed
    } else if skip.is_some() || matches!(case.attribute("status"), Some("notrun" | "disabled")) {
        Outcome::Skipped
    } else {
        Outcome::Passed
    };
    let attribute = |name| case.attribute(name).unwrap_or_default().trim().to_owned();
    let file = case.attribute("file").map(str::to_owned);
    let properties = case.descendants().filter(|node| node.has_tag_name("property"));
    let properties = properties.filter_map(|it| it.attribute("name")).map(Into::into).collect();
    let class = attribute("classname");
    Case { class, name: attribute("name"), file, outcome, message, properties }
}
