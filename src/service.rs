//! Talks to GitLab or a ticket service. Its token goes to the configured scheme, host and port alone.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Body;
use ureq::http::{HeaderMap, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};

use crate::config::Service;
use crate::secret::Secret;
use crate::support::{console, error, process};

const JSON: &str = "application/json";
const MAX_JSON_BYTES: usize = 50 << 20;
const MAX_REDIRECTS: usize = 5;
const TRIES: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(90);

pub struct Client {
    /// The section of the settings.
    section: &'static str,
    token_env: String,
    /// Without a slash at its end.
    pub base: String,
    login: Option<(&'static str, Secret)>,
    agent: ureq::Agent,
}

pub struct Reply {
    pub status: u16,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    /// A read, or a write that comes to the same however often it is made.
    Harmless,
    Duplicates,
}

impl Client {
    /// `link` is the URL that the user gave, if it has to be on this service.
    pub fn new(section: &'static str, service: &Service, link: Option<&str>) -> Result<Self> {
        let base = service.url.as_deref().unwrap_or_default().trim_end_matches('/');
        let set_it = format!("Run `asdlc config set {section}.url https://HOST`.");
        let Some(own) = origin(base) else {
            let fault = if base.is_empty() { "is not set" } else { "does not start with https://" };
            return Err(error::usage(format!("`{section}.url` {fault}"), set_it));
        };
        if own.contains('@') {
            let next_step = format!(
                "Remove it, and put the token in the variable that `{section}.token_env` names."
            );
            return Err(error::usage(format!("`{section}.url` holds a login"), next_step));
        }
        if link.is_some_and(|link| origin(link).as_ref() != Some(&own)) {
            let message =
                format!("the link is not on `{section}.url`, and the token goes nowhere else");
            return Err(error::usage(message, set_it));
        }
        let login = Secret::from_env(&service.token_env).map(|token| {
            let (header, value) = match (section, &service.user) {
                ("figma", _) => ("X-Figma-Token", token.expose().to_owned()),
                (_, None) => ("Authorization", format!("Bearer {}", token.expose())),
                (_, Some(user)) => {
                    let pair = STANDARD.encode(format!("{user}:{}", token.expose()));
                    ("Authorization", format!("Basic {pair}"))
                }
            };
            (header, Secret::from(value))
        });
        let token_env = service.token_env.clone();
        let base = base.to_owned();
        Ok(Client { section, token_env, base, login, agent: http_agent(Duration::from_secs(120)) })
    }

    /// `path` follows the configured URL.
    pub fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.json_if_found(path)?.ok_or_else(|| self.refusal(404))
    }

