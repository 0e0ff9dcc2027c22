//! Linux and macOS.

use std::ffi::c_int;
use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process_group, setsid, test_kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// A child and all that it starts.
pub struct Group(Pid);

impl Group {
    /// `child` must come from [`spawn_in_own_group`].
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
pub fn spawn_in_own_group(command: &mut Command) -> io::Result<Child> {
    super::piped(command).process_group(0).spawn()
}

/// Starts a child that outlives the terminal.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    let detach = || {
        ignore_hangups();
        Ok(setsid().map(drop)?)
    };
    // SAFETY: both are single system calls, which are allowed between fork and exec.
    unsafe { command.pre_exec(detach) }.spawn()
}

/// Calls `handle` on a thread of its own with each signal that asks this process to stop. A
/// process that was started to outlive its terminal, as by `nohup`, goes on ignoring SIGHUP.
pub fn on_stop_signal(handle: fn(i32)) {
    let hangup = (!ignore_hangups()).then_some(SIGHUP);
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup)) else { return };
    std::thread::spawn(move || signals.forever().for_each(handle));
}

/// Whether `signal` says that the terminal has closed.
pub fn is_hangup(signal: i32) -> bool {
    signal == SIGHUP
}

/// Ignores SIGHUP from now on, and says whether it was ignored already.
fn ignore_hangups() -> bool {
    const SIG_IGN: usize = 1;
    unsafe extern "C" {
        fn signal(number: c_int, handler: usize) -> usize;
    }
    // SAFETY: no handler is installed, and none that this replaces is needed again.
    unsafe { signal(SIGHUP, SIG_IGN) == SIG_IGN }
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

/// Empties a file and opens it for writing, unless it is locked. It is then locked for as long as
/// any process has that handle, a child included.
pub fn create_locked(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().create(true).append(true).open(path)?;
    if file.try_lock().is_err() {
        return Ok(None);
    }
    file.set_len(0).map(|()| Some(file))
}

pub fn is_locked(path: &Path) -> bool {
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
