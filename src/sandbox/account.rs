//! Gives the container's user a name and a group, which tests take for granted.

use std::time::Duration;

use anyhow::Result;

use super::seed::{self, UID};
use super::{End, Oversight, Program, Sandbox, docker};

/// An image that asdlc builds has both. One that is used as it is gets them here.
pub fn add_if_missing(sandbox: &mut Sandbox) -> Result<()> {
    let Some(container) = sandbox.link.container().map(|it| it.id().to_owned()) else {
        return Ok(());
    };
    let user = format!("asdlc:x:{UID}:{UID}::{}:/bin/sh", sandbox.layout.home());
    let group = format!("asdlc:x:{UID}:");
    // Reading changes no file, so the checkout stays valid.
    let checked_out = sandbox.checked_out.clone();
    let mut files = Vec::new();
    for (path, entry) in [("/etc/passwd", user), ("/etc/group", group)] {
        let read = Program::shell(&format!("cat {path}"), Duration::from_secs(60));
        let read = sandbox.capture(read, Oversight::default())?;
        let mut lines: Vec<&str> =
            read.output.lines().filter(|_| read.end == End::Code(0)).collect();
        if !lines.iter().any(|line| line.split(':').nth(2) == Some(&UID.to_string())) {
            lines.push(&entry);
            files.push((path, lines.join("\n") + "\n"));
        }
    }
    sandbox.checked_out = checked_out;
    if files.is_empty() {
        return Ok(());
    }
    docker::copy_in(&container, &seed::system_files(&files)?[..])
}
