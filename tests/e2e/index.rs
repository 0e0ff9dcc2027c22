//! A Python package index on loopback, which has an empty package of every name. It also answers
//! as a company's proxy would.

use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};

use xtask::http::{Request, Response, Server};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub struct Index {
    pub url: String,
    seen: Arc<Mutex<Vec<String>>>,
    _server: Server,
}

impl Index {
    /// Starts an index whose pages link to files under `files`, which is empty for the same host.
    pub fn start(files: &'static str) -> Index {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let (_server, url) = Server::on_loopback(move |request: &Request| {
            let login = request.headers.get("proxy-authorization").unwrap_or_default();
            log.lock().unwrap().push(format!("{} {} {login}", request.method, request.target));
            let name = request.path().trim_end_matches('/').rsplit('/').next().unwrap();
            match name.strip_suffix("-1.0-py3-none-any.whl") {
                _ if request.method == "CONNECT" => Response::new(200, "text/plain", "tunnel 7"),
                Some(name) => Response::new(200, "application/zip", wheel(name)),
                None => {
                    let file = format!("{name}-1.0-py3-none-any.whl");
                    Response::new(200, "text/html", format!("<a href='{files}/{file}'>{file}</a>"))
                }
            }
        })
        .unwrap();
        Index { url, seen, _server }
    }

    pub fn host(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// The requests since the last call, one a line.
    pub fn requests(&self) -> String {
        std::mem::take(&mut *self.seen.lock().unwrap()).join("\n")
    }
}

pub fn wheel(name: &str) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let info = format!("{name}-1.0.dist-info");
    for (path, content) in [
        (format!("{name}.py"), String::new()),
        (
            format!("{info}/METADATA"),
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"),
        ),
        (format!("{info}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n".into()),
        (format!("{info}/RECORD"), String::new()),
    ] {
        zip.start_file(path, SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
