//! `[[registries]]`: private package registries, and the addresses that get their tokens.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde::Deserialize;

use super::Host;
use crate::secret::Secret;

/// Servers keep an index's files beside it: the index's last segment, and the files' folders.
const FILES_BESIDE: [(&str, &[&str]); 3] = [
    ("/simple", &["/packages", "/files"]),
    ("/+simple", &["/+f", "/+e"]),
    ("/index", &["/v1/crates", "/api/v1/crates"]),
];

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Registry {
    pub url: String,
    pub host: Host,
    pub token_env: String,
    /// Read with the settings, so that all redaction and scanning knows it from the start.
    pub token: Option<Secret>,
    /// `None` where the project's or the user's own files name the registry.
    pub manager: Option<Manager>,
    user: Option<String>,
    /// Each without a slash at its end.
    paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Manager {
    Pip,
    Npm { scope: Option<String> },
    Cargo { name: String },
    Maven { id: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    url: String,
    token_env: String,
    user: Option<String>,
    manager: Option<ManagerName>,
    scope: Option<String>,
    name: Option<String>,
    id: Option<String>,
    #[serde(default)]
    download_paths: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ManagerName {
    #[serde(alias = "uv")]
    Pip,
    Npm,
    Cargo,
    Maven,
}

impl Registry {
    pub fn is_https(&self) -> bool {
        self.url.starts_with("https:")
    }

    /// If `url` is the registry's, the length of the path that says so.
    pub fn claim_on(&self, url: &str) -> Option<usize> {
        let (host, target) = Host::of_url(url)?;
        let path = target.split('?').next()?;
        let is_own = host == self.host && url.starts_with("https:") == self.is_https();
        let covers = |own: &&String| {
            path.strip_prefix(*own).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let longest = self.paths.iter().filter(covers).map(String::len).max();
        longest.filter(|_| is_own && !may_climb(path) && !hands_out_logins(path))
    }

    /// The scheme of the `Authorization` header, and the rest of it.
    pub fn authorization(&self) -> Option<(&'static str, Secret)> {
        let token = self.token.clone()?;
        Some(match (&self.user, &self.manager) {
            (Some(user), _) => {
                ("Basic ", BASE64_STANDARD.encode(format!("{user}:{}", token.expose())).into())
            }
            (None, Some(Manager::Cargo { .. })) => ("", token),
            (None, _) => ("Bearer ", token),
        })
    }
}

/// Whether some server, after decoding it in its own way, could find `..` in `path`.
fn may_climb(path: &str) -> bool {
    static CLIMB: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(/|%2f)(\.|%2e){2}|[\\#]|%(25|5c|[01]|c[01]|e0|ef|.?([^0-9a-f]|$))")
            .unwrap()
    });
    CLIMB.is_match(path)
}

/// Artifactory answers `api/npm/auth` and `api/npm/REPOSITORY/auth/SCOPE` with a login.
fn hands_out_logins(path: &str) -> bool {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        // No client escapes a letter, `.` or `;`, and each could disguise such a path.
        let disguise = r"%([46][1-9a-f]|[57][0-9a]|2e|3b)|;|//|/\./";
        let page = "/api/npm/(auth(/|$)|[^/]+/auth/([^-]|-[^/]|-$))";
        Regex::new(&format!("(?i){disguise}|{page}")).unwrap()
    });
    LOGIN.is_match(&path.replace("%2f", "/").replace("%2F", "/"))
}

/// No message repeats a value: a token may have been put in the wrong place.
impl TryFrom<Written> for Registry {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let Written { url, token_env, user, manager, scope, name, id, download_paths } = written;
        let url = url.strip_prefix("sparse+").unwrap_or(&url).to_owned();
        let is_http = url.starts_with("https://") || url.starts_with("http://");
        let Some((host, path)) = Host::of_url(&url).filter(|_| is_http) else {
            return Err("`url` must be an address that starts with https:// or http://");
        };
        if url[..url.len() - path.len()].contains('@') {
            return Err("`url` holds a login, which belongs in `user` and `token_env`'s variable");
        }
        let is_plain = |path: &str| is_made_of(path, "/-._~%+@:=") && !may_climb(path);
        if !path.is_empty() && !is_plain(path) {
            return Err("`url` must end in a plain path, with no query and no `..`");
        }
        if !download_paths.iter().all(|it| it.starts_with('/') && is_plain(it)) {
            return Err("each of `download_paths` must be a plain path that starts with `/`");
        }
        if !is_made_of(&token_env, "_") || token_env.contains(char::is_lowercase) {
            return Err("`token_env` must be a variable's name in capitals, and not the token");
        }
        let scope = scope.map(|it| it.trim_start_matches('@').to_owned());
        if ![&scope, &name, &id].into_iter().flatten().all(|it| is_made_of(it, "-_.")) {
            return Err("`scope`, `name` and `id` may hold letters, digits, `-`, `_` and `.`");
        }
        let manager = match (manager, scope, name, id) {
            (None, None, None, None) => None,
            (Some(ManagerName::Pip), None, None, None) => Some(Manager::Pip),
            (Some(ManagerName::Npm), scope, None, None) => Some(Manager::Npm { scope }),
            (Some(ManagerName::Cargo), None, name, None) => {
                let lacking = "a registry for cargo needs the `name` that Cargo.toml gives it";
                Some(Manager::Cargo { name: name.ok_or(lacking)? })
            }
            (Some(ManagerName::Maven), None, None, id) => {
                Some(Manager::Maven { id: id.unwrap_or("central".into()) })
            }
            _ => return Err("`scope` needs `manager` to be npm, `name` cargo, and `id` maven"),
        };

        let own = path.trim_end_matches('/');
        let mut paths = vec![own.to_owned()];
        paths.extend(download_paths.iter().map(|it| it.trim_end_matches('/').to_owned()));
        for (index, folders) in FILES_BESIDE {
            if let Some(parent) = own.strip_suffix(index) {
                paths.extend(folders.iter().map(|folder| format!("{parent}{folder}")));
            }
        }
        let token = Secret::from_env(&token_env);
        let registry = Registry { url, host, token_env, token, manager, user, paths };
        // Making a Basic login is what makes it a known secret.
        registry.authorization();
        Ok(registry)
    }
}

