//! `asdlc run --remote`: starts the repository's workflow, with the run's flags as its inputs.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Inputs;
use crate::run::{self, Options, Summary};
use crate::state::Outcome;
use crate::support::error;

pub fn start(options: &Options) -> Summary {
    let mut summary = Summary { stage: options.stages.named(), ..Summary::default() };
    match start_workflow(options) {
        Ok(url) => {
            summary.run_url = Some(url.clone());
            summary.end(Outcome::Done, url);
        }
        Err(error) => summary.fail(&error),
    }
    summary
}

/// Returns the page on which to follow the workflow.
fn start_workflow(options: &Options) -> Result<String> {
    let text = |flag: &Option<String>| flag.clone().unwrap_or_default();
    let inputs = Inputs {
        target: text(&options.target),
        stage: options.stages.named().map(|stage| stage.to_string()).unwrap_or_default(),
        from_issue: options.tickets.join(" "),
        from_file: String::new(),
        amend: text(&options.amendment()?),
        id: text(&options.id),
        base: text(&options.base),
        agent: text(&options.agent),
        model: text(&options.model),
        review_model: text(&options.review_model),
    };
    if !inputs.name_a_change() {
        return Err(run::nothing_named());
    }
    let workplace = options.open_workplace()?;
    let forge = workplace.forge().ok_or_else(|| {
        error::usage("this repository has no forge, and so no workflow", "Use --detach instead.")
    })?;
    let base = workplace.origin.heads()?.default_branch.unwrap_or_default();
    // A workflow refuses an input that it does not declare, and may declare few.
    let mut inputs: BTreeMap<String, String> = serde_json::from_value(serde_json::json!(inputs))?;
    inputs.retain(|_, value| !value.is_empty());
    forge.start_workflow(&base, &inputs)
}
