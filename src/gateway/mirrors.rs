//! The package mirrors that the user's own tools are set to use. Addresses are taken, logins never.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::config::{Host, Registry};
use crate::ecosystems::{self, BASIC_LOGIN, MirrorCollector, MirrorSettings, UserSettings};
use crate::secret;
use crate::support::text;
use crate::support::url::replace_logins;

#[derive(Debug, Default)]
pub struct Mirrors {
    pub settings: MirrorSettings,
    pub hosts: Vec<Host>,
    /// Files of certificates that those tools trust.
    pub bundles: Vec<PathBuf>,
    /// The addresses whose logins were left out, each with what else its `[[registries]]` needs.
    logins: BTreeMap<String, String>,
}

impl Mirrors {
    pub fn of_user() -> &'static Mirrors {
        static ALL: LazyLock<Mirrors> = LazyLock::new(|| {
            let set = std::env::vars_os()
                .filter_map(|(name, value)| {
                    Some((name.into_string().ok()?.to_uppercase(), value.into_string().ok()?))
                })
                .filter(|(_, value)| !value.is_empty());
            let read = |path: &Path| std::fs::read(path).ok().map(|it| text::decode(&it).into());
            Mirrors::read(&set.collect(), &std::env::home_dir().unwrap_or_default(), read)
        });
        &ALL
    }

    /// What to write for each login that `registries` do not stand in for yet.
    pub fn advice(&self, registries: &[Registry]) -> String {
        let is_lacking = |url: &str| registries.iter().all(|it| it.claim_on(url).is_none());
        let table = |(at, (url, more)): (usize, (&String, &String))| {
            let number = registries.len() + at + 1;
            format!(
                "\n[[registries]]\nurl = {url:?}\ntoken_env = \"REGISTRY_{number}_TOKEN\"\n{more}"
            )
        };
        let lacking = self.logins.iter().filter(|(url, _)| is_lacking(url));
        match lacking.enumerate().map(table).collect::<String>().trim_end() {
            "" => String::new(),
            tables => format!(
                "\nThe logins in your package managers' settings stay out of the container. For each \
                 that the project needs, put its token or password in a variable, and add to \
                 asdlc's config.toml:\n{tables}"
            ),
        }
    }

    fn read(
        env: &BTreeMap<String, String>,
        home: &Path,
        read: impl Fn(&Path) -> Option<String>,
    ) -> Mirrors {
        let read = |path: &Path| read(path).unwrap_or_default();
        let user = UserSettings { variables: env, home, read: &read };
        let mut mirrors = Mirrors::default();
        for ecosystem in ecosystems::ALL {
            (ecosystem.registries().read_mirrors)(&user, &mut mirrors);
        }
        read_conda_mirror(&user, &mut mirrors);
        mirrors
    }
}

/// Finds the user's mirror of conda-forge, from which an image's toolchains come.
fn read_conda_mirror(user: &UserSettings, mirrors: &mut dyn MirrorCollector) {
    let file = user.path_in("CONDARC", user.home.join(".condarc"));
    let settings: serde_json::Value = yaml_serde::from_str(&(user.read)(&file)).unwrap_or_default();
    let in_variable = user.variables.get("CONDA_CHANNEL_ALIAS").map(String::as_str);
    let in_file =
        settings["custom_channels"]["conda-forge"].as_str().or(settings["channel_alias"].as_str());
    if let Some(server) = in_variable.or(in_file) {
        let channel = format!("{}/conda-forge", server.trim_end_matches('/'));
        mirrors.set_variable("ASDLC_CONDA_FORGE", &channel);
    }
}

impl MirrorCollector for Mirrors {
    fn settings(&mut self) -> &mut MirrorSettings {
        &mut self.settings
    }

    fn note_certificates(&mut self, path: PathBuf) {
        self.bundles.push(path);
    }

    fn note_login(&mut self, url: &str, more: &str) {
        let url = replace_logins(url.trim_start_matches("sparse+"), "");
        if Host::of_url(&url).is_some() && secret::find(&url, &secret::of_host()).is_empty() {
            self.logins.insert(url.into_owned(), more.to_owned());
        }
    }