fn is_made_of(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

#[cfg(test)]
impl Registry {
    /// `fields` follow the URL in a TOML table.
    pub fn for_test(url: &str, fields: &str) -> Registry {
        toml_edit::de::from_str(&format!("url = '{url}'\ntoken_env = 'ACME'\n{fields}")).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_registry_claims_its_own_paths_and_no_others() {
        let registry = Registry::for_test("https://a.test/py/simple/", "download_paths = ['/dl/']");
        let claims = |url: &str| registry.claim_on(url).is_some();
        let own = "/py/simple /py/simple/x/?a=../b /py/packages/x-1%2B2.whl /dl/@acme%2fx /dl/a..b";
        for path in own.split(' ') {
            assert!(claims(&format!("https://A.test:443{path}")), "{path}");
        }
        let others = "/ /py /py/simpler /py/admin //dl/x /dl/../x /dl/%2E./x /dl/x%2f..%2f.. \
            /dl/..;/x /dl/%252e%252e/x /dl/x\\..\\.. /dl/%c0%ae%c0%ae/ /dl/%u002e /dl/%%32e /dl/%0";
        for path in others.split(' ') {
            assert!(!claims(&format!("https://a.test{path}")), "{path}");
        }
        for (rest, is_claimed) in [
            ("auth", true),
            ("auth/-/auth-1.tgz", true),
            ("auth/acme", false),
            ("%61uth%2Fa", false),
        ] {
            assert_eq!(
                claims(&format!("https://a.test/dl/api/npm/own/{rest}")),
                is_claimed,
                "{rest}"
            );
        }
        for site in ["http://a.test:443", "https://a.test:444", "https://a.test@b.test"] {
            assert!(!claims(&format!("{site}/dl/x")), "{site}");
        }
    }

    #[test]
    fn a_wrong_entry_is_explained_without_its_values() {
        let sound = "url = 'https://a.test'\ntoken_env = 'ACME'\n";
        for (entry, says) in [
            (sound.replace("//", "//me:hush@"), "holds a login"),
            (sound.replace(".test", ".test/?key=hush"), "no query"),
            (sound.replace("https://", "hush."), "starts with https://"),
            (sound.replace("ACME", "ghp_hush"), "not the token"),
            (format!("{sound}token = 'hush'"), "unknown field `token`"),
            (format!("{sound}manager = 'cargo'"), "needs the `name`"),
            (format!("{sound}scope = '@acme'"), "needs `manager` to be npm"),
            (format!("{sound}manager = 'maven'\nid = '<hush>'"), "may hold letters"),
            (format!("{sound}download_paths = ['https://hush.test']"), "starts with `/`"),
        ] {
            let error = toml_edit::de::from_str::<Registry>(&entry).unwrap_err();
            let message = error.message();
            assert!(message.contains(says) && !message.contains("hush"), "{message}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_decoding_leads_a_claimed_path_upwards(rest in r"(\.|%2e|%2E|/|%2f|%5c|\\|%25|%|2e|a){0,7}") {
            let mut path = format!("/own/{rest}");
            let claim = Registry::for_test("https://a.test/own", "").claim_on(&format!("https://a.test{path}"));
            for _ in 0..3 {
                path = [("%2e", "."), ("%2f", "/"), ("%5c", "/"), ("\\", "/"), ("%25", "%")]
                    .iter()
                    .fold(path.to_lowercase(), |path, (from, to)| path.replace(from, to));
            }
            prop_assert!(claim.is_none() || !path.split('/').any(|segment| segment == ".."));
        }
    }
}
