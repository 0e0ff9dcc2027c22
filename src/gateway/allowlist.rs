//! Which hosts and addresses a sandbox may reach. Nothing here touches the network.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

use crate::config::{Host, HostPattern};

/// Clouds that serve a machine's credentials outside the link-local range.
const METADATA_V4: [[u8; 4]; 3] = [[100, 100, 100, 200], [168, 63, 129, 16], [192, 0, 0, 192]];
const METADATA_V6_PREFIXES: [[u16; 2]; 2] = [[0xfd00, 0xec2], [0xfd20, 0xce]];

/// How far a sandbox is trusted, which decides what it may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Only the base branch's code has run. The hosts that it reaches are learned.
    Setup,
    /// An agent or a branch's code may have run.
    Listed,
    /// `network = "bridge"`.
    Open,
    /// `--no-container`: the programs run on this machine, and could reach the same directly.
    Unconfined,
}

/// The kind of network that an address is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    Public,
    Private,
    /// This machine, its link, or its cloud's metadata service.
    Local,
}

/// The hosts that setup has reached.
pub type Learned = BTreeSet<(Host, Reach)>;

#[derive(Default)]
pub struct Allowlist {
    pub named: Vec<HostPattern>,
    pub learned: Learned,
}

impl Allowlist {
    /// Whether `host` may be reached. It is asked before the name is resolved, since a lookup can
    /// carry data out too.
    pub fn admits(&self, host: &Host, trust: Trust) -> bool {
        trust != Trust::Listed
            || self.named.iter().any(|pattern| pattern.covers(host))
            || self.learned.iter().any(|(learned, _)| learned == host)
    }

    /// Whether `host`, which is admitted, may be reached at `address`.
    pub fn admits_address(&self, host: &Host, address: IpAddr, trust: Trust) -> bool {
        let is_named = |name: String| {
            let host = Host { name, port: host.port };
            self.named.iter().any(|pattern| pattern.names(&host))
        };
        match Reach::of(address) {
            Reach::Public => true,
            Reach::Private => {
                trust != Trust::Listed
                    || is_named(host.name.clone())
                    || self.learned.contains(&(host.clone(), Reach::Private))
            }
            Reach::Local if trust == Trust::Unconfined => true,
            // Whoever owns a name can point it here, so the address itself has to be named.
            Reach::Local => {
                is_named(address.to_string()) || host.is_loopback() && is_named(host.name.clone())
            }
        }
    }
}

impl Reach {
    pub fn of(address: IpAddr) -> Reach {
        let v6 = match address.to_canonical() {
            IpAddr::V4(v4) => return Reach::of_v4(v4),
            IpAddr::V6(v6) => v6,
        };
        let carried = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
        match v6.segments() {
            // NAT64, 6to4 and the compatible form, which covers `::` and `::1` too.
            [0x64, 0xff9b, .., high, low] | [0x2002, high, low, ..] => {
                Reach::of_v4(carried(high, low))
            }
            [0, 0, 0, 0, 0, 0, high, low] => Reach::of_v4(carried(high, low)),
            [a, b, ..] if METADATA_V6_PREFIXES.contains(&[a, b]) => Reach::Local,
            _ if v6.is_unicast_link_local() || v6.is_multicast() => Reach::Local,
            [0xfc00..=0xfeff, ..] => Reach::Private,
            _ => Reach::Public,
        }
    }

    fn of_v4(address: Ipv4Addr) -> Reach {
        match address.octets() {
            [0 | 127 | 224..=255, ..] | [169, 254, ..] => Reach::Local,
            octets if METADATA_V4.contains(&octets) => Reach::Local,
            [100, 64..=127, ..] | [198, 18..=19, ..] => Reach::Private,
            _ if address.is_private() => Reach::Private,
            _ => Reach::Public,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(name: &str) -> Host {
        Host::parse(name, 443).unwrap()
    }

    fn list(named: &[&str]) -> Allowlist {
        let named = named.iter().map(|it| it.to_string().try_into().unwrap()).collect();
        let learned = [(host("open.test"), Reach::Public), (host("inner.test"), Reach::Private)];
        Allowlist { named, learned: learned.into() }
    }

    #[test]
    fn every_spelling_of_an_address_has_its_reach() {
        let local = [
            "127.0.0.1",
            "127.9.9.9",
            "0.0.0.0",
            "169.254.169.254",
            "100.100.100.200",
            "168.63.129.16",
            "255.255.255.255",
            "::",
            "::1",
            "::ffff:127.0.0.1",
            "64:ff9b::a9fe:a9fe",
            "2002:7f00:1::",
            "fe80::1",
            "fd00:ec2::254",
            "ff02::1",
        ];
        let private =
            ["10.0.0.1", "172.17.0.1", "192.168.1.1", "100.64.0.1", "fd12::1", "::ffff:10.0.0.1"];
        let public = ["192.0.2.1", "172.32.0.1", "2001:db8::1", "64:ff9b::c000:201"];
        for (all, reach) in
            [(&local[..], Reach::Local), (&private, Reach::Private), (&public, Reach::Public)]
        {
            for address in all {
                assert_eq!(Reach::of(address.parse().unwrap()), reach, "{address}");
            }
        }
    }

    #[test]
    fn after_setup_only_learned_and_named_hosts_pass() {
        let list = list(&["*.named.test"]);
        let passes = |name, trust| list.admits(&host(name), trust);
        assert!(passes("open.test", Trust::Listed) && passes("a.named.test", Trust::Listed));
        assert!(!passes("other.test", Trust::Listed) && !passes("open.test:22", Trust::Listed));
        assert!(passes("other.test", Trust::Setup));
    }

    #[test]
    fn an_admitted_name_cannot_lead_inwards() {
        let list = list(&["*.named.test", "db.test", "localhost:8080"]);
        let passes = |name, address: &str, trust| {
            list.admits_address(&host(name), address.parse().unwrap(), trust)
        };
        for trust in [Trust::Setup, Trust::Listed, Trust::Open] {
            assert!(!passes("db.test", "169.254.169.254", trust));
            assert!(!passes("db.test:8080", "127.0.0.1", trust));
            assert!(!passes("localhost:8081", "127.0.0.1", trust));
            assert!(passes("localhost:8080", "127.0.0.1", trust));
        }
        assert!(passes("other.test", "10.0.0.1", Trust::Setup));
        for (name, may) in
            [("inner.test", true), ("db.test", true), ("open.test", false), ("a.named.test", false)]
        {
            assert_eq!(passes(name, "10.0.0.1", Trust::Listed), may, "{name}");
        }
    }
}
