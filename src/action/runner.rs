//! What GitHub's runner tells a step, and what it takes back: outputs, a summary and annotations.

use std::fs::OpenOptions;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::finding::{Finding, Severity};
use crate::review::Body;
use crate::secret;
use crate::state::MarkerKind;
use crate::support::console;
use crate::support::text::one_line;

/// The most annotations of one kind that GitHub shows for a step.
const MAX_ANNOTATIONS: usize = 10;

/// The workflow's repository. `None` outside a workflow.
pub fn repository() -> Option<String> {
    let name = variable("GITHUB_REPOSITORY")?;
    Some(variable("GITHUB_SERVER_URL").map_or(name.clone(), |url| format!("{url}/{name}.git")))
}

pub fn is_self_hosted() -> bool {
    variable("RUNNER_ENVIRONMENT").is_some_and(|kind| kind == "self-hosted")
}

/// Whether the Action will pack images for its cache after this step.
pub fn caches_images() -> bool {
    variable("ACTION_CACHES_IMAGES").is_some_and(|value| value == "true")
}

pub fn log_url() -> Option<String> {
    let [server, name, id] =
        ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(variable);
    Some(format!("{}/{}/actions/runs/{}", server?, name?, id?))
}

/// A guard that keeps the runner from obeying any `::command::` in the log, which quotes agents
/// and tests.
pub struct CommandsPaused(Option<String>);

impl CommandsPaused {
    pub fn begin() -> CommandsPaused {
        let word = || format!("asdlc-{:016x}", RandomState::new().hash_one(0));
        let word = variable("GITHUB_ACTIONS").map(|_| word());
        word.iter().for_each(|word| console::progress(format_args!("::stop-commands::{word}")));
        CommandsPaused(word)
    }
}

impl Drop for CommandsPaused {
    fn drop(&mut self) {
        self.0.iter().for_each(|word| console::progress(format_args!("::{word}::")));
    }
}

pub fn set_outputs(outputs: &[(&str, String)]) -> Result<()> {
    let lines = outputs.iter().map(|(name, value)| format!("{name}={}\n", one_line(value)));
    append("GITHUB_OUTPUT", &lines.collect::<String>())
}

pub fn summarise(markdown: &str) -> Result<()> {
    if variable("GITHUB_STEP_SUMMARY").is_none() {
        return Ok(());
    }
    let page = Body::new(&MarkerKind::Summary.with_key(""), markdown);
    append("GITHUB_STEP_SUMMARY", &format!("{}\n", page.as_str()))
}

/// Saves the run's result in the runner's temporary folder. Returns the file's path.
pub fn save_evidence(json: &str) -> Result<Option<String>> {
    let Some(folder) = variable("RUNNER_TEMP") else { return Ok(None) };
    let mut builder = tempfile::Builder::new();
    let file = builder.prefix("asdlc-evidence-").suffix(".json").tempfile_in(&folder);
    let (mut file, path) = file.with_context(|| format!("cannot write in {folder}"))?.keep()?;
    file.write_all(secret::redact(json, &secret::of_host()).as_bytes())?;
    Ok(Some(path.display().to_string()))
}

/// The lines that make the runner show `findings` on the run's page and in the diff.
pub fn annotations<'a>(findings: impl Iterator<Item = &'a Finding> + Clone) -> Vec<String> {
    let of = |severity, command| {
        let chosen = findings.clone().filter(move |finding| finding.severity == severity);
        chosen.take(MAX_ANNOTATIONS).map(move |finding| annotation(command, finding))
    };
    of(Severity::Error, "error").chain(of(Severity::Warning, "warning")).collect()
}

fn annotation(command: &str, finding: &Finding) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let file = finding.path.as_deref().map(Utf8Path::as_str).map(property);
    let place = [
        Some(format!("title={}", finding.rule)),
        file.map(|file| format!("file={file}")),
        finding.line.map(|line| format!("line={line}")),
    ];
    let place = Vec::from_iter(place.into_iter().flatten()).join(",");
    let message = format!("{}\n{}", finding.message, finding.remedy);
    format!("::{command} {place}::{}", data(&secret::redact(message.trim(), &secret::of_host())))
}

fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    let written = file.and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {path}, which {name} names"))
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_annotation() {
        let finding = Finding::error("secrets", "50%\r\n::warning::x", "").at("a,line=1::b\n", 7);
        assert_eq!(
            annotations([&finding].into_iter()),
            ["::error title=secrets,file=a%2Cline=1%3A%3Ab%0A,line=7::50%25%0D%0A::warning::x"]
        );
    }
}
