//! What the host itself needs in order to get out: a company's proxy, and its certificates.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Proxy, ProxyProtocol};

use crate::config::Host;
use crate::gateway::mirrors::Mirrors;
use crate::support::http::tls_config;
use crate::support::url::Url;

/// Each names a file of certificates that one of the user's tools trusts.
const BUNDLE_VARIABLES: [&str; 7] = [
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "NPM_CONFIG_CAFILE",
];

#[derive(Clone, Copy)]
pub enum Scheme {
    Http,
    Https,
}

impl Scheme {
    pub fn of_url(url: &str) -> Scheme {
        let is_plain = Url::parse(url).is_some_and(|url| url.scheme == "http");
        if is_plain { Scheme::Http } else { Scheme::Https }
    }
}

/// A client for the host of `url`. With `addresses`, it dials those and resolves nothing.
pub fn client_for(url: &str, addresses: Option<Vec<SocketAddr>>) -> Agent {
    let roots = certificates().iter().map(|der| Certificate::from_der(der));
    let config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .allow_non_standard_methods(true)
        .proxy(Host::of_url(url).and_then(|(host, _)| proxy_for(&host, Scheme::of_url(url))))
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_global(Some(Duration::from_secs(60 * 60)))
        .tls_config(tls_config(RootCerts::from(roots)))
        .build();
    match addresses {
        Some(all) => Agent::with_parts(config, DefaultConnector::new(), Resolved(all)),
        None => config.into(),
    }
}

#[derive(Debug)]
struct Resolved(Vec<SocketAddr>);

impl Resolver for Resolved {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        const MAX_ADDRESSES: usize = 16;
        let mut all = self.empty();
        self.0.iter().take(MAX_ADDRESSES).for_each(|address| all.push(*address));
        if all.is_empty() { Err(ureq::Error::HostNotFound) } else { Ok(all) }
    }
}

/// The HTTP proxy that the user's variables name, whatever the host.
pub fn company_proxy(scheme: Scheme) -> Option<Proxy> {
    let own = match scheme {
        Scheme::Http => "http_proxy",
        Scheme::Https => "https_proxy",
    };
    let names = [own, "all_proxy"].into_iter().flat_map(|it| [it.to_owned(), it.to_uppercase()]);
    let mut proxies = names.filter_map(|name| Proxy::new(&std::env::var(name).ok()?).ok());
    proxies.find(|proxy| proxy.protocol() == ProxyProtocol::Http)
}

pub fn proxy_for(host: &Host, scheme: Scheme) -> Option<Proxy> {
    let uri = format!("http://{host}").parse().ok()?;
    let is_exempt = Proxy::try_from_env().is_some_and(|any| any.is_no_proxy(&uri));
    company_proxy(scheme).filter(|_| !is_exempt && !host.is_loopback())
}

/// A certificate as PEM, the form in which tools read the authorities that they trust.
pub fn certificate_pem(der: impl AsRef<[u8]>) -> String {
    let with_lf = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new("CERTIFICATE", der.as_ref()), with_lf)
}

/// The authorities that this machine trusts, as DER. A key in the same file is never read.
pub fn certificates() -> &'static [Vec<u8>] {
    static ALL: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
        let named = BUNDLE_VARIABLES.into_iter().filter_map(std::env::var_os).map(PathBuf::from);
        let mut bundles: Vec<PathBuf> = named.chain(Mirrors::of_user().bundles.clone()).collect();
        bundles.sort();
        bundles.dedup();
        let extra = bundles
            .iter()
            .flat_map(|file| rustls_native_certs::load_certs_from_paths(Some(file), None).certs);
        let system = rustls_native_certs::load_native_certs().certs;
        let mut all: Vec<Vec<u8>> = extra.chain(system).map(|der| der.to_vec()).collect();
        all.sort();
        all.dedup();
        all
    });
    &ALL
}
