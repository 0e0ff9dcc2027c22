//! All that differs between Unix and Windows. Both files give the same names.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod this;

use std::process::{Command, Stdio};

pub use this::*;

fn piped(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_locked_file_can_be_read_and_cannot_be_locked_twice() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        std::fs::write(&path, "an earlier run").unwrap();
        assert!(!is_locked(&path));

        let mut held = create_locked(&path).unwrap().unwrap();
        held.write_all(b"now").unwrap();
        assert!(is_locked(&path) && create_locked(&path).unwrap().is_none());
        assert_eq!(std::fs::read(&path).unwrap(), b"now");
    }

    #[test]
    fn a_process_has_ended_only_once_it_is_gone() {
        let mut list = Command::new(std::env::current_exe().unwrap());
        let mut child = list.arg("--list").stdout(Stdio::null()).spawn().unwrap();
        child.wait().unwrap();
        assert!(has_ended(child.id()) && !has_ended(std::process::id()));
    }
}
