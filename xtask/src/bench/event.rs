//! An event that is not for asdlc, which most are.

use std::process::Command;

use anyhow::Result;
use camino::Utf8Path;
use serde_json::json;

use super::{Figure, medians, time};

pub fn run(asdlc: &Utf8Path) -> Result<Vec<Figure>> {
    let folder = tempfile::tempdir()?;
    // As large as a real payload, which is mostly links.
    let links =
        (0..300).map(|n| (format!("url_{n}"), json!(format!("https://example.com/{n:060}"))));
    let payload = json!({
        "action": "created", "sender": { "login": "lead", "type": "User" },
        "issue": { "number": 1, "state": "open" }, "comment": { "id": 1, "body": "Thanks!" },
        "repository": serde_json::Map::from_iter(links),
    });
    let path = folder.path().join("event.json");
    std::fs::write(&path, payload.to_string())?;

    let mut event = Command::new(asdlc);
    // Without a PATH, a call of gh, git or docker would fail the benchmark.
    event.arg("event").env_clear().env("PATH", "").env("GITHUB_ACTIONS", "true");
    event.env("GITHUB_EVENT_NAME", "issue_comment").env("GITHUB_EVENT_PATH", path);
    event.env("GITHUB_OUTPUT", folder.path().join("output"));
    let [elapsed, git] = medians(
        201,
        [&mut || time(&mut event), &mut || time(Command::new("git").arg("--version"))],
    )?;
    let what = "event, one that is not for asdlc";
    let against = "`git --version`";
    Ok(vec![Figure { what, time: elapsed, against, baseline: git, limit: 8.0 }])
}
