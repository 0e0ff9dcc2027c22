//! What asdlc says about a run as a whole: that it lives, what it cost, that it was stopped or given
//! up, and what a command on a plain pull request came to.

use crate::change::ChangeId;
use crate::stored::cost::{Cost, Costs};

pub const STOPPED: &str = "asdlc stops within a minute, and keeps its work. It starts nothing more \
    here until someone with write access comments `/asdlc`.";
pub const RESUMED: &str = "asdlc goes on, since someone has started it by hand.";
pub const PLAIN_COMMANDS: &str = "This pull request is no change of asdlc's. Here it takes \
    `/asdlc fix` for the open threads and failing checks, `/asdlc fix WHAT`, `/asdlc review`, \
    `/asdlc QUESTION` and `/asdlc stop`.";
pub const WAIVER_NOTED: &str =
    "The waiver holds from now on. Ask for the fix again with `/asdlc fix`.";
pub const FORK_MOVED: &str = "The fork has had a push since this command, so its code may not be \
    what you saw. Look at it, and give the command again.";

pub fn live(step: &str, now: jiff::Timestamp, costs: &Costs) -> String {
    let time = now.strftime("%Y-%m-%d %H:%M UTC");
    format!(
        "**asdlc is working** on {step}, as of {time}. `/asdlc stop` stops it.\n\n{}",
        cost(costs)
    )
}

pub fn ended(costs: &Costs) -> String {
    format!("No run is going on.\n\n{}", cost(costs))
}

/// What the change has cost in all its runs, by stage.
pub fn cost(costs: &Costs) -> String {
    let row = |name: &str, cost: &Cost| {
        // An agent that does not use the gateway has no meter.
        let counted =
            |tokens: u64| if cost.requests > 0 { tokens.to_string() } else { String::new() };
        let [input, cached, output] =
            [cost.input_tokens, cost.cached_input_tokens, cost.output_tokens].map(counted);
        let money = cost.money().unwrap_or_default();
        let calls = cost.agent_calls;
        format!(
            "| {name} | {calls} | {input} | {cached} | {output} | {} | {money} |\n",
            cost.time()
        )
    };
    if costs.stages.is_empty() {
        return "No call of an agent has ended yet.".to_owned();
    }
    let stages = String::from_iter(costs.stages.iter().map(|it| row(&it.stage, &it.cost)));
    format!(
        "| Stage | Agent calls | Tokens in | From cache | Tokens out | Time | Money |\n\
         |---|--:|--:|--:|--:|--:|--:|\n{stages}{}",
        row("**all runs**", &costs.total).trim_end()
    )
}

pub fn withdrawal(change: &ChangeId) -> String {
    format!(
        "`{change}` is abandoned. Merging this takes its approved spec off the base branch, and no code \
         with it.\n\nTo go on with the change after all, run `asdlc run {change} --restart` in a checkout."
    )
}

pub fn is_abandoned(change: &ChangeId, branch: &str) -> String {
    format!(
        "{change} is abandoned. Merge {branch} to take its spec off the base branch, or run \
         `asdlc run {change} --restart` in a checkout to begin again."
    )
}
