//! Serves the registries to a sandbox: read-only, and at their own addresses.

use std::io::{self, BufReader, Read, Write};
use std::sync::Arc;

use ureq::Body;
use ureq::http::Response;

use super::client::{Refusal, denial, fix_token, run};
use crate::config::{Host, Registry};
use crate::gateway::http::{self, Request, headers_where, is_for_this_hop};
use crate::gateway::{Egress, Trust};
use crate::support::text;
use crate::support::url::{self, Url};

const MAX_REDIRECTS: usize = 5;
/// The headers that reach a registry. `range` and `accept-encoding` do not: a token that is echoed
/// in parts or packed would not be seen.
const PASS_IN: [&str; 4] = ["accept", "user-agent", "if-none-match", "if-modified-since"];
const PASS_OUT: [&str; 5] =
    ["content-type", "etag", "last-modified", "cache-control", "retry-after"];

/// The two directions of one connection.
struct Duplex<R, W>(R, W);

/// Answers one sandbox's requests to the registries.
pub struct RegistryServer<'a> {
    pub egress: &'a Arc<Egress>,
    pub trust: Trust,
}

impl RegistryServer<'_> {
    /// Stands at the far end of a tunnel to `registry`'s host, for one request.
    pub fn serve_tunnel(
        &self,
        registry: &Registry,
        reader: impl Read,
        mut client: impl Write,
    ) -> io::Result<()> {
        client.write_all(http::CONNECTED)?;
        let mut tunnel = Duplex(reader, client);
        if !registry.is_https() {
            return self.serve_inside(registry, &mut tunnel);
        }
        self.egress
            .registries
            .authority()
            .accept(tunnel, |inside| self.serve_inside(registry, inside))
    }

    fn serve_inside(
        &self,
        registry: &Registry,
        stream: &mut (impl Read + Write),
    ) -> io::Result<()> {
        let mut reader = BufReader::new(&mut *stream);
        let mut request = Request::read(&mut reader)?;
        request.read_body(&mut reader)?;
        self.serve(registry, &request.target, &request, stream)
    }

    /// Answers a request for `path` on the host of `registry`. Nothing in a request can change the host.
    pub fn serve(
        &self,
        registry: &Registry,
        path: &str,
        request: &Request,
        mut client: impl Write,
    ) -> io::Result<()> {
        if !path.starts_with('/') {
            return refuse(client, 400, "that is not a path");
        }
        let url = url::origin(&registry.url).expect("a registry's URL was checked") + path;
        let outcome = match self.egress.registries.owner_of(&url) {
            Some(_) if !matches!(&*request.method, "GET" | "HEAD") => {
                return refuse(client, 403, "registries are read-only in the sandbox");
            }
            Some(at) => {
                self.fetch(at, &url, request).map(|reply| self.relay(reply, request, &mut client))
            }
            None => self.pass_on(registry, &url, request).map(|reply| {
                let (head, body) = reply.into_parts();
                let headers = headers_where(&head.headers, |name| !is_for_this_hop(name));
                respond(&mut client, request, head.status.as_u16(), headers, body.into_reader())
            }),
        };
        outcome.unwrap_or_else(|Refusal(status, reason)| {
            self.egress.note(&reason);
            refuse(client, status, &reason)
        })
    }

    /// Follows redirects that leave the registries, without the token. So a storage host needs no
    /// place on the allowlist, and its signed addresses stay outside.
    fn fetch(&self, at: usize, url: &str, request: &Request) -> Result<Response<Body>, Refusal> {
        let registries = &self.egress.registries;
        let registry = &self.egress.registries.all[at];
        let headers = request.headers_where(|name| PASS_IN.contains(&name));
        let mut reply = registries.send(at, &request.method, url, &headers)?;
        if let status @ (401 | 403) = reply.status().as_u16() {
            return Err(Refusal(
                403,
                format!("{}. {}", denial(registry, status), fix_token(registry)),
            ));
        }
        let fault = |what: &str| Refusal(502, format!("the registry {} {what}", registry.url));
        // Some servers call an archive's own compression an encoding.
        let is_archive = url.ends_with("gz") && !url.contains('?');
        if reply.headers().get("content-encoding").is_some_and(|it| it != "identity") && !is_archive
        {
            return Err(fault("packed its reply unasked, so it cannot be searched for the token"));
        }
        let mut url = url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            let Some(location) = location_of(&reply) else { return Ok(reply) };
            let from = Url::parse(&url).ok_or_else(|| fault("redirects to no address"))?;
            url = registries.mask.text(&from.join(location));
            // The client has to know such an address, to resolve the links that it finds there.
            if registries.owner_of(&url).is_some() || url.contains("/../") {
                let location = url.parse().map_err(|_| fault("redirects to no address"))?;
                reply.headers_mut().insert("location", location);
                return Ok(reply);
            }
            if registry.is_https() && !url::is_https(&url) {
                return Err(fault("redirects to an address without TLS"));
            }
            let is_unconfined = self.trust == Trust::Unconfined;
            let storage_trust = if is_unconfined { Trust::Unconfined } else { Trust::Open };
            let client =
                self.egress.client_for(&url, storage_trust).map_err(|it| Refusal(403, it))?;
            reply = run(&client, &request.method, &url, &headers, &[]).map_err(|_| {
                fault(&format!("redirects to {}, which cannot be reached", host_of(&url)))
            })?;
            if matches!(reply.status().as_u16(), 401 | 403) {
                return Err(Refusal(403, without_token(registry, &url)));
            }
        }
        Err(fault("redirects too often"))
    }

    /// Passes a registry's reply on, with the token masked.
    fn relay(
        &self,
        reply: Response<Body>,
        request: &Request,
        client: impl Write,
    ) -> io::Result<()> {
        let mask = &self.egress.registries.mask;
        let (head, body) = reply.into_parts();
        let passes = |name: &str| PASS_OUT.contains(&name) || name == "location";
        let headers = headers_where(&head.headers, passes).into_iter();
        let headers = Vec::from_iter(headers.map(|(name, value)| (name, mask.text(value))));
        let headers = headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
        // An error's page may quote the request in any form.
        let kept = if head.status.is_success() { u64::MAX } else { 0 };
        let body = mask.stream(body.into_reader().take(kept));
        respond(client, request, head.status.as_u16(), headers, body)
    }

    /// Sends a request for the rest of a registry's host. That is like any other host, and gets no
    /// token.
    fn pass_on(
        &self,
        registry: &Registry,
        url: &str,
        request: &Request,
    ) -> Result<Response<Body>, Refusal> {
        let client = self.egress.client_for(url, self.trust).map_err(|blocked| {
            Refusal(403, format!("{} Otherwise it is {blocked}", without_token(registry, url)))
        })?;
        let headers = request.headers_where(|name| !is_for_this_hop(name));
        let reply = run(&client, &request.method, url, &headers, &request.body)
            .map_err(|cause| Refusal(502, format!("cannot reach {}: {cause}", registry.host)))?;
        if matches!(reply.status().as_u16(), 401 | 403) {
            self.egress.note(&without_token(registry, url));
        }
        Ok(reply)
    }
}

