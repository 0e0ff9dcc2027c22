//! Forwards inference requests to a model service, with the real key.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use ureq::http::{HeaderMap, Response};

use super::budget::{Budget, Halt};
use super::http::{self, Request};
use super::meter::Meter;
use super::provider::Provider;
use super::upstream;
use crate::secret::Secret;

/// A longer wait than this is a quota, not a busy moment.
const MAX_RETRY_AFTER: i64 = 5 * 60;

/// An account at a model service.
pub struct Login {
    pub provider: Provider,
    pub base_url: String,
    /// The provider's variable that such a key belongs in.
    pub key_variable: &'static str,
    pub key: Secret,
    /// Where the user keeps the key.
    pub source: String,
    pub headers: Vec<(String, String)>,
}

/// A model service, which the gateway calls with one login and within one budget.
pub struct ModelService {
    pub login: Login,
    budget: Arc<Budget>,
    client: OnceLock<ureq::Agent>,
    has_answered: AtomicBool,
}

impl ModelService {
    pub fn new(login: Login, budget: Arc<Budget>) -> ModelService {
        ModelService { login, budget, client: OnceLock::new(), has_answered: false.into() }
    }

    pub(super) fn url_for(&self, request: &Request) -> Option<String> {
        let url = self.login.provider.inference_url(&self.login.base_url, &request.target);
        url.filter(|_| request.method == "POST")
    }

    pub(super) fn forward(
        &self,
        url: &str,
        request: Request,
        client: impl Write,
    ) -> io::Result<()> {
        if let Err(halt) = self.budget.admit_request() {
            return self.refuse(client, halt);
        }
        let reply = match self.send(url, request) {
            Ok(reply) => reply,
            // A service that has answered before is worth the agent's own retries.
            Err(cause) if self.has_answered.load(Ordering::Relaxed) => {
                return http::refuse(
                    client,
                    502,
                    &Halt::Unreachable(cause.to_string()).to_string(),
                );
            }
            Err(cause) => return self.refuse(client, Halt::Unreachable(cause.to_string())),
        };
        self.has_answered.store(true, Ordering::Relaxed);
        let (head, mut body) = reply.into_parts();
        let status = head.status.as_u16();
        let headers = http::headers_where(&head.headers, passes_out);

        if !head.status.is_success() {
            let said = body.with_config().limit(64 << 10).lossy_utf8(true).read_to_string();
            let said = said.unwrap_or_default();
            if let Some(halt) = self.halt_for(status, &head.headers, &said) {
                return self.refuse(client, halt);
            }
            // Some services repeat the request's headers in an error.
            let said = crate::secret::redact(&said, &crate::secret::of_host());
            // It may be about one model only, so the agent decides whether it can go on.
            if status == 403 {
                let said = crate::support::text::head(&said, 500);
                return http::refuse(
                    client,
                    403,
                    &format!("the model service denied this key's request: {said}"),
                );
            }
            return http::respond(client, status, headers, said.as_bytes(), |_| {});
        }
        let mut meter = Meter::new(body.mime_type() != Some("application/json"));
        let count = |bytes: &[u8]| self.budget.count(&mut meter, bytes);
        http::respond(client, status, headers, body.into_reader(), count)
    }

    fn send(&self, url: &str, request: Request) -> Result<Response<ureq::Body>, ureq::Error> {
        let Login { provider, key_variable, key, headers: custom, .. } = &self.login;
        let (key_header, scheme) = provider.key_header(key_variable);
        let is_custom = |name: &str| custom.iter().any(|(it, _)| it.eq_ignore_ascii_case(name));
        let mut upstream = self.client.get_or_init(|| upstream::client_for(url, None)).post(url);
        for (name, value) in request.headers_where(passes_in) {
            upstream = upstream.header(name, value);
        }
        for (name, value) in custom {
            upstream = upstream.header(name, value);
        }
        if !is_custom(key_header) {
            upstream = upstream.header(key_header, format!("{scheme}{}", key.expose()));
        }
        upstream.send(&request.body[..])
    }

    fn halt_for(&self, status: u16, headers: &HeaderMap, said: &str) -> Option<Halt> {
        if status == 401 || status == 400 && said.contains("API_KEY_INVALID") {
            return Some(Halt::KeyRefused { status, source: self.login.source.clone() });
        }
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let number = |name: &str| header(name)?.parse::<i64>().ok();
        let long_wait = number("retry-after").filter(|seconds| *seconds > MAX_RETRY_AFTER);
        let is_subscription = header("anthropic-ratelimit-unified-status") == Some("rejected");
        let resets = (number("anthropic-ratelimit-unified-reset").filter(|_| is_subscription))
            .or_else(|| long_wait?.checked_add(Timestamp::now().as_second()))
            .and_then(|second| Timestamp::from_second(second).ok());
        (status == 429 && (is_subscription || long_wait.is_some()))
            .then_some(Halt::UsageLimit { resets })
    }

    fn refuse(&self, client: impl Write, halt: Halt) -> io::Result<()> {
        // The status on which this provider's agents give up at once.
        let status = if self.login.provider == Provider::Anthropic { 403 } else { 400 };
        http::refuse(client, status, &self.budget.halt(halt).to_string())
    }
}

/// Whether a header of the agent's reaches the service. None that names an account, a project or a
/// key does.
fn passes_in(header: &str) -> bool {
    const EXACT: &[&str] = &[
        "accept",
        "content-type",
        "content-encoding",
        "user-agent",
        "x-app",
        "anthropic-beta",
        "anthropic-version",
        "anthropic-dangerous-direct-browser-access",
        "openai-beta",
        "originator",
        "session-id",
        "session_id",
        "x-goog-api-client",
    ];
    EXACT.contains(&header)
        || ["x-stainless-", "x-codex-", "x-openai-"].iter().any(|start| header.starts_with(start))
}

/// Whether a header of the service's reaches the agent.
fn passes_out(header: &str) -> bool {
    let exact = ["content-type", "retry-after", "request-id", "x-request-id", "x-should-retry"];
    exact.contains(&header)
        || ["anthropic-ratelimit-", "x-ratelimit-", "x-codex-"]
            .iter()
            .any(|it| header.starts_with(it))
}
