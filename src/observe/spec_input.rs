//! What a person brings to the spec stage.

use crate::intake::Intake;

#[derive(Default)]
pub struct Request {
    pub intake: Intake,
    /// The reason for changing a spec that exists.
    pub amendment: Option<String>,
}