/// Answers with an error. npm shows `error`, and cargo the whole body.
fn refuse(client: impl Write, status: u16, reason: &str) -> io::Result<()> {
    let body = serde_json::json!({ "error": format!("asdlc gateway: {reason}") }).to_string();
    http::respond(client, status, [("content-type", "application/json")], body.as_bytes(), |_| {})
}

fn respond(
    client: impl Write,
    request: &Request,
    status: u16,
    headers: Vec<(&str, &str)>,
    body: impl Read,
) -> io::Result<()> {
    if request.method == "HEAD" || matches!(status, 204 | 304) {
        return http::send_head(client, status, headers);
    }
    http::respond(client, status, headers, body, |_| {})
}

fn location_of(reply: &Response<Body>) -> Option<&str> {
    reply.headers().get("location").filter(|_| reply.status().is_redirection())?.to_str().ok()
}

/// The host alone, since the rest of a download's address can be a credential.
fn host_of(url: &str) -> String {
    Host::of_url(url).map(|(host, _)| host.to_string()).unwrap_or_default()
}

fn without_token(registry: &Registry, url: &str) -> String {
    let Registry { url: own, token_env, .. } = registry;
    match Host::of_url(url).filter(|(host, _)| *host == registry.host) {
        Some((_, target)) => format!(
            "{} is outside the registry {own}, and does not get {token_env}. If the registry keeps \
             files there, add their folder to its `download_paths`.",
            text::head(url::split_query(target).0, 200)
        ),
        None => format!(
            "the registry {own} redirects to {}, which does not get {token_env} and refuses",
            host_of(url)
        ),
    }
}

impl<R: Read, W> Read for Duplex<R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R, W: Write> Write for Duplex<R, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}
