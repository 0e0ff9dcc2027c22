//! Hosts on a network, and the entries of `sandbox.allow_hosts`.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::support::url::{Url, default_port};

/// A name that means the same to us and to any resolver, or an address, with a port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    pub port: u16,
}

/// An entry of `sandbox.allow_hosts`: `name`, `name:port` or `*.name`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    name: String,
    port: Option<u16>,
    is_wildcard: bool,
}

impl Host {
    pub fn parse(authority: &str, default_port: u16) -> Option<Host> {
        let (name, port) = split(authority)?;
        Some(Host { name, port: port.unwrap_or(default_port) })
    }

    /// The host of an HTTP or HTTPS address, and what follows it.
    pub fn of_url(url: &str) -> Option<(Host, &str)> {
        let url = Url::parse(url)?;
        // Package managers write `sparse+https` and `git+https`.
        let port = default_port(url.scheme.rsplit('+').next()?)?;
        Some((Host::parse(&url.host_and_port(), port)?, url.rest))
    }

    /// The host's address, if that is known without a resolver.
    pub fn address(&self) -> Option<IpAddr> {
        let is_localhost = self.name == "localhost" || self.name.ends_with(".localhost");
        self.name.parse().ok().or(is_localhost.then_some([127, 0, 0, 1].into()))
    }

    pub fn is_loopback(&self) -> bool {
        self.address().is_some_and(|address| address.is_loopback())
    }
}

impl HostPattern {
    pub fn covers(&self, host: &Host) -> bool {
        let is_below = || host.name.strip_suffix(&self.name).is_some_and(|it| it.ends_with('.'));
        self.port.is_none_or(|port| port == host.port)
            && if self.is_wildcard { is_below() } else { host.name == self.name }
    }

    /// Whether it covers `host` by its full name.
    pub fn names(&self, host: &Host) -> bool {
        !self.is_wildcard && self.covers(host)
    }

    pub fn loopback(&self) -> Option<Host> {
        Some(Host { name: self.name.clone(), port: self.port? }).filter(Host::is_loopback)
    }
}

impl From<Host> for HostPattern {
    fn from(Host { name, port }: Host) -> Self {
        HostPattern { name, port: Some(port), is_wildcard: false }
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let below = written.strip_prefix("*.");
        let (name, port) = split(below.unwrap_or(&written))
            .filter(|(name, _)| below.is_none() || name.parse::<IpAddr>().is_err())
            .ok_or_else(|| format!("`{written}` is not `name`, `name:port` or `*.name`"))?;
        if port.is_none() && (Host { name: name.clone(), port: 0 }).is_loopback() {
            return Err(format!("`{written}` is this machine, so it needs a port, as in `:8080`"));
        }
        Ok(HostPattern { name, port, is_wildcard: below.is_some() })
    }
}

fn split(authority: &str) -> Option<(String, Option<u16>)> {
    let (name, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        Some((name, port)) => (name, Some(port.parse().ok()?)),
        None => (authority, None),
    };
    if let Some(inner) = name.strip_prefix('[') {
        let address = IpAddr::V6(inner.strip_suffix(']')?.parse().ok()?);
        return Some((address.to_canonical().to_string(), port));
    }
    let name = name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase();
    let is_label = |label: &str| {
        (1..64).contains(&label.len())
            && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
    };
    // Resolvers read `127.1` and `0x7f000001` as addresses.
    let last = name.rsplit('.').next()?;
    let is_number = last.starts_with("0x") || last.bytes().all(|b| b.is_ascii_digit());
    let is_sound = name.len() < 254 && name.split('.').all(is_label) && !is_number;
    (is_sound || name.parse::<std::net::Ipv4Addr>().is_ok()).then_some((name, port))
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Host { name, port } = self;
        if name.contains(':') { write!(f, "[{name}]:{port}") } else { write!(f, "{name}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_that_a_resolver_could_read_otherwise_is_no_host() {
        for odd in ["a.test\0.ok.test", "a.test%00.ok.test", "a..test", "127.1", "0x7f000001"] {
            assert_eq!(Host::parse(odd, 443), None, "{odd}");
        }
        for odd in ["a@b.test", "a.test/b", "", "::1", "[::1%lo]", "é.test", "0177.0.0.1"] {
            assert_eq!(Host::parse(odd, 443), None, "{odd}");
        }
        assert_eq!(Host::parse("OK.Test.", 443).unwrap().to_string(), "ok.test:443");
        assert_eq!(Host::parse("[::ffff:10.0.0.1]:81", 443).unwrap().to_string(), "10.0.0.1:81");
    }

    #[test]
    fn a_pattern_covers_only_what_it_says() {
        let covers = |pattern: &str, host| {
            HostPattern::try_from(pattern.to_owned())
                .unwrap()
                .covers(&Host::parse(host, 443).unwrap())
        };
        assert!(covers("ok.test", "ok.test:8443") && covers("*.ok.test", "a.b.ok.test"));
        assert!(!covers("ok.test", "a.ok.test") && !covers("ok.test:80", "ok.test"));
        assert!(!covers("*.ok.test", "notok.test") && !covers("*.ok.test", "ok.test"));
        for wrong in ["*", "https://ok.test", "localhost", "127.0.0.1", "*.10.0.0.1"] {
            assert!(HostPattern::try_from(wrong.to_owned()).is_err(), "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_host_reads_back_as_itself(text in r"(\[|\]|::|:|\.|1|80|0x|a|B|é|\x00|@|/){0,9}") {
            if let Some(host) = Host::parse(&text, 443) {
                prop_assert_eq!(Host::parse(&host.to_string(), 1), Some(host));
            }
        }
    }
}
