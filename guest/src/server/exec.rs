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
use rustix::fs::{Access, access};
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};

use super::confine;
use crate::languages::{Confinement, Environment};
use crate::layout::Layout;
use crate::mux::Channel;
use crate::protocol::{self, End, Program, Reply};
use crate::streams::read_tail;

/// How long a program may linger once the host has all that it wants from it.
const GRACE: Duration = Duration::from_secs(5);
const MAX_STDERR: usize = 16 << 10;

/// What a program starts in.
pub struct Surroundings<'a> {
    pub layout: &'a Layout,
    pub environment: &'a Environment,
    /// The rules for a program that is to be confined.
    pub confinement: Option<&'a Confinement>,
}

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

/// Sends the program's output on `channel`. Gives how it ended, and the end of its standard error.
pub fn run(
    program: Program,
    input: Vec<u8>,
    surroundings: &Surroundings,
    channel: &Arc<Channel>,
) -> Result<(End, Vec<u8>)> {
    let Surroundings { layout, environment, confinement } = *surroundings;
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
    let mut command = match confinement {
        Some(rules) => confine::command(name, layout, rules),
        None => Command::new(name),
    };
    command
        .args(args)
        .envs(variables(environment)?)
        .envs(program.env)
        .current_dir(layout.workspace())
        .stdin(Stdio::piped())
        .stdout(stdout_end)
        .stderr(stderr_end)
        .process_group(0);
    let spawned = match confinement {
        Some(rules) => confine::spawn(&mut command, layout, rules),
        None => command.spawn(),
    };
    // The command holds the pipes' writing ends, which must close for the output to end.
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

/// The variables that put what setup installs within a program's reach.
fn variables(environment: &Environment) -> Result<Vec<(&str, OsString)>> {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let first = environment.first_on_path.iter().map(Into::into);
    let last = environment.last_on_path.iter().map(Into::into);
    let mut all = vec![("PATH", join_paths(first.chain(split_paths(&inherited)).chain(last))?)];
    for variable in &environment.variables {
        if !variable.only_if_present || variable.folder.exists() {
            all.push((&variable.name, variable.folder.clone().into()));
        }
    }
    Ok(all)
}

/// Whether the guest's own PATH has a program of this name.
pub fn is_on_path(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = split_paths(&path).map(|folder| folder.join(program));
    candidates.any(|file| file.is_file() && access(&file, Access::EXEC_OK).is_ok())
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
