//! A repository's place on a host, from a remote's URL or as a user types it.

use std::fmt;

use crate::support::url::{Url, replace_logins};

/// A repository's host, and its path there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// In lower case. It has a port only if the URL was HTTP's.
    pub host: String,
    /// `OWNER/NAME`, or deeper.
    pub path: String,
}

impl Address {
    /// Reads `https://host/path`, `ssh://user@host:22/path` and `user@host:path`.
    pub fn of_url(url: &str) -> Option<Address> {
        if !url.contains("://") {
            return Address::of_scp_form(url);
        }
        // Git takes passwords that no URL may hold.
        let url = replace_logins(url, "");
        let url = Url::parse(&url)?;
        let host = if url.scheme.starts_with("http") { url.host_and_port() } else { url.host };
        Address::new(&host, url.rest)
    }

    /// Reads git's short form for SSH, `user@host:path`, which is no URL.
    fn of_scp_form(remote: &str) -> Option<Address> {
        let (login_and_host, path) = remote.split_once(':').filter(|(it, _)| !it.contains('/'))?;
        Address::new(login_and_host.rsplit('@').next()?, path)
    }

    /// Reads `OWNER/NAME` and `HOST/OWNER/NAME`.
    pub fn of_name(name: &str, default_host: &str) -> Option<Address> {
        match name.split_once('/')? {
            (host, path) if path.trim_matches('/').contains('/') => Address::new(host, path),
            _ => Address::new(default_host, name),
        }
    }

    /// Reads a pull request's URL, with whatever a browser added after the number.
    pub fn of_pull_url(url: &str) -> Option<(Address, u64)> {
        let parts = url.split_once("/-/merge_requests/").or_else(|| url.rsplit_once("/pull/"));
        let (repository, rest) = parts.filter(|_| url.starts_with("http"))?;
        let number = rest.split(['/', '#', '?']).next()?.parse().ok()?;
        Some((Address::of_url(repository)?, number))
    }

    fn new(host: &str, path: &str) -> Option<Address> {
        let path = path.trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        let is_name = |part: &str| {
            let is_plain = |b: u8| b.is_ascii_alphanumeric() || b"-_.".contains(&b);
            !["", ".", ".."].contains(&part) && part.bytes().all(is_plain)
        };
        let host = match host.to_lowercase().as_str() {
            "www.github.com" | "ssh.github.com" => "github.com".to_owned(),
            "www.gitlab.com" | "altssh.gitlab.com" => "gitlab.com".to_owned(),
            other => other.to_owned(),
        };
        let is_host = host.starts_with(char::is_alphanumeric) && host.split(':').all(is_name);
        let is_path = path.contains('/') && path.split('/').all(is_name);
        (is_host && is_path).then(|| Address { host, path: path.to_owned() })
    }

    pub fn url(&self) -> String {
        format!("https://{self}.git")
    }

    pub fn is(&self, other: &Address) -> bool {
        self.host == other.host && self.path.eq_ignore_ascii_case(&other.path)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_path_on_disk_is_no_address() {
        for url in ["/srv/git/a.git", "../a/b", "file:///srv/a/b", "./a:b/c"] {
            assert_eq!(Address::of_url(url), None, "{url}");
        }
    }

    #[test]
    fn a_merge_request_may_be_in_a_subgroup_of_any_name() {
        let url = "https://git.test:8443/a/pull/b/-/merge_requests/34/diffs#note_1";
        let (address, number) = Address::of_pull_url(url).unwrap();
        assert_eq!((address.to_string().as_str(), number), ("git.test:8443/a/pull/b", 34));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn every_spelling_gives_the_same_address(
            start in prop::sample::select(vec![
                "https://GitHub.com/", "https://me:hush@github.com/", "git@github.com:",
                "ssh://git@ssh.github.com:443/", "https://me:h^é#sh@github.com/",
            ]),
            path in "[a-z][a-z0-9-]{0,8}/[a-z][a-z_]{0,8}",
            end in "(\\.git)?/?",
        ) {
            let address = Address::of_url(&format!("{start}{path}{end}"));
            prop_assert_eq!(&address, &Address::of_name(&path, "github.com"));
            prop_assert_eq!(address.unwrap().to_string(), format!("github.com/{path}"));
        }
    }
}
