//! Downloads a file that someone attached to an issue.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use ureq::Body;
use ureq::http::Response;

use crate::secret::Secret;
use crate::support::http;
use crate::support::retry::{Policy, Transient, retry};
use crate::support::url::{self, Url};

const MAX_REDIRECTS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(30);
const RETRIES: Policy = Policy {
    pauses: &[Duration::from_millis(250)],
    longest_pause: Duration::from_secs(1),
    announcement: "again",
};

/// Where a forge keeps an attachment. Only a forge makes one, so a ticket's text never chooses the
/// host that is asked.
pub struct Attachment {
    pub(super) url: String,
    /// Set only if `url` is on the forge's own host.
    pub(super) token: Option<Secret>,
}

/// Why an attachment did not come. It is written into a snapshot, so it holds nothing that varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    NoAnswer,
    Status(u16),
    BadRedirect,
    /// It has more bytes than this.
    TooLarge(usize),
}

impl Attachment {
    /// The content, if it has at most `limit` bytes. No redirect is followed with the token.
    pub fn download(&self, limit: usize) -> Result<Result<Vec<u8>, Miss>> {
        let mut url = self.url.clone();
        let mut token = self.token.as_ref();
        for _ in 0..=MAX_REDIRECTS {
            let Some(response) = get(&url, token.take())? else { return Ok(Err(Miss::NoAnswer)) };
            match response.status().as_u16() {
                200 => return Ok(read(response, limit)),
                301..=303 | 307 | 308 => match redirect(&url, &response) {
                    Some(next) => url = next,
                    None => break,
                },
                status => return Ok(Err(Miss::Status(status))),
            }
        }
        Ok(Err(Miss::BadRedirect))
    }
}

/// `None` if no answer came.
fn get(url: &str, token: Option<&Secret>) -> Result<Option<Response<Body>>> {
    let agent = http::agent(TIMEOUT);
    let attempt = || {
        let mut request = agent.get(url);
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {}", token.expose()));
        }
        Ok(request.call().ok())
    };
    retry(&RETRIES, attempt, |response, _| {
        let status = response.as_ref().map(Response::status).filter(|it| it.is_server_error())?;
        Some(Transient { cause: format!("intake: HTTP {}", status.as_u16()), pause: None })
    })
}

/// Where `response` leads, unless that would leave HTTPS.
fn redirect(from: &str, response: &Response<Body>) -> Option<String> {
    let next = Url::parse(from)?.join(response.headers().get("location")?.to_str().ok()?);
    (url::is_https(&next) || !url::is_https(from)).then_some(next)
}

fn read(response: Response<Body>, limit: usize) -> Result<Vec<u8>, Miss> {
    match response.into_body().with_config().limit(limit as u64 + 1).read_to_vec() {
        Ok(content) if content.len() <= limit => Ok(content),
        Ok(_) | Err(ureq::Error::BodyExceedsLimit(_)) => Err(Miss::TooLarge(limit)),
        Err(_) => Err(Miss::NoAnswer),
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Miss::NoAnswer => f.write_str("the forge's file server does not answer"),
            Miss::Status(status) => write!(f, "the forge answered HTTP {status}"),
            Miss::BadRedirect => f.write_str("the forge redirects without end, or away from HTTPS"),
            Miss::TooLarge(limit) => write!(f, "it is larger than {} MiB", limit >> 20),
        }
    }
}
