//! URLs: their parts, where a redirect leads, and percent-encoding.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{NoExpand, Regex};
use ureq::http::Uri;

const ALL_BUT_PLAIN: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const IN_COMPONENT: &AsciiSet = &ALL_BUT_PLAIN.remove(b'~');
const IN_PATH: &AsciiSet = &ALL_BUT_PLAIN.remove(b'/');
const AMPERSAND: &AsciiSet = &AsciiSet::EMPTY.add(b'&');

/// An absolute URL of any scheme.
#[derive(Clone, Debug)]
pub struct Url<'a> {
    /// In lower case.
    pub scheme: String,
    /// In lower case. An IPv6 address keeps its brackets.
    pub host: String,
    /// `None` unless the URL names one.
    pub port: Option<u16>,
    /// Whether `user@` or `user:password@` stands before the host.
    pub has_login: bool,
    /// The path, query and fragment, exactly as they are written. It may be empty.
    pub rest: &'a str,
}

impl<'a> Url<'a> {
    pub fn parse(text: &'a str) -> Option<Url<'a>> {
        // `Uri` reads only up to the path. It would drop the fragment, and refuse characters that
        // pasted links and relayed requests do hold.
        let host_start = text.find("://")? + "://".len();
        let host_length = text[host_start..].find(['/', '?', '#']);
        let (start, rest) = text.split_at(host_length.map_or(text.len(), |it| host_start + it));
        let uri: Uri = start.parse().ok()?;
        let authority = uri.authority()?;

        // `Uri` takes a port that is no number for no port at all.
        let port = authority.port_u16();
        let after_login = authority.as_str().rsplit('@').next()?;
        if port.is_none() && after_login.trim_end_matches(':') != authority.host() {
            return None;
        }
        Some(Url {
            scheme: uri.scheme_str()?.to_lowercase(),
            host: authority.host().to_lowercase(),
            port,
            has_login: authority.as_str().contains('@'),
            rest,
        })
    }

    /// As [`Url::parse`], for `http://` and `https://` alone.
    pub fn parse_http(text: &'a str) -> Option<Url<'a>> {
        Url::parse(text).filter(|url| default_port(&url.scheme).is_some())
    }

    pub fn is_https(&self) -> bool {
        self.scheme == "https"
    }

    /// The host, and the port if the URL names one.
    pub fn host_and_port(&self) -> String {
        match self.port {
            Some(port) => format!("{}:{port}", self.host),
            None => self.host.clone(),
        }
    }

    /// `scheme://host:port`, without a login and without the scheme's default port.
    pub fn origin(&self) -> String {
        if self.port == default_port(&self.scheme) {
            return format!("{}://{}", self.scheme, self.host);
        }
        format!("{}://{}", self.scheme, self.host_and_port())
    }

    /// The path alone. It is empty, or starts with a slash.
    pub fn path(&self) -> &'a str {
        self.rest.split(['?', '#']).next().unwrap_or_default()
    }

    /// Where a redirect from this URL to `location` leads.
    pub fn join(&self, location: &str) -> String {
        if Url::parse_http(location).is_some() {
            return location.to_owned();
        }
        if location.starts_with("//") {
            return format!("{}:{location}", self.scheme);
        }
        if location.starts_with('/') {
            return self.origin() + location;
        }
        let (folder, _) = self.path().rsplit_once('/').unwrap_or_default();
        format!("{}{folder}/{location}", self.origin())
    }
}

/// The port that HTTP or HTTPS uses unless a URL names another. `None` for any other scheme.
pub fn default_port(scheme: &str) -> Option<u16> {
    match scheme {
        "http" => Some(80),
        "https" => Some(443),
        _ => None,
    }
}

/// The [`Url::origin`] of an HTTP or HTTPS URL.
pub fn origin(url: &str) -> Option<String> {
    Some(Url::parse_http(url)?.origin())
}

/// Whether `url` is a valid URL that starts with `https://`.
pub fn is_https(url: &str) -> bool {
    Url::parse(url).is_some_and(|url| url.is_https())
}

/// `address`, with `https://` before it unless it names a scheme.
pub fn with_scheme(address: &str) -> String {
    if address.contains("://") { address.to_owned() } else { format!("https://{address}") }
}

/// What stands before the first `?`, and the query after it.
pub fn split_query(url: &str) -> (&str, &str) {
    url.split_once('?').unwrap_or((url, ""))
}

/// `text`, with `replacement` in place of the `user:password@` of each URL in it.
pub fn replace_logins<'t>(text: &'t str, replacement: &str) -> Cow<'t, str> {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"://[^/\s]*@").unwrap());
    if !text.contains('@') {
        return text.into();
    }
    LOGIN.replace_all(text, NoExpand(&format!("://{replacement}")))
}

/// Percent-encodes one segment of a path, or one value of a query.
pub fn encode(component: &str) -> String {
    utf8_percent_encode(component, IN_COMPONENT).to_string()
}

/// Percent-encodes a path. Its slashes stay.
pub fn encode_path(path: &str) -> String {
    utf8_percent_encode(path, IN_PATH).to_string()
}

/// Makes a value for a query of a path's segment that is percent-encoded already.
pub fn segment_as_query_value(segment: &str) -> String {
    utf8_percent_encode(segment, AMPERSAND).to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn join(from: &str, location: &str) -> String {
        Url::parse(from).unwrap().join(location)
    }

    #[test]
    fn only_the_same_scheme_host_and_port_are_the_same_origin() {
        let own = origin("https://jira.test/context");
        assert_eq!(origin("https://JIRA.test:443?a"), own);
        for location in ["/b", "b", "@other.test", "//jira.test/b"] {
            assert_eq!(origin(&join("https://jira.test", location)), own, "{location}");
        }
        for other in [
            "http://jira.test",
            "https://jira.test:8443",
            "https://jira.test@other.test",
            "//jira.test.other.test",
        ] {
            assert_ne!(origin(&join("https://jira.test/a", other)), own, "{other}");
        }
    }

    #[test]
    fn a_relative_redirect_stays_in_the_folder() {
        assert_eq!(join("https://a.test/x/y?q=/z", "w"), "https://a.test/x/w");
    }

    #[test]
    fn a_port_that_is_no_number_is_not_the_default_one() {
        for url in ["https://a.test:99999/", "https://a.test:x", "https://a.test:a.test"] {
            assert_eq!(origin(url), None, "{url}");
        }
        assert_eq!(origin("http://me:80@[::1]:81/a").unwrap(), "http://[::1]:81");
    }

    #[test]
    fn only_a_path_keeps_its_slashes() {
        assert_eq!(encode("a/b:é-_.~"), "a%2Fb%3A%C3%A9-_.~");
        assert_eq!(encode_path("a/b c&#?"), "a/b%20c%26%23%3F");
        assert_eq!(segment_as_query_value("R&D+%20"), "R%26D+%20");
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn nothing_after_the_host_changes_it(rest in r"([/?#](@|:|b\.test|//|é| |<|\\){0,6})?") {
            let text = format!("https://a.test{rest}");
            let url = Url::parse(&text).unwrap();
            prop_assert_eq!(url.origin(), "https://a.test");
            prop_assert_eq!(url.rest, rest);
        }
    }
}
