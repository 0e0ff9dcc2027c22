//! The HTTP proxy, for all that is not a model call.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::thread;

use asdlc_guest::mux::Channel;
use asdlc_guest::streams;
use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::Proxy;

use super::allowlist::Trust;
use super::egress::{Access, Egress, Route};
use super::http::{self, Request, is_for_this_hop};
use super::registry::RegistryServer;
use super::upstream::Scheme;
use crate::config::Host;

/// Serves one request, of which the head has been read: a tunnel, or plain HTTP.
pub fn serve(
    egress: &Arc<Egress>,
    mut request: Request,
    mut reader: impl BufRead + Send,
    client: &Channel,
    trust: Trust,
) -> io::Result<()> {
    let target = request.target.clone();
    let scheme = if request.method == "CONNECT" { Scheme::Https } else { Scheme::Http };
    let destination = match scheme {
        Scheme::Https => Host::parse(&target, 443).map(|host| (host, "")),
        Scheme::Http => Host::of_url(&target).filter(|_| target.starts_with("http:")),
    };
    let Some((host, path)) = destination else {
        return http::refuse(client, 400, "that is not the name of a host");
    };

    let registries = RegistryServer { egress, trust };
    match (egress.registries.at(&host), scheme) {
        (Some(registry), Scheme::Https) => {
            return registries.serve_tunnel(registry, reader, client);
        }
        (Some(registry), Scheme::Http) if !registry.is_https() => {
            request.read_body(&mut reader)?;
            return registries.serve(registry, path, &request, client);
        }
        _ => {}
    }

    let refuse_unreachable =
        |cause: io::Error| http::refuse(client, 502, &format!("cannot reach {host}: {cause}"));
    let route = match egress.access(&host, scheme, trust) {
        Ok(Access::Allowed(route)) => route,
        Ok(Access::Blocked(reason)) => {
            egress.note(&reason);
            return http::refuse(client, 403, &reason);
        }
        Err(cause) => return refuse_unreachable(cause),
    };
    let mut server = match egress.connect(&host, &route, trust) {
        Ok(server) => server,
        Err(cause) => return refuse_unreachable(cause),
    };
    if let Scheme::Https = scheme {
        return tunnel(server, &host, &route, reader, client);
    }

    // Exactly one request, so that a second cannot name another host to the proxy.
    request.read_body(&mut reader)?;
    server.write_all(plain_head(&request, &host, path, &route).as_bytes())?;
    server.write_all(&request.body)?;
    drop(request);
    streams::pump(&server, client)
}

/// Copies bytes both ways between the client and `server`, until the server has ended.
fn tunnel(
    mut server: TcpStream,
    host: &Host,
    route: &Route,
    reader: impl BufRead + Send,
    mut client: &Channel,
) -> io::Result<()> {
    if let Route::Through(proxy) = route {
        let login = proxy_login(proxy);
        let head = format!("CONNECT {host} HTTP/1.1\r\nhost: {host}\r\n{login}\r\n");
        server.write_all(head.as_bytes())?;
        let answer = streams::read_head(&mut BufReader::with_capacity(1, &server))?;
        if !answer.get(9..).is_some_and(|status| status.starts_with(b"2")) {
            let status = String::from_utf8_lossy(answer.get(9..12).unwrap_or_default());
            let reason = format!("this machine's proxy refused {host} (HTTP {status})");
            return http::refuse(client, 502, &reason);
        }
    }
    client.write_all(http::CONNECTED)?;
    thread::scope(|scope| {
        scope.spawn(|| {
            let how = streams::pump(reader, &server).map_or(Shutdown::Both, |()| Shutdown::Write);
            server.shutdown(how)
        });
        let pumped = streams::pump(&server, client);
        client.end_writing();
        pumped
    })
}

/// The head with which a plain HTTP request is passed on.
fn plain_head(request: &Request, host: &Host, path: &str, route: &Route) -> String {
    let authority = host.to_string();
    let authority = authority.strip_suffix(":80").unwrap_or(&authority);
    let mut origin = String::new();
    let mut login = String::new();
    if let Route::Through(proxy) = route {
        origin = format!("http://{authority}");
        login = proxy_login(proxy);
    }
    let method = &request.method;
    let path = path.strip_prefix('/').unwrap_or(path);
    let mut head = format!("{method} {origin}/{path} HTTP/1.1\r\nhost: {authority}\r\n{login}");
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
