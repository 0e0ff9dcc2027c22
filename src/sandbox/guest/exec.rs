//! Runs one program in the workspace, and leaves none of its processes behind.

use std::env::{join_paths, split_paths};
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};

use super::confine;
use crate::sandbox::layout::Layout;
use crate::sandbox::mux::Channel;
use crate::sandbox::protocol::{self, End, Program, Reply};
use crate::support::paths::Portable;
use crate::support::process::read_tail;

/// How long a program may linger once the host has all that it wants from it.
const GRACE: Duration = Duration::from_secs(5);
const MAX_STDERR: usize = 16 << 10;

enum Running {
    Nothing,
    Group(Pid),
    Aborted,
}

static RUNNING: Mutex<Running> = Mutex::new(Running::Nothing);

enum Event {
    Exited,
    HostIsDone,
    Stop,
}

pub fn run(
    program: Program,
    input: Vec<u8>,
    is_confined: bool,
    layout: &Layout,
    channel: &Arc<Channel>,
) -> Result<(End, Vec<u8>)> {
    let (mut stdout, stdout_end) = io::pipe()?;
    let (stderr, stderr_end) = io::pipe()?;
    let stderr_end = if program.merge_stderr {
        drop(stderr_end);
        stdout_end.try_clone()?
    } else {
        stderr_end
    };
    let (name, args) = program.argv.split_first().context("no program was named")?;

    let mut running = RUNNING.lock().unwrap();
    if let Running::Aborted = *running {
        return Ok((End::Killed, Vec::new()));
    }
    let mut command = if is_confined { confine::command(name, layout) } else { Command::new(name) };
    command
        .args(args)
        .envs(own_variables(layout)?)
        .envs(program.env)
        .current_dir(layout.workspace())
        .stdin(Stdio::piped())
        .stdout(stdout_end)
        .stderr(stderr_end)
        .process_group(0);
    let spawned = if is_confined { confine::spawn(&mut command, layout) } else { command.spawn() };
    // It holds the pipes' writing ends, which must close for the output to end.
    drop(command);
    let mut child = match spawned {
        Ok(child) => child,
        Err(cause) => return Ok((End::NotStarted(format!("{name}: {cause}")), Vec::new())),
    };
    let group = Pid::from_child(&child);
    *running = Running::Group(group);
    drop(running);

    let mut stdin = child.stdin.take().expect("stdin is piped");
    thread::spawn(move || stdin.write_all(&input));
    let to_host = channel.clone();
    let pump = in_background(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = stdout.read(&mut buffer) {
            let _ = protocol::send(&to_host, &Reply::Part, &buffer[..count]);
        }
    });
    let errors = in_background(|| read_tail(stderr, MAX_STDERR));

    let (notify, events) = mpsc::channel();
    let from_host = channel.clone();
    let host_is_done = notify.clone();
    thread::spawn(move || {
        let must_stop = matches!(from_host.as_ref().read(&mut [0]), Ok(1));
        host_is_done.send(if must_stop { Event::Stop } else { Event::HostIsDone })
    });
    let watchdog = thread::spawn(move || {
        let event = events.recv_timeout(program.timeout);
        if let Ok(Event::HostIsDone) = event {
            let _ = events.recv_timeout(GRACE);
        }
        let _ = kill_process_group(group, Signal::KILL);
        matches!(event, Err(RecvTimeoutError::Timeout))
    });

    // As PID 1 we also inherit orphans, and reap them on the way.
    let status = loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == group => break status,
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(cause) => return Err(cause.into()),
        }
    };
    let _ = notify.send(Event::Exited);
    let timed_out = watchdog.join().expect("waiting does not panic");
    if let running @ Running::Group(_) = &mut *RUNNING.lock().unwrap() {
        *running = Running::Nothing;
    }
    if rustix::process::getpid().is_init() {
        // Group 1 is `kill(-1)`: every process in the container but this one.
        let _ = kill_process_group(Pid::INIT, Signal::KILL);
        while wait(WaitOptions::empty()).is_ok() {}
    }

    // Without a container, a daemon that left the group may hold the pipes for ever.
    let _ = pump.recv_timeout(GRACE);
    let stderr = errors.recv_timeout(GRACE).unwrap_or_default();
    let end =
        if timed_out { End::TimedOut } else { status.exit_status().map_or(End::Killed, End::Code) };
    Ok((end, stderr))
}

/// Puts what setup installs within every program's reach.
fn own_variables(layout: &Layout) -> Result<Vec<(&'static str, OsString)>> {
    let venv = layout.venv();
    let tools = layout.tools();
    let first = [venv.slash("bin"), layout.home().slash(".local/bin")].map(Into::into);
    let usual = std::env::var_os("PATH").unwrap_or_default();
    let path = first.into_iter().chain(split_paths(&usual)).chain([tools.slash("bin").into()]);
    let mut all = vec![("PATH", join_paths(path)?), ("ASDLC_TOOLS", tools.into())];
    all.extend(venv.exists().then(|| ("VIRTUAL_ENV", venv.clone().into())));
    all.extend([("ASDLC_VENV", venv.clone().into()), ("UV_PROJECT_ENVIRONMENT", venv.into())]);
    Ok(all)
}

/// Kills the program that is running, and lets no other start.
pub fn abort() {
    if let Running::Group(group) =
        std::mem::replace(&mut *RUNNING.lock().unwrap(), Running::Aborted)
    {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> mpsc::Receiver<T> {
    let (finished, result) = mpsc::channel();
    thread::spawn(move || finished.send(work()).is_ok());
    result
}