    fn portable(&mut self, value: &str) -> Option<String> {
        for url in value.split([' ', ',', '|']).filter(|it| replace_logins(it, "") != **it) {
            // An index may be written as `name=URL`.
            let named = url.split_once('=').filter(|(name, _)| !name.contains(':'));
            self.note_login(named.map_or(url, |(_, url)| url), BASIC_LOGIN);
        }
        let value = replace_logins(value, "").into_owned();
        let is_local = value.starts_with('/') || value.contains("file:");
        if is_local || !secret::find(&value, &secret::of_host()).is_empty() {
            return None;
        }
        let urls = value.split([' ', ',', '|', '=']);
        self.hosts.extend(urls.filter_map(|url| Some(Host::of_url(url)?.0)));
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn settings(path: &Path) -> Option<String> {
        let content = match &*path.to_str()?.replace('\\', "/") {
            "/etc/pip.conf" => "[global]\nindex-url = https://old.test/simple\ncert = /ca.pem\n",
            "/h/.config/pip/pip.conf" => {
                "[global]\r\nindex_url = https://me:hush@pip.test/simple\r\nextra-index-url =\r\n  https://a.test/x\r\n  https://b.test/x\r\n"
            }
            "/h/.condarc" => "channel_alias: https://conda.test/api/\r\n",
            "/h/.npmrc" => "@acme:registry=https://npm.test/\n//npm.test/:_authToken=hush\n",
            "/h/.config/go/env" => "GOPROXY=https://me:hush@go.test,direct\nGOPATH=/h/hush\n",
            "/h/.cargo/config.toml" => {
                "[source.usual]\nreplace-with = 'acme'\n[source.other]\nreplace-with = 'hush'\n\
                 [source.hush]\ndirectory = '/v'\n\
                 [registries.acme]\nindex = 'sparse+https://cargo.test/'\ntoken = 'hush'\n"
            }
            "/h/.m2/settings.xml" => {
                "<settings><servers><server><id>m</id><password>hush</password></server></servers><mirrors>\
                 <mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://mvn.test/</url></mirror></mirrors></settings>"
            }
            _ => return None,
        };
        Some(content.into())
    }

    #[test]
    fn each_tools_mirror_is_taken_without_its_login() {
        let env = [("UV_INDEX".into(), "own=http://me:hush@uv.test:81/x".into())].into();
        let mirrors = Mirrors::read(&env, "/h".as_ref(), settings);
        assert!(!format!("{mirrors:?}").contains("hush"), "{mirrors:?}");
        let MirrorSettings { variables, files, .. } = &mirrors.settings;
        assert_eq!(variables["PIP_INDEX_URL"], "https://pip.test/simple");
        assert_eq!(variables["PIP_EXTRA_INDEX_URL"], "https://a.test/x https://b.test/x");
        assert_eq!(variables["GOPROXY"], "https://go.test,direct");
        assert_eq!(variables["ASDLC_CONDA_FORGE"], "https://conda.test/api/conda-forge");
        assert_eq!(files[".npmrc"], "@acme:registry=https://npm.test/\n");
        assert!(files[".cargo/config.toml"].contains("replace-with = \"acme\""));
        assert_eq!(mirrors.bundles, [Path::new("/ca.pem")]);
        let hosts = Vec::from_iter(mirrors.hosts.iter().map(Host::to_string)).join(" ");
        let expected =
            "uv.test:81 npm.test:443 cargo.test:443 go.test:443 mvn.test:443 conda.test:443";
        assert!(hosts.ends_with(expected), "{hosts}");
    }

    #[test]
    fn each_login_that_is_left_out_becomes_an_entry_to_write() {
        let mirrors = Mirrors::read(&BTreeMap::new(), "/h".as_ref(), settings);
        let advice = mirrors.advice(&[Registry::for_test("https://go.test", "")]);
        let tables = advice.split_once("config.toml:\n").unwrap().1;
        let written: BTreeMap<String, Vec<Registry>> = toml_edit::de::from_str(tables).unwrap();
        assert_eq!(
            Vec::from_iter(written["registries"].iter().map(|it| &it.url)),
            [
                "https://cargo.test/",
                "https://mvn.test/",
                "https://npm.test/",
                "https://pip.test/simple"
            ]
        );
        assert!(tables.contains("name = \"acme\"") && tables.matches("user = ").count() == 2);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_login_survives(user in "[a-z@:%]{0,6}", gap in "( |,|\n  )") {
            let url = format!("https://{user}:hush@m.test/");
            let content = format!("index-url = {url}{gap}{url}\nregistry={url}\nGOPROXY={url}{gap}{url}");
            let mirrors = Mirrors::read(&BTreeMap::new(), "/h".as_ref(), |_| Some(content.clone()));
            let all = format!("{mirrors:?}");
            prop_assert!(all.contains("https://m.test/") && !all.contains("hush"));
        }
    }
}
