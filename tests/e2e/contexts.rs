//! Which engine a run uses, and which binary its containers get.

use std::fs;
use std::io;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use camino::Utf8Path;
use xtask::world::{Sample, World};

use crate::{ASDLC, SPEC, probe, without_forge, wrap};

/// Leads `socket` to the tests' own engine, and counts the connections.
fn relay(socket: &Utf8Path) -> Arc<AtomicUsize> {
    let listener = UnixListener::bind(socket).unwrap();
    let count = Arc::new(AtomicUsize::new(0));
    let counted = count.clone();
    let serve = |client: UnixStream| {
        let mut dial = Command::new("docker");
        dial.args(["system", "dial-stdio"]).stdin(OwnedFd::from(client.try_clone()?));
        let mut engine = dial.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let _ = io::copy(engine.stdout.as_mut().unwrap(), &mut &client);
        let _ = client.shutdown(Shutdown::Both);
        engine.wait()
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            counted.fetch_add(1, Ordering::SeqCst);
            thread::spawn(move || serve(client));
        }
    });
    count
}

#[test]
fn the_current_context_names_the_engine_and_nothing_asks_for_its_architecture() {
    let mut world = without_forge();
    let socket = world.root().join("engine.sock");
    let calls = world.root().join("calls");
    let connections = relay(&socket);
    world.remove_var("DOCKER_HOST");
    let host = format!("--docker=host=unix://{socket}");
    for args in [&["context", "create", "relayed", &host][..], &["context", "use", "relayed"]] {
        world.run_command(world.program("docker").args(args)).success();
    }
    wrap(&world, "docker", &format!("echo $1 >> {calls}; exec $real \"$@\""));
    assert_eq!(probe(&mut world, SPEC, "id -u").0, "10001");
    let calls = fs::read_to_string(calls).unwrap();
    assert!(connections.load(Ordering::SeqCst) >= calls.lines().count(), "{calls}");
    assert!(!calls.contains("version") && !calls.contains("info"), "{calls}");

    fs::remove_file(&socket).unwrap();
    let run = world.run(&[&["run"], SPEC].concat());
    assert!(run.exits_with(3).stderr.contains(socket.as_str()), "{run}");
}

/// asdlc, with `mark` after its end, where it does no harm.
fn marked(mark: &str) -> Vec<u8> {
    [fs::read(ASDLC).unwrap(), mark.into()].concat()
}

#[test]
fn a_binary_that_the_image_cannot_run_gives_way_to_a_guest_that_is_built_once() {
    let mut world = World::local(ASDLC, Sample::Python);
    world.use_image(&xtask::image::tag().unwrap());
    world.configure("agent", "command", toml_edit::Array::from_iter(["false"]));
    let root = world.root().to_owned();
    // Stand-ins for the loader, which refuses an unmarked binary, and for the build.
    let engine = format!(
        r#"case $1 in
          cp) cat > {root}/seed.$$; grep -qa guest:built {root}/seed.$$ || touch {root}/unfit
              exec $real "$@" < {root}/seed.$$ ;;
          start) rm {root}/unfit 2> /dev/null && echo "version GLIBC_2.99 not found" >&2 && exit 1 ;;
          run) tar -t >> {root}/sources; exec cat {root}/built ;;
        esac
        exec $real "$@""#
    );
    wrap(&world, "docker", &engine);
    let guest_in_use = |world: &mut World| probe(world, SPEC, "tail -c 5 /asdlc/asdlc");
    let builds =
        || fs::read_to_string(root.join("sources")).unwrap().matches("/src/main.rs").count();

    // A build that makes no program is not used.
    fs::write(root.join("built"), "no program").unwrap();
    let run = world.run(&[&["run"], SPEC].concat());
    assert!(run.exits_with(3).stderr.contains("made no program"), "{run}");

    fs::write(root.join("sources"), "").unwrap();
    fs::write(root.join("built"), marked("guest:built")).unwrap();
    assert_eq!((guest_in_use(&mut world).0.as_str(), builds()), ("built", 1));
    assert_eq!((guest_in_use(&mut world).0.as_str(), builds()), ("built", 1));
}
