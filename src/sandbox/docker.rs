//! Starts the guest as a container's PID 1: `create`, one `cp`, `start`.

use std::io::Read;
use std::process::Child;
use std::sync::LazyLock;

use anyhow::Result;
use camino::Utf8Path;
use xshell::{Shell, cmd};

use super::layout::Layout;
use super::seed::{self, Room, UID};
use crate::config::{self, Network};
use crate::support::process::{Process, is_on_path};
use crate::support::{console, error, os};

/// Names the machine and process that made a container.
const OWNER_LABEL: &str = "asdlc.owner";
const NO_CONTAINER: &str = "or pass --no-container to run on this machine without isolation";

/// Removes the container when dropped, unless it is known to be gone.
pub struct Container {
    id: Option<String>,
}

/// Docker, or Podman under its own name or Docker's.
#[derive(Clone, Copy)]
struct Engine {
    program: &'static str,
    is_podman: bool,
}

static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    if !is_on_path("podman") {
        return Engine { program: "docker", is_podman: false };
    }
    let version = Shell::new().ok().map(|sh| Process::new(cmd!(sh, "docker --version")).line());
    match version {
        Some(Ok(it)) => {
            Engine { program: "docker", is_podman: it.to_lowercase().contains("podman") }
        }
        _ => Engine { program: "podman", is_podman: true },
    }
});

pub(super) fn start(
    image: &str,
    guest: &Utf8Path,
    settings: &config::Sandbox,
    room: Room,
) -> Result<(Child, Container)> {
    let layout = Layout::container();
    let mut options = limits(settings);
    options.extend(["--interactive", "--workdir=/", "--env=USER=asdlc"].map(String::from));
    options.push(as_agent());
    // Without a network the engine leaves the container's own name out of /etc/hosts.
    options.extend(["--hostname=asdlc", "--add-host=asdlc:127.0.0.1"].map(String::from));
    options.push(format!("--env=HOME={}", layout.home()));
    options.push(format!("--entrypoint={}", layout.binary()));
    options.push(match settings.network {
        Network::Gateway => "--network=none".into(),
        Network::Bridge => "--network=bridge".into(),
    });
    if let Room::Memory = room {
        options.push(format!("--tmpfs={}:exec,mode=1777", layout.workspace()));
    }
    let seed = seed::archive(guest, &layout, room)?;
    let container = create(&options, image, &["guest", layout.root.as_str()])?;
    copy_in(container.id(), seed)?;
    Ok((container.start()?, container))
}

/// Unpacks a tar archive at the container's root, with the archive's owners.
pub(super) fn copy_in(container: &str, archive: impl Read + Send) -> Result<()> {
    let root = format!("{container}:/");
    // Podman would otherwise give every file, the locked spec too, to the container's user.
    let keep_owners = ENGINE.is_podman.then_some("--archive=false");
    let copy = Vec::from_iter(["cp"].into_iter().chain(keep_owners).chain(["-", &root]));
    command(&copy)?.reading(archive).bytes().map(drop)
}

pub(super) fn as_agent() -> String {
    format!("--user={UID}:{UID}")
}

pub(super) fn limits(settings: &config::Sandbox) -> Vec<String> {
    vec![format!("--memory={}", settings.memory), format!("--pids-limit={}", settings.pids)]
}

/// A container without capabilities, which the engine removes when it ends.
pub(super) fn create(options: &[String], image: &str, arguments: &[&str]) -> Result<Container> {
    let mut own = vec![format!("--label={OWNER_LABEL}={}:{}", os::machine(), std::process::id())];
    // Docker would fill these from the user's own config, passwords included.
    for proxy in ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy"] {
        own.extend([proxy.to_owned(), proxy.to_uppercase()].map(|name| format!("--env={name}=")));
    }
    let fixed = "create --rm --cap-drop=ALL --security-opt=no-new-privileges --log-driver=none \
                 --init=false --no-healthcheck";
    let options = own.iter().chain(options).map(String::as_str);
    let args: Vec<&str> =
        fixed.split(' ').chain(options).chain(["--", image]).chain(arguments.to_vec()).collect();

    let created = command(&args)?.output();
    if let Some(id) = created.as_ref().ok().and_then(|created| created.answer()) {
        return Ok(Container { id: Some(id) });
    }
    check_engine()?;
    Err(error::outside(
        format!("Docker cannot create a container from `{image}`: {}", created?.stderr),
        "Check the image's name in the settings, and that `docker run` can start it.",
    ))
}

