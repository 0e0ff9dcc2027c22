//! Requests to the user's private registries: the one place where their tokens are sent.

use std::sync::OnceLock;

use anyhow::Result;
use ureq::http::{Request, Response};
use ureq::{Agent, Body};

use crate::config::{Host, Registry};
use crate::gateway::authority::Authority;
use crate::gateway::mirrors::Mirrors;
use crate::gateway::upstream;
use crate::secret::Mask;
use crate::support::error;

/// The registries of the settings, and the means to reach them.
pub struct Registries {
    pub all: Vec<Registry>,
    /// A client for each registry, which keeps its connections open.
    clients: Vec<OnceLock<Agent>>,
    authority: OnceLock<Authority>,
    /// Hides the tokens in whatever goes back to a sandbox.
    pub(super) mask: Mask,
}

/// What the sandbox is told in place of a reply.
pub(super) struct Refusal(pub u16, pub String);

/// What the registries said to a request with their tokens.
pub struct RegistryAnswers {
    pub words: String,
    /// Whether each one served the request. Many answer 403 or 404 at their root, whatever the token.
    pub all_served: bool,
}

/// For `asdlc doctor`: whether each registry has its token, answers, and takes it.
pub fn check_registries(all: &[Registry]) -> Result<RegistryAnswers> {
    let registries = Registries::new(all);
    registries.require_tokens()?;
    let mut lines = Vec::new();
    let mut all_served = true;
    for (at, registry) in all.iter().enumerate() {
        let url = &registry.url;
        let reply = registries.send(at, "GET", url, &[]).map_err(|Refusal(_, reason)| {
            error::outside(reason, "Check the network, and its `url` under `[[registries]]`.")
        })?;
        all_served &= reply.status().is_success();
        match reply.status().as_u16() {
            401 => return Err(error::usage(denial(registry, 401), fix_token(registry))),
            status => lines.push(format!("{url} answers HTTP {status} to {}", registry.token_env)),
        }
    }
    let found = if lines.is_empty() { "none".into() } else { lines.join("; ") };
    Ok(RegistryAnswers { words: found + &Mirrors::of_user().advice(all), all_served })
}

impl Registries {
    pub fn new(all: &[Registry]) -> Registries {
        let logins = Vec::from_iter(all.iter().filter_map(|it| Some(it.authorization()?.1)));
        Registries {
            all: all.to_vec(),
            clients: all.iter().map(|_| OnceLock::new()).collect(),
            authority: OnceLock::new(),
            mask: Mask::of(all.iter().flat_map(|it| &it.token).chain(&logins)),
        }
    }

    pub fn require_tokens(&self) -> Result<()> {
        match self.all.iter().find(|it| it.token.is_none()) {
            Some(it) => Err(error::usage(
                lack_of_token(it),
                format!("Set {}, or remove that entry of `[[registries]]`.", it.token_env),
            )),
            None => Ok(()),
        }
    }

    pub fn at(&self, host: &Host) -> Option<&Registry> {
        self.all.iter().find(|it| it.host == *host)
    }

    /// What a sandbox has to trust, as DER, if any registry uses TLS.
    pub fn certificate(&self) -> Option<Vec<u8>> {
        self.all.iter().any(Registry::is_https).then(|| self.authority().certificate.clone())
    }

    pub(super) fn authority(&self) -> &Authority {
        self.authority.get_or_init(|| {
            let names = self.all.iter().map(|it| it.host.name.clone()).collect();
            Authority::for_hosts(names).expect("hosts' names are ASCII")
        })
    }

    /// The place in the list of the registry with the longest claim.
    pub(super) fn owner_of(&self, url: &str) -> Option<usize> {
        let claims =
            self.all.iter().enumerate().filter_map(|(at, it)| Some((it.claim_on(url)?, at)));
        claims.max().map(|(_, at)| at)
    }

    /// Sends a request with the token of the registry at `at` in the list.
    pub(super) fn send(
        &self,
        at: usize,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
    ) -> Result<Response<Body>, Refusal> {
        let registry = &self.all[at];
        let (scheme, login) =
            registry.authorization().ok_or_else(|| Refusal(403, lack_of_token(registry)))?;
        let login = format!("{scheme}{}", login.expose());
        let own = [("authorization", &*login), ("accept-encoding", "identity")];
        let client = self.clients[at].get_or_init(|| upstream::client_for(&registry.url, None));
        run(client, method, url, &[headers, &own].concat(), &[]).map_err(|cause| {
            Refusal(502, self.mask.text(&format!("cannot reach {}: {cause}", registry.url)))
        })
    }
}

pub(super) fn run(
    client: &Agent,
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> Result<Response<Body>, ureq::Error> {
    let request = Request::builder().method(method).uri(url);
    let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
    if body.is_empty() { client.run(request.body(())?) } else { client.run(request.body(body)?) }
}

fn lack_of_token(Registry { url, token_env, .. }: &Registry) -> String {
    format!("the registry {url} needs a token, and {token_env} is not set")
}

pub(super) fn denial(Registry { url, token_env, .. }: &Registry, status: u16) -> String {
    format!("the registry {url} refused the token in {token_env} (HTTP {status})")
}

pub(super) fn fix_token(Registry { token_env, .. }: &Registry) -> String {
    format!("Renew {token_env}, or set `user` under `[[registries]]` if it takes a Basic login.")
}
