//! Requests to GitLab's REST API, its pages, and what its refusals mean.

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::forge::Unconfirmed;
use crate::secret::Secret;
use crate::support::error;
use crate::support::http::{Client, Reply};
use crate::support::retry::RequestKind;
use crate::support::timings::{self, Phase};

const PAGE_SIZE: usize = 100;

pub struct Api {
    pub client: Client,
}

/// The answer to a write, of which only the page that shows the result matters.
#[derive(Deserialize)]
pub struct WebPage {
    pub web_url: String,
}

/// In each method, `action` completes "cannot ...".
impl Api {
    pub fn token(&self) -> Result<Secret> {
        self.client.token().ok_or_else(|| self.not_logged_in())
    }

    pub fn get(&self, route: &str) -> Result<Reply> {
        let _timer = timings::start(Phase::Forge);
        self.client.get(&format!("/api/v4/{route}"))
    }

    pub fn read<T: DeserializeOwned>(&self, route: &str, action: &str) -> Result<T> {
        self.parse(self.get(route)?, action)
    }

    /// Reads what may not be there. GitLab answers 404 for what the token may not see, too.
    pub fn find<T: DeserializeOwned>(&self, route: &str, action: &str) -> Result<Option<T>> {
        match self.get(route)? {
            reply if reply.status == 404 => Ok(None),
            reply => self.parse(reply, action).map(Some),
        }
    }

    /// Reads every page of a list. A short page may not be the last, since GitLab filters after it
    /// counts.
    pub fn list<T: DeserializeOwned>(&self, route: &str, action: &str) -> Result<Vec<T>> {
        let mut all = Vec::new();
        let joiner = if route.contains('?') { '&' } else { '?' };
        for page in 1.. {
            // Not by the `Link` header, whose host is wrong behind many a proxy.
            let reply = self.get(&format!("{route}{joiner}per_page={PAGE_SIZE}&page={page}"))?;
            let has_more = reply.header("x-next-page").map(|next| !next.is_empty());
            let items: Vec<T> = self.parse(reply, action)?;
            let has_more = has_more.unwrap_or(items.len() == PAGE_SIZE);
            all.extend(items);
            if !has_more {
                break;
            }
        }
        Ok(all)
    }

    pub fn write(
        &self,
        method: &str,
        route: &str,
        body: &Value,
        kind: RequestKind,
    ) -> Result<Reply> {
        let _timer = timings::start(Phase::Forge);
        let reply = self.client.write(method, &format!("/api/v4/{route}"), body, kind);
        reply.map_err(|cause| cause.context(Unconfirmed))
    }

    pub fn parse<T: DeserializeOwned>(&self, reply: Reply, action: &str) -> Result<T> {
        self.client.parse(&self.checked(reply, action)?)
    }

    /// The body, if the request worked.
    pub fn checked(&self, reply: Reply, action: &str) -> Result<Vec<u8>> {
        let next_step = match reply.status {
            200..=299 => return Ok(reply.body),
            401 => return Err(self.not_logged_in()),
            300..=399 => "Set `gitlab.url` to the address that GitLab redirects to.",
            403 | 404 => "Give the token the scope `api`, and the role Developer or above.",
            429 => "Wait for GitLab's rate limit to reset, then run the command again.",
            _ => "Run the command again; it does only what is still missing.",
        };
        let error =
            error::outside(format!("cannot {action} on GitLab: {}", reason(&reply)), next_step);
        Err(if reply.status >= 500 { error.context(Unconfirmed) } else { error })
    }

    pub fn not_logged_in(&self) -> anyhow::Error {
        error::usage(
            format!("there is no valid token for {}", self.client.base),
            format!(
                "Put an access token with the scope `api` in {}. A CI job's own token cannot write \
                 merge requests.",
                self.client.token_variable()
            ),
        )
    }
}

/// Why GitLab refused. Its words are a string, a list, or a list for each field.
pub fn reason(reply: &Reply) -> String {
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    match ["message", "error_description", "error"].into_iter().find_map(|key| body.get(key)) {
        Some(Value::String(words)) => format!("{words} (HTTP {})", reply.status),
        Some(words) => format!("{words} (HTTP {})", reply.status),
        None => format!("HTTP {}", reply.status),
    }
}