/// The engine's version.
pub fn check_engine() -> Result<String> {
    let asking = match ENGINE.is_podman {
        true => ["info", "--format={{.Version.Version}}"],
        false => ["version", "--format={{.Server.Version}}"],
    };
    let Ok(asked) = command(&asking)?.output() else {
        return Err(error::outside(
            "cannot start a container: `docker` is not installed",
            format!("Install Docker or Podman, {NO_CONTAINER}."),
        ));
    };
    asked.answer().ok_or_else(|| {
        error::outside(
            format!("cannot reach the Docker engine: {}", asked.stderr),
            format!("Start Docker, {NO_CONTAINER}."),
        )
    })
}

/// Such as `linux/arm64`.
pub(super) fn platform() -> Result<String> {
    let asking = match ENGINE.is_podman {
        true => ["info", "--format={{.Version.OsArch}}"],
        false => ["version", "--format={{.Server.Os}}/{{.Server.Arch}}"],
    };
    command(&asking)?.line().or_else(|cause| check_engine().and(Err(cause)))
}

pub fn has_image(image: &str) -> Result<bool> {
    Ok(inspect(image, "{{.Id}}")?.is_some())
}

pub(super) fn inspect(image: &str, format: &str) -> Result<Option<String>> {
    let asked = command(&["image", "inspect", "--format", format, "--", image])?.output();
    Ok(asked.or_else(|cause| check_engine().and(Err(cause)))?.answer())
}

pub(super) fn pulled_id(image: &str) -> Result<String> {
    if let Some(id) = inspect(image, "{{.Id}}")? {
        return Ok(id);
    }
    check_engine()?;
    console::progress(format_args!("image: pulling {image}"));
    let reason = command(&["pull", "--", image])?.output()?.stderr;
    inspect(image, "{{.Id}}")?.ok_or_else(|| {
        error::outside(
            format!("cannot pull `{image}`: {reason}"),
            "Check its name in `sandbox.image` or [[services]], and your `docker login`.",
        )
    })
}

/// A started container ends with its host. One whose host died before starting it is removed here.
pub fn sweep() -> Result<()> {
    let label = if ENGINE.is_podman { "index .Labels" } else { ".Label" };
    let filter = format!("--filter=label={OWNER_LABEL}");
    let format = format!("--format={{{{.ID}}}} {{{{{label} \"{OWNER_LABEL}\"}}}}");
    let listing = command(&["ps", "--all", "--filter=status=created", &filter, &format])?.line()?;
    for (id, owner) in listing.lines().filter_map(|line| line.split_once(' ')) {
        let pid =
            owner.strip_prefix(&format!("{}:", os::machine())).and_then(|pid| pid.parse().ok());
        if pid.is_some_and(os::has_ended) {
            command(&["rm", "--volumes", id])?.output()?;
        }
    }
    Ok(())
}

impl Container {
    pub fn id(&self) -> &str {
        self.id.as_deref().expect("a container that is gone is not used")
    }

    /// The client that is attached to it, whose input is the container's.
    pub fn start(&self) -> Result<Child> {
        command(&["start", "--attach", "--interactive", self.id()])?.stream()
    }

    pub fn is_gone(&mut self) {
        self.id = None;
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if let Some(id) = &self.id {
            let _ = command(&["rm", "--force", "--volumes", id]).and_then(Process::output);
        }
    }
}

pub(super) fn command<'a>(args: &[&str]) -> Result<Process<'a>> {
    let sh = Shell::new()?;
    let engine = ENGINE.program;
    Ok(Process::new(cmd!(sh, "{engine} {args...}")))
}