    pub fn json_if_found<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.found(self.get(path)?)?.map(|body| self.parse(&body)).transpose()
    }

    pub fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T> {
        serde_json::from_slice(body).map_err(|cause| {
            error::outside(
                format!("the answer is not what {}'s API gives: {cause}", self.section),
                format!(
                    "Check `{}.url`, and that no login page stands before the API.",
                    self.section
                ),
            )
        })
    }

    /// A file, from any host that the service names.
    pub fn download(&self, url: &str, limit: usize) -> Result<Vec<u8>> {
        self.found(self.follow(url, "*/*", limit)?)?.ok_or_else(|| self.refusal(404))
    }

    /// Any answer but a redirect.
    pub fn get(&self, path: &str) -> Result<Reply> {
        self.follow(&format!("{}{path}", self.base), JSON, MAX_JSON_BYTES)
    }

    /// Follows no redirect, so the text goes to the configured host alone, as the token does.
    pub fn write(&self, method: &str, path: &str, body: &Value, repeat: Repeat) -> Result<Reply> {
        let url = format!("{}{path}", self.base);
        self.take(&url, self.send(method, &url, JSON, body, repeat)?, MAX_JSON_BYTES)
    }

    fn found(&self, reply: Reply) -> Result<Option<Vec<u8>>> {
        match reply.status {
            200 => Ok(Some(reply.body)),
            404 => Ok(None),
            status => Err(self.refusal(status)),
        }
    }

    fn follow(&self, url: &str, accept: &str, limit: usize) -> Result<Reply> {
        let mut url = url.to_owned();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send("GET", &url, accept, &Value::Null, Repeat::Harmless)?;
            match (response.status().as_u16(), header(response.headers(), "location")) {
                (301..=303 | 307 | 308, Some(location)) => url = resolve(&url, location),
                _ => return self.take(&url, response, limit),
            }
        }
        Err(self.unreachable(&url, "too many redirects"))
    }

    fn take(&self, url: &str, response: Response<Body>, limit: usize) -> Result<Reply> {
        let (head, mut body) = response.into_parts();
        match body.with_config().limit(limit as u64 + 1).read_to_vec() {
            Ok(body) if body.len() <= limit => {
                Ok(Reply { status: head.status.as_u16(), headers: head.headers, body })
            }
            Ok(_) | Err(ureq::Error::BodyExceedsLimit(_)) => {
                Err(error::too_large("the answer", limit))
            }
            Err(cause) => Err(self.unreachable(url, cause)),
        }
    }

    fn send(
        &self,
        method: &str,
        url: &str,
        accept: &str,
        body: &Value,
        repeat: Repeat,
    ) -> Result<Response<Body>> {
        let is_own = origin(url) == origin(&self.base);
        if self.base.starts_with("https:") && !url.starts_with("https:") {
            return Err(self.unreachable(url, "it is not HTTPS"));
        }
        for attempt in 1.. {
            process::check_signal()?;
            let mut request = Request::builder().method(method).uri(url).header("Accept", accept);
            if let Some((name, value)) = self.login.as_ref().filter(|_| is_own) {
                request = request.header(*name, value.expose());
            }
            let answer = match body {
                Value::Null => request.body(()).map(|it| self.agent.run(it)),
                _ => (request.header("Content-Type", JSON).body(body.to_string()))
                    .map(|it| self.agent.run(it)),
            };
            let answer = answer.map_err(|cause| self.unreachable(url, cause))?;
            let backoff =
                (repeat == Repeat::Harmless).then(|| Duration::from_millis(250) * attempt);
            let (trouble, wait) = match &answer {
                Err(ureq::Error::Timeout(_)) => (String::new(), None),
                Err(_) => ("no answer".to_owned(), backoff),
                Ok(response) => {
                    let status = response.status().as_u16();
                    let asked = asked_wait(response);
                    let wait = match status {
                        // A request that was rate-limited had no effect, so any may be sent again.
                        429 => Some(asked.unwrap_or(Duration::from_secs(30) * attempt)),
                        500.. => backoff.map(|own| asked.unwrap_or(own)),
                        _ => None,
                    };
                    (format!("HTTP {status}"), wait)
                }
            };
            let Some(wait) = wait.filter(|wait| attempt < TRIES && *wait <= LONGEST_WAIT) else {
                return answer.map_err(|cause| self.unreachable(url, cause));
            };
            console::progress(format_args!("{}: {trouble}; again in {wait:?}", self.section));
            process::pause(wait)?;
        }
        unreachable!("the last try returns")
    }

    pub fn token(&self) -> Option<Secret> {
        Secret::from_env(&self.token_env)
    }

    /// Where the token is read from, for a message.
    pub fn token_variable(&self) -> String {
        // Someone may have put the token itself where its variable's name belongs.
        match self.token_env.bytes().all(|b| b.is_ascii_uppercase() || b == b'_') {
            true => self.token_env.clone(),
            false => format!("the variable that `{}.token_env` names", self.section),
        }
    }

    /// These services answer 404 for what a login may not see, too.
    fn refusal(&self, status: u16) -> anyhow::Error {
        let section = self.section;
        let message = format!("{section} answered HTTP {status}");
        let variable = self.token_variable();
        let user = match section {
            "jira" | "confluence" => {
                format!(" Cloud also needs your email address in `{section}.user`.")
            }
            _ => String::new(),
        };
        match (status, &self.login) {
            (400..=404, None) => error::usage(message, format!("Put a token in {variable}.{user}")),
            (400..=404, Some(_)) => error::usage(
                message,
                format!("Check the reference, and that the token in {variable} may read it.{user}"),
            ),
            _ => error::outside(message, "Run the command again later."),
        }
    }

    /// Names only the host: the rest of a download's URL can be a credential.
    fn unreachable(&self, url: &str, cause: impl std::fmt::Display) -> anyhow::Error {
        let origin = origin(url).unwrap_or_default();
        error::outside(
            format!(
                "cannot reach {}: {cause}",
                origin.rsplit(['@', '/']).next().unwrap_or_default()
            ),
            format!("Check the network and `{}.url`, then run the command again.", self.section),
        )
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }
}

/// Follows no redirect, so that a token goes only where its caller sends it.
pub fn http_agent(timeout: Duration) -> ureq::Agent {
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_global(Some(timeout))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    config.build().into()
}

/// `https://host:port` in lower case, without a default port.
pub fn origin(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let port = match scheme {
        "https" => ":443",
        "http" => ":80",
        _ => return None,
    };
    let authority = rest.split(['/', '?', '#']).next()?.to_lowercase();
    Some(format!("{scheme}://{}", authority.strip_suffix(port).unwrap_or(&authority)))
}

/// Where a redirect from `from` leads.
pub fn resolve(from: &str, location: &str) -> String {
    let own = origin(from).unwrap_or_default();
    match location {
        _ if origin(location).is_some() => location.to_owned(),
        _ if location.starts_with("//") => {
            format!("{}:{location}", own.split(':').next().unwrap_or_default())
        }
        _ if location.starts_with('/') => own + location,
        _ => {
            let path = from.split(['?', '#']).next().unwrap_or_default().splitn(4, '/').nth(3);
            let folder = path.and_then(|path| Some(&path[..=path.rfind('/')?])).unwrap_or_default();
            format!("{own}/{folder}{location}")
        }
    }
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

fn asked_wait(response: &Response<Body>) -> Option<Duration> {
    let seconds = |name| header(response.headers(), name)?.parse().ok().map(Duration::from_secs);
    // GitLab names the end of its rate limit's period on every answer.
    let reset = seconds("ratelimit-reset").filter(|_| response.status() == 429);
    let until = |end: Duration| Some(end.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?));
    seconds("retry-after").or_else(|| until(reset?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_scheme_host_and_port_are_the_same_origin() {
        let own = origin("https://jira.test/context");
        assert_eq!(origin("https://JIRA.test:443?a"), own);
        for location in ["/b", "b", "@other.test", "//jira.test/b"] {
            assert_eq!(origin(&resolve("https://jira.test", location)), own, "{location}");
        }
        for other in [
            "http://jira.test",
            "https://jira.test:8443",
            "https://jira.test@other.test",
            "//jira.test.other.test",
        ] {
            assert_ne!(origin(&resolve("https://jira.test/a", other)), own, "{other}");
        }
    }
}
