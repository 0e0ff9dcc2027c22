//! `[[registries]]`: private package registries, and the addresses that get their tokens.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde::Deserialize;

use super::Host;
use crate::ecosystems::{self, RegistryManager};
use crate::secret::Secret;
use crate::support::url;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Registry {
    pub url: String,
    pub host: Host,
    pub token_env: String,
    /// The token is read with the settings, so that all redaction and scanning knows it from the
    /// start.
    pub token: Option<Secret>,
    /// `None` where the project's or the user's own files name the registry.
    pub manager: Option<Manager>,
    user: Option<String>,
    /// The paths that get the token, each without a slash at its end.
    paths: Vec<String>,
}

/// The package manager to point at a registry.
#[derive(Clone, Debug)]
pub struct Manager {
    pub kind: &'static RegistryManager,
    /// The value of that manager's own key: `scope`, `name` or `id`.
    pub key_value: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    url: String,
    token_env: String,
    user: Option<String>,
    manager: Option<String>,
    scope: Option<String>,
    name: Option<String>,
    id: Option<String>,
    #[serde(default)]
    download_paths: Vec<String>,
}

impl Registry {
    pub fn is_https(&self) -> bool {
        url::is_https(&self.url)
    }

    /// If `url` is the registry's, the length of the path that says so.
    pub fn claim_on(&self, url: &str) -> Option<usize> {
        let (host, target) = Host::of_url(url)?;
        let (path, _) = url::split_query(target);
        let is_own = host == self.host && url::is_https(url) == self.is_https();
        let covers = |own: &&String| {
            path.strip_prefix(*own).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let longest = self.paths.iter().filter(covers).map(String::len).max();
        longest.filter(|_| is_own && !may_climb(path) && !hands_out_logins(path))
    }

    /// The scheme of the `Authorization` header, and the rest of it.
    pub fn authorization(&self) -> Option<(&'static str, Secret)> {
        let token = self.token.clone()?;
        if let Some(user) = &self.user {
            let login = BASE64_STANDARD.encode(format!("{user}:{}", token.expose()));
            return Some(("Basic ", login.into()));
        }
        Some((self.manager.as_ref().map_or("Bearer ", |it| it.kind.token_prefix), token))
    }
}

impl Manager {
    /// The manager called `name`, if any. `keys` are the managers' own, with their values.
    fn of(
        name: Option<&str>,
        keys: [(&str, Option<String>); 3],
    ) -> Result<Option<Manager>, String> {
        let kind = name.map(manager_named).transpose()?;
        let mut key_value = None;
        for (key, value) in keys.into_iter().filter(|(_, value)| value.is_some()) {
            if kind.and_then(|kind| kind.key) != Some(key) {
                let owners = ecosystems::registry_managers().filter(|it| it.key == Some(key));
                let owners = Vec::from_iter(owners.map(|it| it.name)).join(" or ");
                return Err(format!("`{key}` needs `manager` to be {owners}"));
            }
            key_value = value;
        }
        if let Some(reason) = kind.and_then(|kind| kind.key_is_needed)
            && key_value.is_none()
        {
            return Err(reason.to_owned());
        }
        Ok(kind.map(|kind| Manager { kind, key_value }))
    }
}

fn manager_named(name: &str) -> Result<&'static RegistryManager, String> {
    let is_it = |it: &&RegistryManager| it.name == name || it.aliases.contains(&name);
    ecosystems::registry_managers().find(is_it).ok_or_else(|| {
        let names = ecosystems::registry_managers().map(|it| format!("`{}`", it.name));
        format!("`manager` must be one of {}", Vec::from_iter(names).join(", "))
    })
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
    type Error = String;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let Written { url, token_env, user, manager, scope, name, id, download_paths } = written;
        let url = url.strip_prefix("sparse+").unwrap_or(&url).to_owned();
        let is_http = url.starts_with("https://") || url.starts_with("http://");
        let Some((host, path)) = Host::of_url(&url).filter(|_| is_http) else {
            return Err("`url` must be an address that starts with https:// or http://".into());
        };
        if url::Url::parse(&url).is_some_and(|url| url.has_login) {
            return Err(
                "`url` holds a login, which belongs in `user` and `token_env`'s variable".into()
            );
        }
        let is_plain = |path: &str| is_made_of(path, "/-._~%+@:=") && !may_climb(path);
        if !path.is_empty() && !is_plain(path) {
            return Err("`url` must end in a plain path, with no query and no `..`".into());
        }
        if !download_paths.iter().all(|it| it.starts_with('/') && is_plain(it)) {
            return Err("each of `download_paths` must be a plain path that starts with `/`".into());
        }
        if !is_made_of(&token_env, "_") || token_env.contains(char::is_lowercase) {
            return Err(
                "`token_env` must be a variable's name in capitals, and not the token".into()
            );
        }
        let scope = scope.map(|it| it.trim_start_matches('@').to_owned());
        if ![&scope, &name, &id].into_iter().flatten().all(|it| is_made_of(it, "-_.")) {
            return Err(
                "`scope`, `name` and `id` may hold letters, digits, `-`, `_` and `.`".into()
            );
        }
        let manager =
            Manager::of(manager.as_deref(), [("scope", scope), ("name", name), ("id", id)])?;

        let own = path.trim_end_matches('/');
        let mut paths = vec![own.to_owned()];
        paths.extend(download_paths.iter().map(|it| it.trim_end_matches('/').to_owned()));
        for (index, folders) in ecosystems::registry_managers().flat_map(|it| it.download_folders) {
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
