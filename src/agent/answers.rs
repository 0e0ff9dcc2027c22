//! What the roles that answer in JSON may say.

use std::fmt;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::support::text::one_line;

pub const REVIEW_SCHEMA: &str = r#"{"type":"object","additionalProperties":false,
"required":["verdict","summary","findings"],"properties":{
"verdict":{"enum":["approve","revise"]},"summary":{"type":"string"},
"findings":{"type":"array","items":{"type":"object","additionalProperties":false,
"required":["severity","message"],"properties":{"severity":{"enum":["blocker","note"]},
"path":{"type":["string","null"]},"line":{"type":["integer","null"]},"message":{"type":"string"}}}}}}"#;

pub const TRIAGE_SCHEMA: &str = r#"{"type":"object","additionalProperties":false,
"required":["threads"],"properties":{"threads":{"type":"array","items":{"type":"object",
"additionalProperties":false,"required":["id","tier","reply"],"properties":{"id":{"type":"string"},
"tier":{"enum":["fix","answer","defer"]},"reply":{"type":"string"},"title":{"type":["string","null"]},
"bug":{"type":["boolean","null"]}}}}}}"#;

/// A reviewer's answer. It is displayed as Markdown.
#[derive(Clone, Debug, Deserialize)]
pub struct Review {
    verdict: Verdict,
    #[serde(default)]
    summary: String,
    #[serde(default)]
    findings: Vec<ReviewFinding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Approve,
    Revise,
}

#[derive(Clone, Debug, Deserialize)]
struct ReviewFinding {
    severity: Severity,
    path: Option<String>,
    line: Option<u64>,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Blocker,
    Note,
}

/// The answer of the `triage` role: what to do about each thread.
#[derive(Debug, Deserialize)]
pub struct Triage {
    pub threads: Vec<Triaged>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Triaged {
    pub id: String,
    pub tier: Tier,
    #[serde(default)]
    pub reply: String,
    /// The title for the issue that tracks a deferred request.
    pub title: Option<String>,
    /// Whether the fix needs a test that fails without it.
    pub bug: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Fix,
    Answer,
    Defer,
}

/// What an author may say instead of finishing a task.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objection {
    WrongTest(String),
    Question(String),
}

impl Objection {
    pub fn within(answer: Option<&str>) -> Option<Objection> {
        parse(answer).ok()
    }
}

impl Review {
    /// Whether the reviewer approves. An approval that lists a blocker is none.
    pub fn approves(&self) -> bool {
        self.verdict == Verdict::Approve
            && self.findings.iter().all(|it| it.severity == Severity::Note)
    }

    pub fn validate(&self) -> Result<(), String> {
        if !self.approves() && self.findings.is_empty() && self.summary.trim().is_empty() {
            return Err("the verdict is `revise`, and no finding says why".into());
        }
        Ok(())
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.approves() { "approves" } else { "asks for changes" };
        write!(f, "An independent reviewer agent {verdict}.")?;
        if !self.summary.trim().is_empty() {
            write!(f, " {}", one_line(&self.summary))?;
        }
        for (at, ReviewFinding { severity, path, line, message }) in
            self.findings.iter().enumerate()
        {
            let gap = if at == 0 { "\n\n" } else { "\n" };
            let severity = if *severity == Severity::Blocker { "Blocker" } else { "Note" };
            let line =
                line.filter(|line| *line > 0).map(|line| format!(":{line}")).unwrap_or_default();
            let path = path.as_deref().filter(|path| !path.is_empty());
            let place =
                path.map(|path| format!(", `{}{line}`", one_line(path))).unwrap_or_default();
            write!(f, "{gap}- {severity}{place}: {}", one_line(message))?;
        }
        Ok(())
    }
}

/// Takes one JSON object, alone or in a code fence, as models like to write it.
pub fn parse<T: DeserializeOwned>(answer: Option<&str>) -> Result<T, String> {
    let answer = answer.map(str::trim).filter(|it| !it.is_empty()).ok_or("there was no answer")?;
    let fenced =
        answer.strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    serde_json::from_str(fenced.unwrap_or(answer))
        .map_err(|cause| format!("it is not the JSON asked for ({cause})"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_blocker_outweighs_the_verdict() {
        let answer = r#"{"verdict":"approve","findings":[{"severity":"blocker","message":"No"}]}"#;
        assert!(!parse::<Review>(Some(answer)).unwrap().approves());
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        /// A reviewer that quotes an approval from the diff has not given one.
        #[test]
        fn only_a_whole_answer_counts(before in "(```json\n)?|[a-z {]{1,9}", cut in 0..20usize) {
            let approval = r#"{"verdict":"approve"}"#;
            let close = if before.starts_with('`') { "\n```" } else { "" };
            let answer = format!("{before}{}{close}", &approval[..approval.len() - cut]);
            let is_whole = cut == 0 && (before.trim().is_empty() || before.starts_with('`'));
            prop_assert_eq!(parse::<Review>(Some(&answer)).is_ok(), is_whole);
        }
    }
}
