//! As much HTTP/1.1 as the gateway needs.

use std::io::{self, BufRead, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use asdlc_guest::streams::{MAX_HEAD, read_head};
use ureq::http::HeaderMap;

const MAX_BODY: u64 = 32 << 20;
/// The limit for all requests together, however many connections the sandbox opens.
const MAX_HELD: u64 = 4 * MAX_BODY;
/// The headers that are for this hop, or are written anew.
const OWN_HEADERS: [&str; 6] =
    ["host", "connection", "content-length", "transfer-encoding", "expect", "upgrade"];
/// Opens a tunnel.
pub const CONNECTED: &[u8] = b"HTTP/1.1 200 Connected\r\n\r\n";

static HELD: AtomicU64 = AtomicU64::new(0);

pub struct Request {
    pub method: String,
    pub target: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// Reads the head. The body waits until the request is known to be welcome.
    pub fn read(reader: &mut impl BufRead) -> io::Result<Request> {
        let head = read_head(reader)?;
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).map_err(io::Error::other)?;
        let header = |h: &httparse::Header| {
            (h.name.to_lowercase(), String::from_utf8_lossy(h.value).into_owned())
        };
        Ok(Request {
            method: parsed.method.unwrap_or_default().into(),
            target: parsed.path.unwrap_or_default().into(),
            headers: parsed.headers.iter().map(header).collect(),
            body: Vec::new(),
        })
    }

    pub fn read_body(&mut self, reader: &mut impl BufRead) -> io::Result<()> {
        if self.header("transfer-encoding").is_none() {
            let length = self.header("content-length").map_or(Ok(0), str::parse);
            return self.read_more(reader, length.map_err(io::Error::other)?);
        }
        loop {
            let mut line = Vec::new();
            reader.take(MAX_HEAD).read_until(b'\n', &mut line)?;
            let Ok(httparse::Status::Complete((_, length))) = httparse::parse_chunk_size(&line)
            else {
                return Err(io::Error::other("a chunk of the request has no size"));
            };
            self.read_more(reader, length)?;
            reader.read_exact(&mut [0; 2])?;
            if length == 0 {
                return Ok(());
            }
        }
    }

    pub fn headers_where(&self, passes: impl Fn(&str) -> bool) -> Vec<(&str, &str)> {
        let kept = self.headers.iter().filter(|(name, _)| passes(name));
        kept.map(|(name, value)| (name.as_str(), value.as_str())).collect()
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim())
    }

    fn read_more(&mut self, reader: &mut impl Read, length: u64) -> io::Result<()> {
        let start = self.body.len();
        if length > MAX_BODY - start as u64 {
            return Err(io::Error::other(format!("the request is over {} MiB", MAX_BODY >> 20)));
        }
        let add = |held| Some(held + length).filter(|held| *held <= MAX_HELD);
        (HELD.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add))
            .map_err(|_| io::Error::other("too many large requests are under way"))?;
        self.body.resize(start + length as usize, 0);
        reader.read_exact(&mut self.body[start..])
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        HELD.fetch_sub(self.body.len() as u64, Ordering::Relaxed);
    }
}

/// An error in the model service's own shape, so that the agent shows it.
pub fn refuse(mut client: impl Write, status: u16, reason: &str) -> io::Result<()> {
    let message = format!("asdlc gateway: {reason}");
    let error = serde_json::json!({ "type": "api_error", "code": status, "message": message });
    let body = serde_json::json!({ "type": "error", "error": error }).to_string();
    let may_fix = if status >= 500 { "true" } else { "false" };
    let headers = [("content-type", "application/json"), ("x-should-retry", may_fix)];
    respond(&mut client, status, headers, body.as_bytes(), |_| {})
}

/// Passes `body` on piece by piece as it arrives. If it breaks off, the last chunk is never
/// sent, so the client cannot take half a reply for a whole one.
pub fn respond<'a>(
    mut client: impl Write,
    status: u16,
    headers: impl IntoIterator<Item = (&'a str, &'a str)>,
    mut body: impl Read,
    mut observe: impl FnMut(&[u8]),
) -> io::Result<()> {
    send_head(&mut client, status, headers.into_iter().chain([("transfer-encoding", "chunked")]))?;
    let mut buffer = vec![0; 60 << 10];
    loop {
        let count = body.read(&mut buffer)?;
        observe(&buffer[..count]);
        client.write_all(
            &[format!("{count:x}\r\n").as_bytes(), &buffer[..count], b"\r\n"].concat(),
        )?;
        if count == 0 {
            return Ok(());
        }
    }
}

pub fn send_head<'a>(
    mut client: impl Write,
    status: u16,
    headers: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> io::Result<()> {
    let mut head = format!("HTTP/1.1 {status} \r\nconnection: close\r\n");
    head.extend(headers.into_iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    client.write_all((head + "\r\n").as_bytes())
}

pub fn is_for_this_hop(header: &str) -> bool {
    OWN_HEADERS.contains(&header) || header.starts_with("proxy-")
}

/// The headers of a server's reply that are text, and whose names pass.
pub fn headers_where(all: &HeaderMap, passes: impl Fn(&str) -> bool) -> Vec<(&str, &str)> {
    let kept = all.iter().filter(|(name, _)| passes(name.as_str()));
    kept.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?))).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_chunked_body_is_read_whole_or_refused(chunks in prop::collection::vec("[a-z\r\n]{1,40}", 0..5), cut in 0..60usize) {
            let mut wire = String::from("POST /v1/messages HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
            wire.extend(chunks.iter().map(|chunk| format!("{:x}\r\n{chunk}\r\n", chunk.len())));
            wire += "0\r\n\r\n";
            let reader = &mut &wire.as_bytes()[..wire.len() - cut];
            let read = Request::read(reader).and_then(|mut it| it.read_body(reader).map(|()| it.body.clone()));
            prop_assert_eq!(read.ok(), (cut == 0).then(|| chunks.concat().into_bytes()));
        }
    }
}
