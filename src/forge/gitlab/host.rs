//! Whether a remote is on the user's GitLab.

use crate::forge::Address;
use crate::support::http::Service;
use crate::support::url::{self, Url};

/// Whether `address` is on gitlab.com, or on the GitLab that the settings name.
pub fn is_host(address: &Address, settings: &Service) -> bool {
    address.host == "gitlab.com" || path_on(address, settings.url.as_deref()).is_some()
}

/// The project's path, if `address` is on the GitLab at `instance`.
pub fn path_on<'a>(address: &'a Address, instance: Option<&str>) -> Option<&'a str> {
    // A URL with a fault still tells which remotes to refuse.
    let instance = url::with_scheme(instance?);
    let instance = url::replace_logins(&instance, "");
    let instance = Url::parse(&instance)?;

    let own = instance.host_and_port();
    let has_same_port =
        [":443", ":80", ""].iter().any(|port| address.host == format!("{own}{port}"));
    // An SSH remote does not tell the web port.
    if !has_same_port && address.host != instance.host {
        return None;
    }
    let root = instance.path().trim_matches('/');
    Some(address.path.strip_prefix(&format!("{root}/")).unwrap_or(&address.path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_is_on_the_instance_only_if_host_and_port_agree() {
        for (url, remote, path) in [
            ("https://gitlab.com", "ssh://git@altssh.gitlab.com:443/a/b/c.git", Some("a/b/c")),
            ("https://Git.test", "https://git.test:443/a/b", Some("a/b")),
            ("https://git.test:8443/lab/", "https://git.test:8443/lab/a/b.git", Some("a/b")),
            ("https://git.test:8443/lab", "git@git.test:labs/b.git", Some("labs/b")),
            ("https://git.test:8443", "https://git.test:3000/a/b", None),
            ("https://git.test", "https://git.test.other.test/a/b", None),
            ("https://git.test", "https://git.test@other.test/a/b", None),
        ] {
            assert_eq!(path_on(&Address::of_url(remote).unwrap(), Some(url)), path, "{remote}");
        }
    }
}
