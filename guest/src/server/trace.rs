//! Notes which of the project's files a program opens, so that the host knows what setup depends on.

use std::path::{Path, PathBuf};

use crate::protocol::Reads;

/// Runs `work`, and gives what was opened meanwhile among `tracked`, which lead from `root`.
/// `None` if the system cannot tell.
#[cfg(not(target_os = "linux"))]
pub fn reads_during<T>(
    _root: &Path,
    _tracked: &[PathBuf],
    work: impl FnOnce() -> T,
) -> (T, Option<Reads>) {
    (work(), None)
}

/// Runs `work`, and gives what was opened meanwhile among `tracked`, which lead from `root`.
/// `None` if the kernel's limits on watches or events are too low to tell.
#[cfg(target_os = "linux")]
pub fn reads_during<T>(
    root: &Path,
    tracked: &[PathBuf],
    work: impl FnOnce() -> T,
) -> (T, Option<Reads>) {
    let Ok(watches) = linux::Watches::start(root, tracked) else { return (work(), None) };
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| watches.collect(tracked));
        let result = work();
        watches.stop();
        (result, reader.join().expect("reading events does not panic"))
    })
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::{BTreeSet, HashMap, HashSet};
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use crate::protocol::Reads;

    /// An inotify watch on each folder that holds a tracked file.
    pub struct Watches {
        inotify: OwnedFd,
        folders: HashMap<i32, PathBuf>,
        /// The root's watch, whose removal is the last event.
        last: i32,
    }

    impl Watches {
        pub fn start(root: &Path, tracked: &[PathBuf]) -> Result<Watches, Errno> {
            let inotify = inotify::init(CreateFlags::CLOEXEC)?;
            let last = inotify::add_watch(&inotify, root, WatchFlags::OPEN)?;
            let all: BTreeSet<&Path> =
                tracked.iter().flat_map(|path| path.ancestors().skip(1)).collect();
            let mut folders = HashMap::new();
            for folder in all {
                let watch = inotify::add_watch(&inotify, root.join(folder), WatchFlags::OPEN)?;
                folders.insert(watch, folder.to_owned());
            }
            Ok(Watches { inotify, folders, last })
        }

        pub fn stop(&self) {
            // It fails only if the root is gone, which has ended the events too.
            let _ = inotify::remove_watch(&self.inotify, self.last);
        }

        pub fn collect(&self, tracked: &[PathBuf]) -> Option<Reads> {
            let tracked: HashSet<&PathBuf> = tracked.iter().collect();
            let mut buffer = vec![MaybeUninit::uninit(); 256 << 10];
            let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
            let mut reads = Reads::default();
            loop {
                let event = match events.next() {
                    Err(Errno::INTR) => continue,
                    event => event.ok()?,
                };
                let flags = event.events();
                if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                    return None;
                }
                if flags.contains(ReadFlags::IGNORED) && event.wd() == self.last {
                    return Some(reads);
                }
                let Some(folder) = self.folders.get(&event.wd()) else { continue };
                match event.file_name() {
                    None if flags.contains(ReadFlags::OPEN) => {
                        reads.folders.extend(folder.to_str().map(Into::into));
                    }
                    None => {}
                    Some(name) => {
                        let path = folder.join(OsStr::from_bytes(name.to_bytes()));
                        if tracked.contains(&path) {
                            reads.files.extend(path.to_str().map(Into::into));
                        }
                    }
                }
            }
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn files_that_were_opened_and_folders_that_were_listed_are_noted() {
        let root = tempfile::tempdir().unwrap();
        let tracked = ["src/a.c", "src/b.c", "protos/c.proto"].map(PathBuf::from);
        for path in tracked.iter().map(|path| root.path().join(path)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let ((), reads) = reads_during(root.path(), &tracked, || {
            fs::read(root.path().join("src/a.c")).unwrap();
            fs::write(root.path().join("src/a.o"), "").unwrap();
            fs::read_dir(root.path().join("protos")).unwrap();
        });
        let reads = reads.unwrap();
        assert_eq!(Vec::from_iter(reads.files), ["src/a.c"]);
        assert_eq!(Vec::from_iter(reads.folders), ["protos"]);
    }
}
