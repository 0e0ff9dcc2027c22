//! The labels of pull requests and issues.

/// What a pull request waits for. It has one of these labels at most, except that one which is
/// ready for review can also have a thread that needs arbitration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    NeedsClarification,
    NeedsArbitration,
    SpecReview,
    ImplReview,
}

impl Label {
    pub const ALL: [Label; 4] =
        [Label::NeedsClarification, Label::NeedsArbitration, Label::SpecReview, Label::ImplReview];

    /// The label with which a person asks for asdlc on an issue.
    pub const TRIGGER: &str = "asdlc";
    /// The label of an issue that tracks a deferred request.
    pub const FOLLOW_UP: &str = "asdlc:follow-up";

    pub fn name(self) -> &'static str {
        match self {
            Label::NeedsClarification => "asdlc:needs-clarification",
            Label::NeedsArbitration => "asdlc:needs-human-arbitration",
            Label::SpecReview => "asdlc:spec-review",
            Label::ImplReview => "asdlc:impl-review",
        }
    }

    /// Whether `name` is a label of asdlc's, of this version or of another.
    pub fn is_own(name: &str) -> bool {
        name.starts_with("asdlc:")
    }
}
