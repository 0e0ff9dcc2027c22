//! As much HTTP/1.1 as the stand-ins need: one request for each connection, whole bodies.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    os::unix::net::{UnixListener, UnixStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use anyhow::{Context, Result, anyhow, ensure};
use camino::Utf8Path;
use serde_json::Value;

const MAX_HEADERS: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    pub(crate) fn from_parsed(parsed: &[httparse::Header]) -> Self {
        let pair = |it: &httparse::Header| {
            (it.name.to_owned(), String::from_utf8_lossy(it.value).into_owned())
        };
        Self(parsed.iter().map(pair).collect())
    }
}

#[derive(Debug)]
pub struct Request {
    pub method: String,
    /// The path and the query, as sent.
    pub target: String,
    pub headers: Headers,
    pub body: Vec<u8>,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn query(&self) -> &str {
        self.target.split_once('?').map_or("", |(_, query)| query)
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query().split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    /// Sends this request as a client.
    pub fn send(&self, mut stream: impl Read + Write) -> Result<Response> {
        let start = format!("{} {} HTTP/1.1", self.method, self.target);
        write_message(&mut stream, &start, &self.headers, &self.body)?;
        let mut reader = BufReader::new(stream);
        let head = read_head(&mut reader)?;
        let mut slots = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Response::new(&mut slots);
        parsed.parse(&head)?;
        let headers = Headers::from_parsed(parsed.headers);
        let body = read_body(&mut reader, &headers)?;
        Ok(Response { status: parsed.code.context("the answer has no status")?, headers, body })
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Headers,
    pub body: Vec<u8>,
}

impl Response {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Headers::default(), body: body.into() }
            .with_header("Content-Type", content_type)
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json; charset=utf-8", body.to_string())
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.0.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn status_line(&self) -> String {
        let reason = match self.status {
            200 => "OK",
            201 => "Created",
            401 => "Unauthorized",
            403 => "Forbidden",
            404 => "Not Found",
            422 => "Unprocessable Entity",
            _ => "Error",
        };
        format!("HTTP/1.1 {} {reason}", self.status)
    }
}

/// Listens until it is dropped.
pub struct Server {
    stopping: Arc<AtomicBool>,
    /// Makes a connection, since nothing else ends a blocking `accept`.
    wake: Box<dyn Fn() + Send + Sync>,
}

pub trait Handler: Fn(&Request) -> Response + Send + Sync + 'static {}
impl<F: Fn(&Request) -> Response + Send + Sync + 'static> Handler for F {}

impl Server {
    /// Serves on a free loopback port, and gives the base URL too.
    pub fn on_loopback(handler: impl Handler) -> Result<(Self, String)> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot listen on loopback")?;
        let address = listener.local_addr()?;
        let stopping = serve(move || Some(listener.accept().ok()?.0), handler);
        let wake = Box::new(move || drop(TcpStream::connect(address)));
        Ok((Self { stopping, wake }, format!("http://{address}")))
    }

    pub fn on_socket(path: &Utf8Path, handler: impl Handler) -> Result<Self> {
        let listener =
            UnixListener::bind(path).with_context(|| format!("cannot listen on {path}"))?;
        let stopping = serve(move || Some(listener.accept().ok()?.0), handler);
        let path = path.to_owned();
        Ok(Self { stopping, wake: Box::new(move || drop(UnixStream::connect(&path))) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        (self.wake)();
    }
}

fn serve<S: Read + Write + Send + 'static>(
    accept: impl Fn() -> Option<S> + Send + 'static,
    handler: impl Handler,
) -> Arc<AtomicBool> {
    let stopping = Arc::new(AtomicBool::new(false));
    let stop = Arc::clone(&stopping);
    let handler = Arc::new(handler);
    thread::spawn(move || {
        while let Some(stream) = accept().filter(|_| !stop.load(Ordering::SeqCst)) {
            let handler = Arc::clone(&handler);
            // Tests kill clients on purpose, so a broken connection is nobody's fault.
            thread::spawn(move || drop(answer(stream, &*handler)));
        }
    });
    stopping
}

fn answer(stream: impl Read + Write, handler: &impl Handler) -> Result<()> {
    let mut reader = BufReader::new(stream);
    let head = read_head(&mut reader)?;
    let mut slots = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head)?;
    let headers = Headers::from_parsed(parsed.headers);
    if headers.get("Expect").is_some() {
        reader.get_mut().write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
    }
    let response = handler(&Request {
        method: parsed.method.context("no method")?.to_owned(),
        target: parsed.path.context("no path")?.to_owned(),
        body: read_body(&mut reader, &headers)?,
        headers,
    });
    write_message(reader.get_mut(), &response.status_line(), &response.headers, &response.body)
}

fn write_message(
    stream: &mut impl Write,
    start: &str,
    headers: &Headers,
    body: &[u8],
) -> Result<()> {
    let fields: String =
        headers.0.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head =
        format!("{start}\r\n{fields}Content-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    Ok(stream.write_all(&[head.as_bytes(), body].concat())?)
}

fn read_head(reader: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(reader.read_until(b'\n', &mut head)? > 0, "the connection closed early");
    }
    Ok(head)
}

fn read_body(reader: &mut impl BufRead, headers: &Headers) -> Result<Vec<u8>> {
    if headers.get("Transfer-Encoding").is_none() {
        let mut body = vec![0; headers.get("Content-Length").unwrap_or("0").parse()?];
        reader.read_exact(&mut body)?;
        return Ok(body);
    }
    let mut body = Vec::new();
    loop {
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line)?;
        let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
            return Err(anyhow!("bad chunk size"));
        };
        reader.by_ref().take(size).read_to_end(&mut body)?;
        reader.read_exact(&mut [0; b"\r\n".len()])?;
        if size == 0 {
            return Ok(body);
        }
    }
}
