//! The stand-in's pull requests, issues and statuses, in a form that can be written to a file.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::model::{Forge, Issue, Pull, Status};

/// What people and asdlc have put on a forge. Accounts come from the world's own fixture.
/// GitLab's internal notes and threads on no file are left out.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct SavedForge {
    next_number: u64,
    comments_made: u64,
    minutes_passed: u32,
    pulls: Vec<Pull>,
    issues: Vec<Issue>,
    statuses: Vec<Status>,
}

impl SavedForge {
    pub fn of(forge: &Forge) -> Self {
        Self {
            next_number: forge.next_number,
            comments_made: forge.comments_made,
            minutes_passed: forge.minutes_passed,
            pulls: forge.pulls.clone(),
            issues: forge.issues.clone(),
            statuses: forge.statuses.clone(),
        }
    }

    /// Puts this state into `forge`, whose repository must already hold the matching branches.
    pub fn restore(self, forge: &mut Forge) -> Result<()> {
        forge.next_number = self.next_number;
        forge.comments_made = self.comments_made;
        forge.minutes_passed = self.minutes_passed;
        forge.pulls = self.pulls;
        forge.issues = self.issues;
        forge.statuses = self.statuses;
        forge.branches = forge.read_branches()?;
        Ok(())
    }
}
