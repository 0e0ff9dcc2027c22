//! Linux and macOS.

use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process_group, setsid, test_kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// A child and all that it starts.
pub struct Group(Pid);

impl Group {
    /// `child` must come from [`spawn_apart`].
    pub fn of(child: &Child) -> io::Result<Group> {
        Ok(Group(Pid::from_child(child)))
    }

    pub fn kill(&self) -> io::Result<()> {
        Ok(kill_process_group(self.0, Signal::KILL)?)
    }

    pub fn ask_to_end(&self) -> io::Result<()> {
        Ok(kill_process_group(self.0, Signal::TERM)?)
    }
}

/// Starts a child with three pipes, out of reach of the terminal's Ctrl-C.
pub fn spawn_apart(command: &mut Command) -> io::Result<Child> {
    super::piped(command).process_group(0).spawn()
}

/// Starts a child that outlives the terminal.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // SAFETY: setsid is one system call, which is allowed between fork and exec.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) }.spawn()
}

/// Calls `handle` on a thread of its own with each signal that asks this process to stop.
pub fn on_stop_signal(handle: fn(i32)) {
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else { return };
    std::thread::spawn(move || signals.forever().for_each(handle));
}

/// Names the machine on which this process's id has a meaning.
pub fn machine() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// False where that cannot be told.
pub fn has_ended(pid: u32) -> bool {
    let pid = pid.try_into().ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

/// Empties a file and opens it for writing, unless it is held. It is then held for as long as any
/// process has that handle, a child included.
pub fn hold(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().create(true).append(true).open(path)?;
    if file.try_lock().is_err() {
        return Ok(None);
    }
    file.set_len(0).map(|()| Some(file))
}

pub fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// Waits for the folder's lock, which lasts as long as the handle.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    folder.lock().map(|()| folder)
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn append_privately(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path)
}

pub fn is_executable(metadata: &Metadata, _content: &[u8]) -> bool {
    metadata.permissions().mode() & 0o100 != 0
}

/// Threads may share `file`.
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}
