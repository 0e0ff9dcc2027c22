//! Decides where the sandboxes of one run may connect, and connects there.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ureq::{Agent, Proxy};

use super::allowlist::{Allowlist, Learned, Reach, Trust};
use super::registry::Registries;
use super::upstream::{self, Scheme};
use crate::config::{Host, HostPattern, POLICY_PATH, Registry};
use crate::support::console;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const IDLE_TIMEOUT: Duration = Duration::from_secs(15 * 60);
const MAX_REPORTED: usize = 20;

type Callback = Box<dyn FnOnce(&Arc<Egress>) + Send>;

/// The way out for all sandboxes of one run.
pub struct Egress {
    pub registries: Registries,
    list: Mutex<Allowlist>,
    before_first_block: Mutex<Option<Callback>>,
    blocked: Mutex<BTreeSet<String>>,
}

/// Whether a host may be reached.
pub(super) enum Access {
    Allowed(Route),
    /// With the message that says how to allow it.
    Blocked(String),
}

/// How a host is reached.
pub(super) enum Route {
    Direct(Vec<IpAddr>),
    /// The company's proxy resolves the name, and applies its own rules.
    Through(Proxy),
}

impl Egress {
    pub fn new(named: Vec<HostPattern>, registries: &[Registry]) -> Egress {
        let list = Allowlist { named, learned: Learned::new() }.into();
        Egress {
            registries: Registries::new(registries),
            list,
            before_first_block: Mutex::default(),
            blocked: Mutex::default(),
        }
    }

    pub fn learned(&self) -> Learned {
        self.list.lock().unwrap().learned.clone()
    }

    pub fn learn(&self, hosts: Learned) {
        self.list.lock().unwrap().learned.extend(hosts);
    }

    /// Has `callback` run before the first host is blocked, so that it can add to the list. Most
    /// runs block nothing, and never pay for it.
    pub fn before_first_block(&self, callback: impl FnOnce(&Arc<Egress>) + Send + 'static) {
        *self.before_first_block.lock().unwrap() = Some(Box::new(callback));
    }

    /// A line for each host that was blocked and each registry that failed, which says what to do.
    pub fn blocked(&self) -> String {
        self.blocked.lock().unwrap().iter().map(|line| format!("\n{line}")).collect()
    }

    pub fn loopback_hosts(&self) -> Vec<Host> {
        let list = self.list.lock().unwrap();
        let registries =
            self.registries.all.iter().map(|it| it.host.clone()).filter(Host::is_loopback);
        list.named.iter().filter_map(HostPattern::loopback).chain(registries).collect()
    }

    /// A client that reaches the host of `url` under the same rules, or why there is none.
    pub(super) fn client_for(self: &Arc<Self>, url: &str, trust: Trust) -> Result<Agent, String> {
        let (host, _) = Host::of_url(url).ok_or("blocked: an address without a host's name")?;
        let route = match self.access(&host, Scheme::of_url(url), trust) {
            Ok(Access::Allowed(route)) => route,
            Ok(Access::Blocked(reason)) => return Err(reason),
            Err(cause) => return Err(format!("unreachable: {host}: {cause}")),
        };
        self.learn_from(&host, route.addresses(&host).first().map(SocketAddr::ip), trust);
        Ok(upstream::client_for(
            url,
            matches!(route, Route::Direct(_)).then(|| route.addresses(&host)),
        ))
    }

    /// Judges `host` by the allowlist. An error means that its name cannot be resolved.
    pub(super) fn access(
        self: &Arc<Self>,
        host: &Host,
        scheme: Scheme,
        trust: Trust,
    ) -> io::Result<Access> {
        let is_usual = [80, 443].contains(&host.port) && host.address().is_none();
        let entry = if is_usual { host.name.clone() } else { host.to_string() };
        let is_admitted = || self.list.lock().unwrap().admits(host, trust);
        if !is_admitted() && host.address().is_none() {
            // The lock is held meanwhile, so that other connections wait for the callback too.
            let mut callback = self.before_first_block.lock().unwrap();
            callback.take().into_iter().for_each(|callback| callback(self));
        }
        if !is_admitted() {
            return Ok(blocked(host, &entry));
        }
        let proxy = upstream::proxy_for(host, scheme);
        // Resolved once: the addresses that are judged are those that are dialled.
        let mut addresses: Vec<IpAddr> = match (host.address(), &proxy) {
            (Some(address), _) => vec![address],
            (None, Some(_)) => Vec::new(),
            (None, None) => (&*host.name, host.port).to_socket_addrs()?.map(|it| it.ip()).collect(),
        };
        let first = addresses.first().copied();
        addresses.retain(|it| self.list.lock().unwrap().admits_address(host, *it, trust));
        Ok(match first.filter(|_| addresses.is_empty()) {
            Some(local) if Reach::of(local) == Reach::Local => {
                blocked(host, &SocketAddr::new(local, host.port).to_string())
            }
            Some(_) => blocked(host, &entry),
            None => Access::Allowed(proxy.map_or(Route::Direct(addresses), Route::Through)),
        })
    }

    pub(super) fn connect(
        &self,
        host: &Host,
        route: &Route,
        trust: Trust,
    ) -> io::Result<TcpStream> {
        let addresses: Vec<SocketAddr> = match route {
            Route::Direct(_) => route.addresses(host),
            Route::Through(proxy) => {
                format!("{}:{}", proxy.host(), proxy.port()).to_socket_addrs()?.collect()
            }
        };
        let mut tries = addresses.iter().map(|it| TcpStream::connect_timeout(it, CONNECT_TIMEOUT));
        let first = tries.next().ok_or_else(|| io::Error::other("it has no address"))?;
        let server = first.or_else(|cause| tries.flatten().next().ok_or(cause))?;
        server.set_nodelay(true)?;
        server.set_read_timeout(Some(IDLE_TIMEOUT))?;
        server.set_write_timeout(Some(IDLE_TIMEOUT))?;
        let dialled = server.peer_addr()?.ip();
        self.learn_from(host, matches!(route, Route::Direct(_)).then_some(dialled), trust);
        Ok(server)
    }

    /// Allows from now on a host that setup has reached. `address` is unknown where a company's
    /// proxy resolves the name.
    fn learn_from(&self, host: &Host, address: Option<IpAddr>, trust: Trust) {
        if trust == Trust::Setup {
            let reach = address.or(host.address()).map_or(Reach::Public, Reach::of);
            self.learn([(host.clone(), reach)].into());
        }
    }

    /// Tells the user once.
    pub(super) fn note(&self, line: &str) {
        let mut blocked = self.blocked.lock().unwrap();
        if blocked.len() < MAX_REPORTED && blocked.insert(line.to_owned()) {
            console::progress(line);
        }
    }
}

impl Route {
    fn addresses(&self, host: &Host) -> Vec<SocketAddr> {
        let Route::Direct(all) = self else { return Vec::new() };
        all.iter().map(|it| SocketAddr::new(*it, host.port)).collect()
    }
}

/// `entry` is what `allow_hosts` lacks.
fn blocked(host: &Host, entry: &str) -> Access {
    Access::Blocked(format!(
        "blocked: {host}. To allow it, add to {POLICY_PATH} under [sandbox]: allow_hosts = [\"{entry}\"]"
    ))
}
