//! Takes a world on GitHub to a moment that this or another world has reached, so that one step
//! can be tried many ways.

use std::fs;

use camino::Utf8PathBuf;
use xshell::{Shell, cmd};

use super::World;
use crate::{faults::OrFail, github::Memory};

/// The forge, the checkout and asdlc's home folder, with its settings.
pub struct Snapshot {
    forge: Memory,
    archive: Vec<u8>,
}

impl World {
    #[track_caller]
    pub fn snapshot(&self) -> Snapshot {
        let sh = Shell::new().or_fail();
        let root = self.root();
        let folders = self.stateful_folders();
        let archive = cmd!(sh, "tar -cf - -C {root} {folders...}").output().or_fail().stdout;
        Snapshot { forge: self.github().memory(), archive }
    }

    #[track_caller]
    pub fn restore(&self, snapshot: &Snapshot) {
        let sh = Shell::new().or_fail();
        let root = self.root();
        let folders = self.stateful_folders();
        self.github().restore(&snapshot.forge, || {
            folders.iter().for_each(|folder| fs::remove_dir_all(root.join(folder)).or_fail());
            cmd!(sh, "tar -xpf - -C {root}").stdin(&snapshot.archive).quiet().run().or_fail();
        });
    }

    fn stateful_folders(&self) -> [Utf8PathBuf; 3] {
        [self.checkout(), self.asdlc_home(), self.origin().to_owned()]
            .map(|folder| folder.strip_prefix(self.root()).or_fail().to_owned())
    }
}
