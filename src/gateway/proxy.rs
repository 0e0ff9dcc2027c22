//! The HTTP proxy, for all that is not a model call.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::{Agent, Proxy};

use super::allowlist::{Allowlist, Learned, Reach, Trust};
use super::http::{self, Request, is_for_this_hop};
use super::registry::Registries;
use super::upstream::{self, Scheme};
use crate::config::{Host, HostPattern, POLICY_PATH, Registry};
use crate::sandbox::mux::Channel;
use crate::support::console;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const IDLE_TIMEOUT: Duration = Duration::from_secs(15 * 60);
const MAX_REPORTED: usize = 20;

type Lesson = Box<dyn FnOnce(&Arc<Egress>) + Send>;

/// The way out for all sandboxes of one run.
pub struct Egress {
    pub registries: Registries,
    list: Mutex<Allowlist>,
    before_first_block: Mutex<Option<Lesson>>,
    blocked: Mutex<BTreeSet<String>>,
}

enum Route {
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

    /// `lesson` may add to the list. Most runs block nothing, and never pay for it.
    pub fn before_first_block(&self, lesson: impl FnOnce(&Arc<Egress>) + Send + 'static) {
        *self.before_first_block.lock().unwrap() = Some(Box::new(lesson));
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

    pub(super) fn serve(
        self: &Arc<Self>,
        mut request: Request,
        mut reader: impl BufRead + Send,
        mut client: &Channel,
        trust: Trust,
    ) -> io::Result<()> {
        let target = request.target.clone();
        let (found, scheme) = match request.method.as_str() {
            "CONNECT" => (Host::parse(&target, 443).map(|host| (host, "")), Scheme::Https),
            _ => (Host::of_url(&target).filter(|_| target.starts_with("http:")), Scheme::Http),
        };
        let Some((host, path)) = found else {
            return http::refuse(client, 400, "that is not the name of a host");
        };
        match (self.registries.at(&host), scheme) {
            (Some(registry), Scheme::Https) => {
                return self.serve_tunnel(registry, (reader, client), trust);
            }
            (Some(registry), Scheme::Http) if !registry.is_https() => {
                request.read_body(&mut reader)?;
                return self.serve_registry(registry, path, &request, client, trust);
            }
            _ => {}
        }
        let connected = match self.route(&host, scheme, trust) {
            Ok(Ok(route)) => self.connect(&host, &route, trust).map(|server| (server, route)),
            Ok(Err(entry)) => {
                let reason = how_to_allow(&host, &entry);
                self.note(&reason);
                return http::refuse(client, 403, &reason);
            }
            Err(cause) => Err(cause),
        };
        let (mut server, route) = match connected {
            Ok(connected) => connected,
            Err(cause) => {
                return http::refuse(client, 502, &format!("cannot reach {host}: {cause}"));
            }
        };

        if let Scheme::Http = scheme {
            // Exactly one request, so that a second cannot name another host to the proxy.
            request.read_body(&mut reader)?;
            server.write_all(plain_head(&request, &host, path, &route).as_bytes())?;
            server.write_all(&request.body)?;
            drop(request);
            return http::pump(&server, client);
        }
        if let Route::Through(proxy) = &route {
            let login = proxy_login(proxy);
            let head = format!("CONNECT {host} HTTP/1.1\r\nhost: {host}\r\n{login}\r\n");
            server.write_all(head.as_bytes())?;
            let answer = http::read_head(&mut BufReader::with_capacity(1, &server))?;
            if !answer.get(9..).is_some_and(|status| status.starts_with(b"2")) {
                let status = String::from_utf8_lossy(answer.get(9..12).unwrap_or_default());
                let reason = format!("this machine's proxy refused {host} (HTTP {status})");
                return http::refuse(client, 502, &reason);
            }
        }
        client.write_all(http::CONNECTED)?;
        thread::scope(|scope| {
            scope.spawn(|| {
                let how = http::pump(reader, &server).map_or(Shutdown::Both, |()| Shutdown::Write);
                server.shutdown(how)
            });
            let pumped = http::pump(&server, client);
            client.end_writing();
            pumped
        })
    }

    /// A client that reaches the host of `url` under the same rules, or why there is none.
    pub(super) fn client_for(self: &Arc<Self>, url: &str, trust: Trust) -> Result<Agent, String> {
        let (host, _) = Host::of_url(url).ok_or("blocked: an address without a host's name")?;
        let route = (self.route(&host, Scheme::of_url(url), trust))
            .map_err(|cause| format!("unreachable: {host}: {cause}"))?
            .map_err(|entry| how_to_allow(&host, &entry))?;
        self.learn_from(&host, route.addresses(&host).first().map(SocketAddr::ip), trust);
        Ok(upstream::client_for(
            url,
            matches!(route, Route::Direct(_)).then(|| route.addresses(&host)),
        ))
    }

    /// The inner error is the entry of `allow_hosts` that is lacking.
    fn route(
        self: &Arc<Self>,
        host: &Host,
        scheme: Scheme,
        trust: Trust,
    ) -> io::Result<Result<Route, String>> {
        let is_usual = [80, 443].contains(&host.port) && host.address().is_none();
        let entry = if is_usual { host.name.clone() } else { host.to_string() };
        let is_admitted = || self.list.lock().unwrap().admits(host, trust);
        if !is_admitted() && host.address().is_none() {
            // The lock is held meanwhile, so that other connections wait for the lesson too.
            let mut lesson = self.before_first_block.lock().unwrap();
            lesson.take().into_iter().for_each(|lesson| lesson(self));
        }
        if !is_admitted() {
            return Ok(Err(entry));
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
                Err(SocketAddr::new(local, host.port).to_string())
            }
            Some(_) => Err(entry),
            None => Ok(proxy.map_or(Route::Direct(addresses), Route::Through)),
        })
    }

    fn connect(&self, host: &Host, route: &Route, trust: Trust) -> io::Result<TcpStream> {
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

    /// `address` is unknown where a company's proxy resolves the name.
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

fn how_to_allow(host: &Host, entry: &str) -> String {
    format!(
        "blocked: {host}. To allow it, add to {POLICY_PATH} under [sandbox]: allow_hosts = [\"{entry}\"]"
    )
}

fn plain_head(request: &Request, host: &Host, path: &str, route: &Route) -> String {
    let authority = host.to_string();
    let authority = authority.strip_suffix(":80").unwrap_or(&authority);
    let (site, login) = match route {
        Route::Direct(_) => Default::default(),
        Route::Through(proxy) => (format!("http://{authority}"), proxy_login(proxy)),
    };
    let method = &request.method;
    let path = path.strip_prefix('/').unwrap_or(path);
    let mut head = format!("{method} {site}/{path} HTTP/1.1\r\nhost: {authority}\r\n{login}");
    for (name, value) in request.headers_where(|name| !is_for_this_hop(name)) {
        head += &format!("{name}: {value}\r\n");
    }
    if !request.body.is_empty() || !matches!(method.as_str(), "GET" | "HEAD") {
        head += &format!("content-length: {}\r\n", request.body.len());
    }
    head + "connection: close\r\n\r\n"
}

fn proxy_login(proxy: &Proxy) -> String {
    let Some(user) = proxy.username() else { return String::new() };
    let login = BASE64_STANDARD.encode(format!("{user}:{}", proxy.password().unwrap_or_default()));
    format!("proxy-authorization: Basic {login}\r\n")
}
