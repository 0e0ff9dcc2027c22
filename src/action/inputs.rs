//! What a person can name in a workflow: the Action's inputs, and those of `workflow_dispatch`.

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::state::Stage;
use crate::support::error;

/// The inputs. A workflow passes one that was left out as an empty one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
#[serde(default, rename_all = "kebab-case")]
pub struct Inputs {
    /// As for `asdlc run` [default: what the event is about]
    #[arg(long, default_value = "", hide_default_value = true)]
    pub target: String,
    /// Run exactly this stage [default: whatever is due]
    #[arg(long, default_value = "", hide_default_value = true)]
    pub stage: String,
    /// Tickets to start from, separated by spaces
    #[arg(long, value_name = "REFS", default_value = "", hide_default_value = true)]
    pub from_issue: String,
    /// Files to start from, one on each line
    #[arg(long, value_name = "PATHS", default_value = "", hide_default_value = true)]
    pub from_file: String,
    /// Change the spec for this reason
    #[arg(long, value_name = "WHY", default_value = "", hide_default_value = true)]
    pub amend: String,
    /// The id of a new change
    #[arg(long, default_value = "", hide_default_value = true)]
    pub id: String,
    /// The branch that the change will be merged into
    #[arg(long, value_name = "BRANCH", default_value = "", hide_default_value = true)]
    pub base: String,
    /// The agent's harness
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    pub agent: String,
    /// The author's model
    #[arg(long, default_value = "", hide_default_value = true)]
    pub model: String,
    /// The reviewer's model
    #[arg(long, value_name = "MODEL", default_value = "", hide_default_value = true)]
    pub review_model: String,
}

impl Inputs {
    /// The text of an input, unless it is blank.
    pub fn given(input: &str) -> Option<String> {
        Some(input.trim().to_owned()).filter(|input| !input.is_empty())
    }

    /// These inputs, with `others` where they are blank.
    pub fn or(self, others: &Inputs) -> Inputs {
        let pick = |own: String, other: &String| Inputs::given(&own).unwrap_or(other.trim().into());
        Inputs {
            target: pick(self.target, &others.target),
            stage: pick(self.stage, &others.stage),
            from_issue: pick(self.from_issue, &others.from_issue),
            from_file: pick(self.from_file, &others.from_file),
            amend: pick(self.amend, &others.amend),
            id: pick(self.id, &others.id),
            base: pick(self.base, &others.base),
            agent: pick(self.agent, &others.agent),
            model: pick(self.model, &others.model),
            review_model: pick(self.review_model, &others.review_model),
        }
    }

    pub fn name_a_change(&self) -> bool {
        [&self.target, &self.from_issue, &self.from_file].iter().any(|it| !it.trim().is_empty())
    }

    pub fn name_a_stage(&self) -> bool {
        // A workflow's list of choices cannot hold an empty one.
        !["", "due"].contains(&self.stage.trim())
    }

    pub fn stage(&self) -> Result<Option<Stage>> {
        let name = self.stage.trim();
        let unknown = |_| {
            error::usage(format!("there is no stage `{name}`"), "Use spec, apply, verify or fix.")
        };
        self.name_a_stage().then(|| Stage::from_str(name, true).map_err(unknown)).transpose()
    }

    pub fn tickets(&self) -> Vec<String> {
        self.from_issue.split_whitespace().map(String::from).collect()
    }

    pub fn files(&self) -> Vec<camino::Utf8PathBuf> {
        self.from_file.lines().filter_map(Inputs::given).map(Into::into).collect()
    }
}
