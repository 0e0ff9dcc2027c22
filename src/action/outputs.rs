//! Hands an event's result to the runner: as step outputs, annotations and the job's summary.

use anyhow::Result;
use serde_json::Value;

use super::{Handled, runner};
use crate::finding::Finding;
use crate::review::fenced;
use crate::run::Summary;
use crate::support::counts::Counts;
use crate::support::text;

/// `object` is `handled` as `--json` prints it. `print` writes one line to the step's log.
pub fn publish(handled: &Handled, object: &Value, print: fn(String)) -> Result<()> {
    let Summary { evidence, error, report, .. } = &handled.summary;

    let field = |name: &str| match &object[name] {
        Value::Null => String::new(),
        value => value.as_str().map_or_else(|| value.to_string(), String::from),
    };
    let mut outputs = Vec::from_iter(
        ["outcome", "change", "stage", "branch", "pr", "queue", "log"]
            .map(|name| (name, field(name))),
    );
    let file = evidence.as_ref().map(|_| runner::save_evidence(&object.to_string()));
    let file = file.transpose()?.flatten().unwrap_or_default();
    outputs.extend([("pr-url", field("pr_url")), ("evidence", file)]);
    runner::set_outputs(&outputs)?;
    if handled.queue.is_none() && evidence.is_none() && error.is_none() {
        return Ok(());
    }

    let failure = error.as_ref().map(|error| {
        Finding::error("asdlc", &error.message, error.next_step.clone().unwrap_or_default())
    });
    let gates = evidence.iter().flat_map(|report| &report.gates);
    // To wait for a writer's approval is no error of the run.
    let of_gates = gates.filter(|gate| !gate.is_waiting()).flat_map(|gate| &gate.findings);

    let findings = failure.iter().chain(&handled.refusals).chain(of_gates);
    runner::annotations(findings).into_iter().for_each(print);

    let details = match (&failure, evidence) {
        (Some(failure), _) => format!("{}\n\n{}", fenced(&failure.message), failure.remedy),
        (None, Some(evidence)) => evidence.markdown(),
        (None, None) => fenced(report),
    };
    let effort = effort(&handled.summary);
    effort.iter().cloned().for_each(print);
    let details = Vec::from_iter([details].into_iter().chain(effort)).join("\n\n");
    let heading = format!("asdlc {}", field("change"));
    let outcome = field("outcome");
    let url = field("pr_url");
    runner::summarise(&format!("## {}: {outcome}\n\n{url}\n\n{details}", heading.trim()))
}

/// What the run has done that takes money or time. `None` if it did nothing of the kind.
fn effort(summary: &Summary) -> Option<String> {
    let Counts { suite_runs, named_runs, .. } = summary.counts;
    let calls = summary.usage.agent_calls as usize;
    (calls + suite_runs + named_runs > 0).then(|| {
        format!(
            "This run took {}, {} of the whole suite and {} of single tests.",
            text::count(calls, "agent call"),
            text::count(suite_runs, "run"),
            text::count(named_runs, "run")
        )
    })
}
