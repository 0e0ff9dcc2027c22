//! Paths with `/` between their parts, on every system. Git and the sandbox take no other
//! separator, and Windows takes both, so one way of building paths serves all three.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

pub trait Portable {
    /// Like `join`.
    fn slash(&self, tail: impl AsRef<Utf8Path>) -> Utf8PathBuf;

    /// Like `with_file_name`.
    fn sibling(&self, name: impl AsRef<str>) -> Utf8PathBuf;

    /// Like `canonicalize_utf8`, without the `\\?\` that git refuses.
    fn canonical(&self) -> io::Result<Utf8PathBuf>;
}

#[allow(clippy::disallowed_methods, reason = "these replace them")]
impl Portable for Utf8Path {
    fn slash(&self, tail: impl AsRef<Utf8Path>) -> Utf8PathBuf {
        portable(self.join(tail))
    }

    fn sibling(&self, name: impl AsRef<str>) -> Utf8PathBuf {
        portable(self.with_file_name(name))
    }

    fn canonical(&self) -> io::Result<Utf8PathBuf> {
        self.canonicalize_utf8().map(portable)
    }
}

fn portable(path: Utf8PathBuf) -> Utf8PathBuf {
    if cfg!(windows) { from_windows(path.as_str()).into() } else { path }
}

fn from_windows(path: &str) -> String {
    let plain = match path.strip_prefix(r"\\?\UNC\") {
        Some(share) => &format!("//{share}"),
        None => path.trim_start_matches(r"\\?\"),
    };
    plain.replace('\\', "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_windows_made_is_one_that_git_takes() {
        assert_eq!(from_windows(r"openspec/changes\retry"), "openspec/changes/retry");
        assert_eq!(from_windows(r"\\?\C:\work\shop"), "C:/work/shop");
        assert_eq!(from_windows(r"\\?\UNC\files\team\shop"), "//files/team/shop");
    }

    #[test]
    fn parts_are_joined_by_slashes() {
        let path = Utf8Path::new("/").slash("asdlc").slash("home").sibling("git");
        assert_eq!(path.as_str(), "/asdlc/git");
        assert!(!Utf8Path::new(".").canonical().unwrap().as_str().contains('\\'));
    }
}
