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
    fn only_this_module_and_the_guest_call_on_one_system() {
        let sources: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));
        let is_exempt =
            |path: &str| ["src/os/", "src/sandbox/guest/"].iter().any(|it| path.starts_with(it));
        for (path, content) in sources.iter().filter(|(path, _)| !is_exempt(path)) {
            let content = String::from_utf8_lossy(content);
            let product = content.split("#[cfg(test)]").next().unwrap();
            for name in ["std::os::", "rustix::", "signal_hook::", "windows_sys::"] {
                assert!(!product.contains(name), "{path} uses {name}: move that into src/os/");
            }
        }
    }

    #[test]
    fn a_held_file_can_be_read_and_cannot_be_held_twice() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        std::fs::write(&path, "an earlier run").unwrap();
        assert!(!is_held(&path));

        let mut held = hold(&path).unwrap().unwrap();
        held.write_all(b"now").unwrap();
        assert!(is_held(&path) && hold(&path).unwrap().is_none());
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
