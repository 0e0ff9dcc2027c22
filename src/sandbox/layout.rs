//! Where things are inside a sandbox. In a container the root is `/`.

use camino::{Utf8Path, Utf8PathBuf};

use crate::support::paths::Portable;

#[derive(Clone)]
pub struct Layout {
    pub root: Utf8PathBuf,
}

impl Layout {
    pub fn container() -> Layout {
        Layout { root: "/".into() }
    }

    pub fn is_container(&self) -> bool {
        self.root == Utf8Path::new("/")
    }

    pub fn workspace(&self) -> Utf8PathBuf {
        self.root.slash("workspace")
    }

    pub fn binary(&self) -> Utf8PathBuf {
        self.root.slash("asdlc/asdlc")
    }

    pub fn home(&self) -> Utf8PathBuf {
        self.root.slash("asdlc/home")
    }

    /// The project's Python environment, first on PATH.
    pub fn venv(&self) -> Utf8PathBuf {
        self.home().slash("venv")
    }

    /// Package managers that setup had to install, last on PATH.
    pub fn tools(&self) -> Utf8PathBuf {
        self.home().slash("tools")
    }

    /// For files that must stay out of the repository, such as answers and test reports.
    pub fn scratch(&self) -> Utf8PathBuf {
        self.root.slash("asdlc/scratch")
    }

    /// The guest's own repository, so that nothing an agent does to `.git` confuses it.
    pub fn git_dir(&self) -> Utf8PathBuf {
        self.root.slash("asdlc/git")
    }
}
