//! The gates: deterministic checks of one commit against its base and its approved spec.
//!
//! A gate derives all that it needs from git and from test runs that it asks for itself. It
//! believes no file, tick or label that the author could have written, and it never prints.
//!
//! To add one, write its file and put it in the list in `registry.rs`.

mod approved_spec;
mod diff_hygiene;
mod on_top;
mod passed;
mod project_checks;
mod protected_paths;
mod red_green;
mod registry;
mod render;
mod report;
mod risk_escape;
mod scans;
mod scenario_coverage;
pub mod secrets;
pub mod spec_lint;
mod spec_tamper;
mod tasks_complete;
mod test_strength;
mod test_suite;
mod test_weakening;
mod verdict;

pub use on_top::OnTop;
pub use passed::key as cache_key;
pub use project_checks::{
    CheckOnBase, CheckStatus, judge as judge_check, known_to_fail as checks_known_to_fail,
    on_base as checks_on_base,
};
pub use registry::{
    StaticCheck, before_push, has_sound_spec, is_authors_to_fix, is_waivable, needs_a_person,
    of_any_diff, verify, why_unwaivable,
};
pub use report::{GateResult, Report, Status};
pub use risk_escape::how_to_sign_off;
pub use test_suite::regressions;
pub use verdict::Verdict;
