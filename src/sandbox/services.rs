//! Servers for the tests, each in a container that shares the sandbox's network namespace.

use std::process::Child;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::docker::{self, Container};
use super::link::Link;
use super::protocol::{Reply, Request};
use crate::config::{self, TestService};
use crate::support::process::{self, read_tail};
use crate::support::timings::{self, Phase};
use crate::support::{console, error, text};

const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(100);
const MAX_LOG: usize = 2 << 10;
/// What an entry point needs to own its data folder and leave root. Raw sockets are not among them.
const CAPABILITIES: &str = "CHOWN DAC_OVERRIDE FOWNER KILL NET_BIND_SERVICE SETGID SETUID";

pub struct Services {
    declared: Vec<TestService>,
    limits: config::Sandbox,
    running: Vec<Option<Running>>,
    /// Whether a program has run since they started.
    pub are_used: bool,
    keeper: Keeper,
}

/// The first process of the services' PID namespace. It ends when this process does, however that
/// comes about, and the kernel then ends the rest. So a service's image needs nothing of ours.
struct Keeper {
    client: Child,
    container: Container,
}

struct Running {
    client: Child,
    container: Container,
    logs: [JoinHandle<Vec<u8>>; 2],
}

impl Services {
    /// `image` is the sandbox's own, so the engine has it, and it has a shell.
    pub fn start(
        declared: &[TestService],
        limits: &config::Sandbox,
        image: &str,
        sandbox: &Link,
    ) -> Result<Services> {
        for service in declared {
            docker::pulled_id(&service.image)?;
        }
        let mut services = Services {
            declared: declared.to_vec(),
            limits: limits.clone(),
            running: declared.iter().map(|_| None).collect(),
            are_used: false,
            keeper: Keeper::start(image)?,
        };
        let names = Vec::from_iter(declared.iter().map(TestService::name));
        console::progress(format_args!("services: starting {}", names.join(", ")));
        services.start_missing(sandbox)?;
        Ok(services)
    }

    /// Replaces the services that have been used or have ended, so that no run meets another's data.
    pub fn renew(&mut self, sandbox: &Link) -> Result<()> {
        for (service, running) in self.declared.iter().zip(&mut self.running) {
            let is_spent = self.are_used && !service.reuse;
            running.take_if(|it| is_spent || it.has_ended()).map(Running::stop);
        }
        self.are_used = false;
        self.start_missing(sandbox)
    }

    /// One after the other, since a later one may need an earlier one.
    fn start_missing(&mut self, sandbox: &Link) -> Result<()> {
        let _timer = timings::start(Phase::Services);
        let network = sandbox.container().expect("only a container has services");
        for (service, slot) in self.declared.iter().zip(&mut self.running) {
            if slot.is_none() {
                let namespaces = [network, &self.keeper.container];
                let started = Running::start(service, &self.limits, namespaces)?;
                *slot = Some(started.when_ready(service, sandbox)?);
            }
        }
        Ok(())
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        self.running.drain(..).flatten().for_each(|running| drop(running.stop()));
    }
}

impl Keeper {
    fn start(image: &str) -> Result<Keeper> {
        let options = ["--interactive", "--network=none", "--entrypoint=sh", &docker::as_agent()];
        // `wait` reaps the services' orphans too.
        let script = "exec 3<&0; cat <&3 >/dev/null & echo; wait $!";
        let container = docker::create(&options.map(String::from), image, &["-c", script])?;
        let mut client = container.start()?;
        let greeting = client.stdout.as_mut().expect("stdout is piped");
        if std::io::Read::read(greeting, &mut [0])? == 0 {
            let said = client.wait_with_output()?.stderr;
            return Err(error::outside(
                format!("cannot start services: {}", text::decode(&said).trim()),
                "Check that the sandbox's image has `sh` and `cat`.",
            ));
        }
        Ok(Keeper { client, container })
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // Waiting closes its input.
        if self.client.wait().is_ok_and(|status| status.success()) {
            self.container.is_gone();
        }
    }
}

