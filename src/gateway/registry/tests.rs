use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use xtask::http::{Request as Asked, Response as Answer, Server};

use super::*;
use crate::config::Registry;
use crate::gateway::{Egress, Trust};
use crate::secret::Secret;

const TOKEN: &str = "registry/token+0123";

struct Bench {
    egress: Arc<Egress>,
    /// What the registry and its storage were asked, with the login.
    seen: Arc<Mutex<Vec<String>>>,
    _servers: [Server; 2],
}

fn registry(url: &str, fields: &str) -> Registry {
    let mut registry = Registry::for_test(url, fields);
    registry.token = Secret::new(TOKEN);
    registry
}

impl Bench {
    fn new(fields: &str, may_reach_storage: bool) -> Bench {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let record = move |asked: &Asked| {
            let login = asked.headers.get("authorization").unwrap_or("-").to_owned();
            let range = asked.headers.get("range").unwrap_or_default();
            log.lock().unwrap().push(format!("{} {} {login}{range}", asked.method, asked.target));
            login
        };
        let in_storage = record.clone();
        let (storage, storage_url) = Server::on_loopback(move |asked: &Asked| {
            in_storage(asked);
            Answer::new(200, "application/zip", "stored")
        })
        .unwrap();
        let named = storage_url.trim_start_matches("http://").to_owned().try_into().unwrap();
        let (server, url) = Server::on_loopback(move |asked: &Asked| {
            let login = record(asked);
            let echo = |status| Answer::new(status, "text/plain", format!("<{login}> {TOKEN}"));
            match asked.path().rsplit('/').next().unwrap() {
                "stored" => echo(302).with_header("location", &format!("{storage_url}/f?signed")),
                "moved" => echo(301).with_header("location", &format!("moved/?key={TOKEN}")),
                "packed" => echo(200).with_header("content-encoding", "gzip"),
                last => echo(last.parse().unwrap_or(200))
                    .with_header("etag", &login)
                    .with_header("set-cookie", "session"),
            }
        })
        .unwrap();
        let named = Vec::from_iter(may_reach_storage.then_some(named));
        let egress = Egress::new(named, &[registry(&format!("{url}/own"), fields)]).into();
        Bench { egress, seen, _servers: [storage, server] }
    }

    /// The reply as it is on the wire.
    fn ask(&self, line: &str, trust: Trust) -> String {
        let request =
            format!("{line} HTTP/1.1\r\nauthorization: theirs\r\nrange: bytes=3-\r\n\r\n");
        let registry = &self.egress.registries.all[0];
        let mut reply = Vec::new();
        let server = RegistryServer { egress: &self.egress, trust };
        server.serve_tunnel(registry, request.as_bytes(), &mut reply).unwrap();
        let reply = String::from_utf8(reply).unwrap();
        reply.strip_prefix("HTTP/1.1 200 Connected\r\n\r\nHTTP/1.1 ").unwrap().to_owned()
    }

    fn seen(&self) -> Vec<String> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

#[test]
fn the_token_goes_out_in_each_form_and_never_comes_back() {
    let basic = "bWU6cmVnaXN0cnkvdG9rZW4rMDEyMw==";
    for (fields, login) in [
        ("", format!("Bearer {TOKEN}")),
        ("manager = 'cargo'\nname = 'acme'", TOKEN.to_owned()),
        ("user = 'me'", format!("Basic {basic}")),
    ] {
        let bench = Bench::new(fields, false);
        for (last, status) in
            [("a", "200"), ("404", "404"), ("500", "500"), ("moved", "301"), ("packed", "502")]
        {
            let reply = bench.ask(&format!("GET /own/{last}"), Trust::Listed);
            assert!(reply.starts_with(status), "{reply}");
            assert!(![TOKEN, basic, "session"].iter().any(|it| reply.contains(it)), "{reply}");
            assert_eq!(bench.seen(), [format!("GET /own/{last} {login}")]);
        }
        assert!(bench.ask("GET /own/a", Trust::Listed).contains("> *******"));
        assert!(bench.ask("GET /own/moved", Trust::Listed).contains("/own/moved/?key=***"));
        assert!(!bench.ask("HEAD /own/a", Trust::Listed).contains("chunked"));
    }
}

#[test]
fn writes_and_other_paths_never_get_the_token() {
    let bench = Bench::new("", false);
    for line in ["PUT /own/a", "POST /own", "DELETE /own/a", "GET /other", "GET /own/../other"] {
        assert!(bench.ask(line, Trust::Setup).starts_with("403"), "{line}");
    }
    assert!(bench.ask("GET @other.test/own", Trust::Setup).starts_with("400"));
    assert_eq!(bench.seen(), [""; 0]);
    assert!(bench.egress.blocked().contains("/other is outside the registry http://127.0.0.1"));

    // Where the host itself may be reached, the client's own request goes through as it is.
    assert!(bench.ask("PUT /own/a", Trust::Unconfined).starts_with("403"));
    assert!(bench.ask("GET /other", Trust::Unconfined).starts_with("200"));
    assert_eq!(bench.seen(), ["GET /other theirsbytes=3-"]);
}

#[test]
fn a_redirect_is_followed_without_the_token_but_not_inwards() {
    let bench = Bench::new("", true);
    let reply = bench.ask("GET /own/stored", Trust::Listed);
    assert!(reply.starts_with("200") && reply.contains("stored") && !reply.contains("signed"));
    assert_eq!(bench.seen()[1], "GET /f?signed -");

    let bench = Bench::new("", false);
    assert!(bench.ask("GET /own/stored", Trust::Listed).contains("allow_hosts"));
    assert_eq!(bench.seen().len(), 1);
}

#[test]
fn a_refused_or_missing_token_names_the_registry_and_its_variable() {
    let bench = Bench::new("", false);
    let url = &bench.egress.registries.all[0].url;
    assert!(bench.ask("GET /own/401", Trust::Listed).starts_with("403"));
    let refused = format!("the registry {url} refused the token in ACME (HTTP 401)");
    assert!(bench.egress.blocked().contains(&refused));

    let check = |it: Registry| {
        check_registries(&[it]).map_or_else(|error| error.to_string(), |it| it.words)
    };
    assert!(check(registry(url, "")).starts_with(&format!("{url} answers HTTP 200 to ACME")));
    assert!(check(registry(&format!("{url}/401"), "")).contains("refused the token in ACME"));
    let mut unset = registry(url, "");
    unset.token = None;
    assert_eq!(check(unset), format!("the registry {url} needs a token, and ACME is not set"));
}

#[test]
fn a_download_is_passed_on_before_it_has_ended() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let registry = registry(&format!("http://{}", listener.local_addr().unwrap()), "");
    let egress = Arc::new(Egress::new(Vec::new(), std::slice::from_ref(&registry)));
    let (mut reply, client) = io::pipe().unwrap();
    let request = &b"GET /large HTTP/1.1\r\n\r\n"[..];
    thread::spawn(move || {
        let server = RegistryServer { egress: &egress, trust: Trust::Listed };
        server.serve_tunnel(&registry, request, client)
    });
    let (arrived, half) = mpsc::channel();
    thread::spawn(move || arrived.send(reply.read_exact(&mut vec![0; 1 << 19]).is_ok()));

    let (mut server, _) = listener.accept().unwrap();
    server.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 9000000000\r\n\r\n").unwrap();
    server.write_all(&vec![0; (1 << 19) + 4096]).unwrap();
    assert_eq!(half.recv_timeout(Duration::from_secs(60)), Ok(true));
}
