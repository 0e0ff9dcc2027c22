//! Windows. `unix.rs` says what each function promises.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::ptr::null;
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::{
    ERROR_INVALID_PARAMETER, ERROR_SHARING_VIOLATION, FALSE, HANDLE, HANDLE_FLAG_INHERIT,
    SetHandleInformation, TRUE, WAIT_OBJECT_0,
};
use windows_sys::Win32::Storage::FileSystem::FILE_SHARE_READ;
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, CTRL_CLOSE_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, OpenProcess, PROCESS_SYNCHRONIZE,
    WaitForSingleObject,
};
use windows_sys::core::BOOL;

/// Unix's numbers, so that exit codes are the same everywhere.
const SIGHUP: i32 = 1;
const SIGINT: i32 = 2;
const SIGTERM: i32 = 15;

/// A job object.
pub struct Group(OwnedHandle);

impl Group {
    pub fn of(child: &Child) -> io::Result<Group> {
        // SAFETY: both arguments are optional, and the handle is new.
        let job = unsafe { owned(CreateJobObjectW(null(), null())) }?;
        // SAFETY: both handles are open. It fails for a child that has ended, which needs no job.
        unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) };
        Ok(Group(job))
    }

    pub fn kill(&self) -> io::Result<()> {
        // SAFETY: the handle is open.
        match unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) } {
            FALSE => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    pub fn ask_to_end(&self) -> io::Result<()> {
        self.kill()
    }
}

pub fn spawn_in_own_group(command: &mut Command) -> io::Result<Child> {
    let mut found = Command::new(locate(command.get_program())?);
    found.args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => found.env(name, value),
            None => found.env_remove(name),
        };
    }
    if let Some(dir) = command.get_current_dir() {
        found.current_dir(dir);
    }
    super::piped(&mut found).creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()
}

/// `Command` alone finds no `.cmd` file. Git brings a shell, and leaves it off PATH.
fn locate(program: &OsStr) -> io::Result<PathBuf> {
    let shell_of_git = || {
        let git = which::which("git").ok().filter(|_| program == "sh")?;
        git.ancestors().skip(2).take(2).map(|it| it.join("bin/sh.exe")).find(|it| it.is_file())
    };
    which::which(program).ok().or_else(shell_of_git).ok_or(io::ErrorKind::NotFound.into())
}

pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // The child would inherit these too, and whoever reads our output would wait for its end.
    for handle in [io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: the call fails on a handle that is not open, and changes only that flag.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    // With no console at all, each tool that it starts would open a window.
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW).spawn()
}

pub fn on_stop_signal(handle: fn(i32)) {
    static HANDLE: OnceLock<fn(i32)> = OnceLock::new();
    extern "system" fn on_event(event: u32) -> BOOL {
        HANDLE.wait()(match event {
            CTRL_C_EVENT => SIGINT,
            CTRL_CLOSE_EVENT => SIGHUP,
            _ => SIGTERM,
        });
        if event == CTRL_CLOSE_EVENT {
            // Windows ends the process as soon as this returns, and else after five seconds.
            std::thread::sleep(std::time::Duration::MAX);
        }
        TRUE
    }
    HANDLE.get_or_init(|| handle);
    // SAFETY: Windows calls `on_event` on an ordinary new thread.
    unsafe { SetConsoleCtrlHandler(Some(on_event), TRUE) };
}

pub fn is_hangup(signal: i32) -> bool {
    signal == SIGHUP
}

pub fn machine() -> String {
    // WSL has the same name and the same engine, and process ids of its own.
    format!("{}-windows", std::env::var("COMPUTERNAME").unwrap_or_default())
}

pub fn has_ended(pid: u32) -> bool {
    // SAFETY: the handle is new.
    match unsafe { owned(OpenProcess(PROCESS_SYNCHRONIZE, FALSE, pid)) } {
        // SAFETY: the handle is open.
        Ok(process) => unsafe { WaitForSingleObject(process.as_raw_handle(), 0) == WAIT_OBJECT_0 },
        Err(cause) => is(&cause, ERROR_INVALID_PARAMETER),
    }
}

/// A lock would keep readers out, and would not pass to a child. Refusing other writers does both.
pub fn create_locked(path: &Path) -> io::Result<Option<File>> {
    let mut options = File::options();
    match options.write(true).create(true).truncate(true).share_mode(FILE_SHARE_READ).open(path) {
        Err(cause) if is(&cause, ERROR_SHARING_VIOLATION) => Ok(None),
        opened => opened.map(Some),
    }
}

pub fn is_locked(path: &Path) -> bool {
    File::options().write(true).open(path).is_err_and(|cause| is(&cause, ERROR_SHARING_VIOLATION))
}

/// Only a file can be locked, so one outside the project stands for the folder.
pub fn lock_folder(folder: &Path) -> io::Result<File> {
    let mut name = DefaultHasher::new();
    folder.canonicalize()?.hash(&mut name);
    let path = std::env::temp_dir().join(format!("asdlc-{:x}.lock", name.finish()));
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.lock().map(|()| file)
}

/// What is made in a user's profile inherits its access list, which keeps other users out.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn append_privately(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

pub fn is_executable(_: &Metadata, content: &[u8]) -> bool {
    content.starts_with(b"#!")
}

pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    // A read from a file on disk is short only at its end.
    let is_whole = file.seek_read(buffer, offset)? == buffer.len();
    if is_whole { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// # Safety
/// `handle` is null, or open and owned by nothing else.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() {
        return Err(io::Error::last_os_error());
    }
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn is(cause: &io::Error, code: u32) -> bool {
    cause.raw_os_error() == Some(code.cast_signed())
}
