//! Logins that outlast one token: a GitHub App's key, or a command that prints tokens.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::{Value, json};
use ureq::http::Request;
use xshell::{Shell, cmd};

use crate::config::{self, GitHubLogin};
use crate::forge::Address;
use crate::secret::{self, Secret};
use crate::service;
use crate::support::process::{self, Process};
use crate::support::{error, text};
use crate::token::{Lease, Token};

/// Longer than a push may take.
const MARGIN: Duration = Duration::from_secs(20 * 60);
/// A command does not say how long its token lasts.
const REUSE: Duration = Duration::from_secs(60);
const TRIES: u32 = 3;

/// `None` if gh's own login is to be used. `lacks_workflows` learns what an App may not do.
pub fn renewing(
    address: &Address,
    settings: &GitHubLogin,
    lacks_workflows: &Arc<AtomicBool>,
) -> Result<Option<Token>> {
    // A ticket can be on another host than the one that these credentials belong to.
    if !super::default_host().eq_ignore_ascii_case(&address.host) {
        return Ok(None);
    }
    match (&settings.app_id, &settings.app_key, settings.token_command.clone()) {
        (None, None, argv) if argv.is_empty() => Ok(None),
        (None, None, argv) => Ok(Some(Token::renewed(move || of_command(&argv)))),
        (Some(id), Some(key), argv) if argv.is_empty() => {
            let app = App {
                id: id.trim().to_owned(),
                key: key_pair(key)?,
                api: settings.api_url.clone().unwrap_or_else(|| api_of(&address.host)),
                repository: address.path.clone(),
                lacks_workflows: lacks_workflows.clone(),
            };
            Ok(Some(Token::renewed(move || app.issue())))
        }
        _ => Err(error::usage(
            "the settings under `github` do not make one login",
            "Set both `github.app_id` and `github.app_key`, or only `github.token_command`.",
        )),
    }
}

fn of_command(argv: &[String]) -> Result<Lease> {
    // Not in the repository, whose files could stand in for the user's program.
    let sh = Shell::new()?;
    let program = &argv[0];
    let arguments = &argv[1..];
    sh.change_dir(sh.create_dir(config::home()?)?);
    let output = Process::new(cmd!(sh, "{program} {arguments...}")).deadline(REUSE).output()?;
    let printed = output.answer().and_then(Secret::new);
    let token =
        printed.filter(|it| !it.expose().contains(char::is_whitespace)).ok_or_else(|| {
            let said = secret::redact(&output.stderr, &secret::of_host());
            error::outside(
                format!("`github.token_command` gave no token: {said}"),
                "Make it print the token and nothing else, and exit with code 0.",
            )
        })?;
    Ok(Lease { secret: token, renew_at: SystemTime::now() + REUSE })
}

struct App {
    id: String,
    key: RsaKeyPair,
    api: String,
    /// `OWNER/NAME`.
    repository: String,
    lacks_workflows: Arc<AtomicBool>,
}

impl App {
    /// A token for this repository alone.
    fn issue(&self) -> Result<Lease> {
        let route = format!("repos/{}/installation", self.repository);
        let installation = self.ask("GET", &route, String::new())?;
        let route = format!("app/installations/{}/access_tokens", installation["id"]);
        let wish = json!({ "repositories": [self.repository.rsplit('/').next()] });
        let issued = self.ask("POST", &route, wish.to_string())?;
        let end = issued["expires_at"].as_str().and_then(|it| it.parse::<jiff::Timestamp>().ok());
        let Some((secret, end)) = issued["token"].as_str().and_then(Secret::new).zip(end) else {
            return Err(self.failure("the answer holds no token", "Check `github.api_url`."));
        };
        let lacks_workflows = issued["permissions"]["workflows"] != "write";
        self.lacks_workflows.store(lacks_workflows, Ordering::Relaxed);
        let end = SystemTime::UNIX_EPOCH + Duration::from_secs(end.as_second().try_into()?);
        Ok(Lease { secret, renew_at: end - MARGIN })
    }

    /// Not through gh, which takes a bearer token only on its command line, for all to see.
    fn ask(&self, method: &str, route: &str, body: String) -> Result<Value> {
        let agent = service::http_agent(REUSE);
        let mut trouble = String::new();
        let url = format!("{}/{route}", self.api.trim_end_matches('/'));
        for attempt in 0..TRIES {
            process::pause(Duration::from_secs(attempt.into()))?;
            let request = (Request::builder().method(method).uri(&url))
                .header("Accept", "application/vnd.github+json")
                .header("Content-Type", "application/json")
                .header("Authorization", format!("Bearer {}", self.jwt()?.expose()));
            let answer = agent.run(request.body(body.as_str())?).and_then(|mut response| {
                Ok((response.status().as_u16(), response.body_mut().read_to_vec()?))
            });
            let (status, answer) = match answer {
                Ok((status, bytes)) => {
                    (status, serde_json::from_slice(&bytes).unwrap_or(Value::Null))
                }
                Err(cause) => {
                    trouble = cause.to_string();
                    continue;
                }
            };
            let words =
                text::head(answer["message"].as_str().unwrap_or_default(), 500).into_owned();
            trouble = format!("{words} (HTTP {status})");
            let next_step = match status {
                200..=299 => return Ok(answer),
                500.. => continue,
                401 => "Check `github.app_id`, `github.app_key` and this machine's clock.",
                _ => "Install the App on the repository.",
            };
            return Err(self.failure(&trouble, next_step));
        }
        Err(self.failure(&trouble, "Run the command again."))
    }

    fn jwt(&self) -> Result<Secret> {
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        // An App's id is a number, and its client id is text.
        let issuer = self.id.parse::<u64>().map_or_else(|_| json!(self.id), Value::from);
        // GitHub allows ten minutes. Either clock may be a little ahead.
        let claims = json!({ "iat": now - 60, "exp": now + 8 * 60, "iss": issuer });
        let parts = [json!({ "alg": "RS256", "typ": "JWT" }), claims];
        let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let random = ring::rand::SystemRandom::new();
        let mut signature = vec![0; self.key.public().modulus_len()];
        (self.key.sign(&RSA_PKCS1_SHA256, &random, signed.as_bytes(), &mut signature))
            .map_err(|_| anyhow::anyhow!("cannot sign with `github.app_key`"))?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)).into())
    }

    fn failure(&self, cause: &str, next_step: &str) -> anyhow::Error {
        error::outside(
            format!("the GitHub App gets no token for {}: {cause}", self.repository),
            next_step,
        )
    }
}

/// GitHub hands out PKCS #1, and secret stores often convert it to PKCS #8 or to one line.
fn key_pair(pem: &Secret) -> Result<RsaKeyPair> {
    let pem = pem.expose().replace("\\n", "\n");
    let encoded = pem.split("-----").nth(2).unwrap_or_default();
    let der = STANDARD.decode(encoded.split_whitespace().collect::<String>()).unwrap_or_default();
    RsaKeyPair::from_der(&der).or_else(|_| RsaKeyPair::from_pkcs8(&der)).map_err(|_| {
        error::usage(
            "`github.app_key` is not an RSA private key",
            "Give the whole text of the .pem file from the App's settings, and not its path.",
        )
    })
}

fn api_of(host: &str) -> String {
    if super::is_cloud(host) {
        format!("https://api.{host}")
    } else {
        format!("https://{host}/api/v3")
    }
}