impl Running {
    fn start(
        service: &TestService,
        limits: &config::Sandbox,
        [network, keeper]: [&Container; 2],
    ) -> Result<Running> {
        let mut options = docker::limits(limits);
        options.push(format!("--network=container:{}", network.id()));
        options.push(format!("--pid=container:{}", keeper.id()));
        options.extend(CAPABILITIES.split(' ').map(|name| format!("--cap-add={name}")));
        options.extend(service.user.iter().map(|user| format!("--user={user}")));
        options.extend(service.env.0.iter().map(|(name, value)| format!("--env={name}={value}")));
        let arguments = Vec::from_iter(service.command.iter().map(String::as_str));
        let container = docker::create(&options, &service.image, &arguments)?;
        let mut client = docker::command(&["start", "--attach", container.id()])?.stream()?;
        let stdout = client.stdout.take().expect("stdout is piped");
        let stderr = client.stderr.take().expect("stderr is piped");
        let logs = [
            thread::spawn(|| read_tail(stdout, MAX_LOG)),
            thread::spawn(|| read_tail(stderr, MAX_LOG)),
        ];
        Ok(Running { client, container, logs })
    }

    fn when_ready(mut self, service: &TestService, sandbox: &Link) -> Result<Running> {
        let timeout = service.timeout.map_or(TIMEOUT, Duration::from);
        let deadline = Instant::now() + timeout;
        let fault = loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let Some(objection) = self.objection(service, sandbox, left.max(POLL * 50))? else {
                return Ok(self);
            };
            if self.has_ended() {
                break "ended before it was ready".to_owned();
            }
            if left.is_zero() {
                break format!("was not ready after {} s: {objection}", timeout.as_secs());
            }
            process::pause(POLL)?;
        };
        Err(error::usage(
            format!("the service {} {fault}\n{}", service.name(), self.stop()).trim_end(),
            "Fix its `env`, `command`, `ready` or `timeout` under [[services]], on the base branch.",
        ))
    }

    /// Why it is not ready yet.
    fn objection(
        &self,
        service: &TestService,
        sandbox: &Link,
        timeout: Duration,
    ) -> Result<Option<String>> {
        let Some(ready) = &service.ready else {
            let ports = exposed_ports(service)?;
            let answer = sandbox.call(&Request::Knock { ports: ports.clone() }, &[], |_, _| Ok(()));
            let is_open = matches!(answer?.0, Reply::Done);
            return Ok((!is_open).then(|| format!("it listens on none of the ports {ports:?}")));
        };
        let probe = [vec!["exec", self.container.id()], ready.argv()].concat();
        Ok(match docker::command(&probe)?.deadline(timeout).output() {
            Ok(said) if said.succeeded() => None,
            Ok(said) => Some(format!(
                "`ready` said: {}",
                text::tail(format!("{}{}", text::decode(&said.stdout), said.stderr).trim(), 500)
            )),
            Err(_) => Some("`ready` did not end".into()),
        })
    }

    fn has_ended(&mut self) -> bool {
        !matches!(self.client.try_wait(), Ok(None))
    }

    /// Gives the end of its log.
    fn stop(mut self) -> String {
        drop(self.container);
        let _ = self.client.wait();
        let logs = self.logs.map(|log| log.join().expect("reading does not panic"));
        text::decode(&logs.concat()).into_owned()
    }
}

fn exposed_ports(service: &TestService) -> Result<Vec<u16>> {
    let format = "{{range $port, $_ := .Config.ExposedPorts}}{{$port}} {{end}}";
    let listed = docker::inspect(&service.image, format)?.unwrap_or_default();
    let ports = listed.split(' ').filter_map(|port| port.strip_suffix("/tcp")?.parse::<u16>().ok());
    let ports = Vec::from_iter(ports);
    if ports.is_empty() {
        return Err(error::usage(
            format!("cannot tell when the service {} is ready: it exposes no port", service.name()),
            "Give it a `ready` command under [[services]].",
        ));
    }
    Ok(ports)
}
