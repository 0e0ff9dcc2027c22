//! The base branch's policy, for commands that do not use the network.

use anyhow::Result;

use crate::config::POLICY_PATH;
use crate::git::{Repo, USUAL_REMOTE};
use crate::support::error;

const USUAL_BASES: [&str; 3] = ["main", "master", "trunk"];

pub struct Committed {
    pub branch: String,
    pub content: Option<Vec<u8>>,
}

/// The policy as it was last fetched. `None` in a repository without commits.
pub fn committed(repo: &Repo, base: Option<&str>) -> Result<Option<Committed>> {
    let remote = repo.remote().ok().flatten().map_or(USUAL_REMOTE.to_owned(), |remote| remote.name);
    let candidates = match base {
        Some(base) => vec![format!("{remote}/{base}"), base.to_owned()],
        None => {
            let fetched = ["HEAD"].iter().chain(&USUAL_BASES).map(|it| format!("{remote}/{it}"));
            let local = USUAL_BASES.iter().chain(&["HEAD"]).map(|it| it.to_string());
            fetched.chain(local).collect()
        }
    };
    for branch in candidates {
        if let Some(commit) = repo.resolve(&branch)? {
            return Ok(Some(Committed {
                branch,
                content: repo.read(&commit, POLICY_PATH.as_ref())?,
            }));
        }
    }
    base.map_or(Ok(None), |base| {
        Err(error::usage(format!("there is no branch `{base}`"), "Check --base, or fetch it."))
    })
}
