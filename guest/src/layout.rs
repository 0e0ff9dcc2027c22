//! Where things are inside a sandbox.

use camino::{Utf8Path, Utf8PathBuf};

/// The folders of one sandbox, all below its root. In a container the root is `/`.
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

    /// The project's files.
    pub fn workspace(&self) -> Utf8PathBuf {
        self.below_root("workspace")
    }

    /// The guest's own program, in a container.
    pub fn binary(&self) -> Utf8PathBuf {
        self.below_root("asdlc/asdlc")
    }

    pub fn home(&self) -> Utf8PathBuf {
        self.below_root("asdlc/home")
    }

    /// A folder for files that must stay out of the repository, such as answers and test reports.
    pub fn scratch(&self) -> Utf8PathBuf {
        self.below_root("asdlc/scratch")
    }

    /// The guest's own repository, so that nothing an agent does to `.git` confuses it.
    pub fn git_dir(&self) -> Utf8PathBuf {
        self.below_root("asdlc/git")
    }

    /// The home folder of a confined program.
    pub fn confined_home(&self) -> Utf8PathBuf {
        self.below_root("mutant/home")
    }

    /// The temporary folder of a confined program, which is emptied before each one starts.
    pub fn confined_temporary(&self) -> Utf8PathBuf {
        self.below_root("mutant/tmp")
    }

    /// Joins with `/`, since a host on Windows names these paths too.
    fn below_root(&self, path: &str) -> Utf8PathBuf {
        format!("{}/{path}", self.root.as_str().trim_end_matches('/')).into()
    }
}
