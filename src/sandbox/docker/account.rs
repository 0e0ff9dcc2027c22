//! Gives the container's user a name and a group, which tests take for granted.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use asdlc_guest::Layout;
use asdlc_guest::protocol::{End, Program, RunOptions};

use super::container::{Container, UID};
use super::seed;
use crate::sandbox::connection::Connection;

const TIMEOUT: Duration = Duration::from_secs(60);
/// Far more than any image's list of users. The guest is not trusted to stop.
const MAX_FILE: usize = 32 << 20;

/// Adds both to an image that is used as it is. An image that asdlc builds has them.
pub fn add_if_missing(container: &Container, connection: &Connection) -> Result<()> {
    let user = format!("asdlc:x:{UID}:{UID}::{}:/bin/sh", Layout::container().home());
    let group = format!("asdlc:x:{UID}:");
    let mut files = Vec::new();
    for (path, entry) in [("/etc/passwd", user), ("/etc/group", group)] {
        let content = read(connection, path)?;
        let mut lines: Vec<&str> = content.lines().collect();
        if !lines.iter().any(|line| line.split(':').nth(2) == Some(&UID.to_string())) {
            lines.push(&entry);
            files.push((path, lines.join("\n") + "\n"));
        }
    }
    if files.is_empty() {
        return Ok(());
    }
    container.copy_in(&seed::system_files(&files)?[..])
}

/// A file of the container, which is empty if it cannot be read.
fn read(connection: &Connection, path: &str) -> Result<String> {
    let mut content = Vec::new();
    let program = Program::shell(&format!("cat {path}"), TIMEOUT);
    let (end, _) = connection.run(program, RunOptions::default(), &[], |part| {
        if content.len() > MAX_FILE {
            return ControlFlow::Break(());
        }
        content.extend(part);
        ControlFlow::Continue(())
    })?;
    if end != End::Code(0) {
        content.clear();
    }
    Ok(String::from_utf8_lossy(&content).into_owned())
}
