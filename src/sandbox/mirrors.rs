//! The package mirrors that the user's own tools are set to use. Addresses are taken, logins never.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::config::{Host, Registry};
use crate::secret;
use crate::support::text;

const PIP_KEYS: [&str; 3] = ["index-url", "extra-index-url", "trusted-host"];
const VARIABLES: &str = "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_DEFAULT_TIMEOUT \
    UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL NPM_CONFIG_REGISTRY YARN_REGISTRY \
    YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY RUSTUP_DIST_SERVER GOPROXY GOSUMDB GONOSUMDB \
    GONOPROXY GOPRIVATE GOINSECURE";

static LOGIN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"://[^/\s]*@").unwrap());
const BASIC: &str = "user = \"YOUR_USER_NAME\"\n";

#[derive(Debug, Default)]
pub struct Mirrors {
    pub variables: BTreeMap<String, String>,
    /// By their path in a home folder.
    pub files: BTreeMap<&'static str, String>,
    /// The `<mirror>` elements of Maven's settings.
    pub maven: String,
    pub replaces_cargo_source: bool,
    pub hosts: Vec<Host>,
    /// Files of certificates that those tools trust.
    pub bundles: Vec<PathBuf>,
    /// The addresses whose logins were left out, each with what else its `[[registries]]` needs.
    logins: BTreeMap<String, String>,
}

impl Mirrors {
    pub fn of_user() -> &'static Mirrors {
        static ALL: LazyLock<Mirrors> = LazyLock::new(|| {
            let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
                Some((name.into_string().ok()?.to_uppercase(), value.into_string().ok()?))
            };
            let set = std::env::vars_os().filter_map(text).filter(|(_, value)| !value.is_empty());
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
        let read = |path: PathBuf| read(&path).unwrap_or_default();
        let named = |name: &str, usual: PathBuf| env.get(name).map_or(usual, PathBuf::from);
        let config = named("XDG_CONFIG_HOME", home.join(".config"));
        let on_macos = home.join("Library/Application Support");
        let mut mirrors = Mirrors::default();

        let folders = ["/etc/xdg/pip".into(), "/etc".into(), home.join(".pip")];
        let folders = folders.into_iter().chain([on_macos.join("pip"), config.join("pip")]);
        let on_windows = named("APPDATA", home.join("AppData/Roaming"));
        let pip = folders.map(|it| it.join("pip.conf")).chain([on_windows.join("pip/pip.ini")]);
        for file in pip.chain(env.get("PIP_CONFIG_FILE").map(PathBuf::from)) {
            mirrors.take_pip(&read(file));
        }
        for file in [
            on_macos.join("go/env"),
            on_windows.join("go/env"),
            named("GOENV", config.join("go/env")),
        ] {
            entries(&read(file)).iter().for_each(|(name, value)| mirrors.take(name, value));
        }
        mirrors.take_npm(&read(named("NPM_CONFIG_USERCONFIG", home.join(".npmrc"))));
        let cargo = |name: &str| read(named("CARGO_HOME", home.join(".cargo")).join(name));
        for name in ["config.toml", "config"] {
            mirrors.take_cargo(&cargo(name), &cargo(&name.replace("config", "credentials")));
        }
        mirrors.take_maven(&read(home.join(".m2/settings.xml")));
        env.iter().for_each(|(name, value)| mirrors.take(name, value));

        // uv reads none of pip's settings.
        if let Some(index) = mirrors.variables.get("PIP_INDEX_URL").cloned()
            && !mirrors.variables.contains_key("UV_DEFAULT_INDEX")
        {
            mirrors.variables.entry("UV_INDEX_URL".into()).or_insert(index);
        }
        mirrors
    }

    fn take(&mut self, name: &str, value: &str) {
        let is_known = VARIABLES.split(' ').any(|known| known == name)
            || name.starts_with("CARGO_REGISTRIES_") && name.ends_with("_INDEX");
        if is_known && let Some(value) = self.portable(value) {
            self.variables.insert(name.to_owned(), value);
        }
    }

    fn take_pip(&mut self, content: &str) {
        for (key, value) in entries(content) {
            let key = key.to_lowercase().replace('_', "-");
            if PIP_KEYS.contains(&key.as_str()) {
                self.take(&format!("PIP_{}", key.to_uppercase().replace('-', "_")), &value);
            }
            self.bundles.extend((key == "cert").then(|| value.into()));
        }
    }

    /// It stays a file, because a variable would beat the project's own `.npmrc`.
    fn take_npm(&mut self, content: &str) {
        for (key, value) in entries(content) {
            let value = value.trim_matches(['"', '\'']);
            let is_registry =
                key == "registry" || key.starts_with('@') && key.ends_with(":registry");
            if is_registry && let Some(url) = self.portable(value) {
                *self.files.entry(".npmrc").or_default() += &format!("{key}={url}\n");
            }
            match key.strip_prefix("//").and_then(|key| key.rsplit_once(':')) {
                Some((place, "_authToken")) => self.note_login(&format!("https://{place}"), ""),
                Some((place, "_auth" | "_password")) => {
                    self.note_login(&format!("https://{place}"), BASIC)
                }
                _ => {}
            }
            self.bundles.extend((key == "cafile").then(|| value.into()));
        }
    }

    fn take_cargo(&mut self, content: &str, credentials: &str) {
        let [config, credentials]: [Value; 2] =
            [content, credentials].map(|it| toml_edit::de::from_str(it).unwrap_or_default());
        self.bundles.extend(config["http"]["cainfo"].as_str().map(PathBuf::from));
        let mut kept = json!({});
        for (table, key) in [("source", "registry"), ("registries", "index")] {
            for (name, entry) in config[table].as_object().into_iter().flatten() {
                if let Some(url) = entry[key].as_str().and_then(|url| self.portable(url)) {
                    let logins =
                        [&entry["token"], &entry["credential-provider"], &credentials[table][name]];
                    if logins.iter().any(|it| !it.is_null()) {
                        self.note_login(&url, &format!("manager = \"cargo\"\nname = {name:?}\n"));
                    }
                    kept[table][name][key] = url.into();
                }
            }
        }
        // A replacement by a folder of this machine is left out.
        for (name, entry) in config["source"].as_object().into_iter().flatten() {
            if let Some(other) = entry["replace-with"].as_str()
                && ["source", "registries"].iter().any(|table| kept[table].get(other).is_some())
            {
                kept["source"][name]["replace-with"] = other.into();
                self.replaces_cargo_source = true;
            }
        }
        let written = toml_edit::ser::to_string_pretty(&kept).ok().filter(|it| !it.is_empty());
        self.files.extend(written.map(|content| (".cargo/config.toml", content)));
    }

    fn take_maven(&mut self, content: &str) {
        let Ok(settings) = roxmltree::Document::parse(content) else { return };
        let all = |tag: &'static str| settings.descendants().filter(move |it| it.has_tag_name(tag));
        for source in all("mirror").chain(all("repository")) {
            let has_login = all("server").any(|it| child(it, "id") == child(source, "id"));
            child(source, "url").filter(|_| has_login).inspect(|url| self.note_login(url, BASIC));
        }
        for mirror in all("mirror") {
            let field =
                |name| Some(child(mirror, name)?.replace('&', "&amp;").replace('<', "&lt;"));
            let url = field("url").and_then(|url| self.portable(&url));
            if let (Some(id), Some(of), Some(url)) = (field("id"), field("mirrorOf"), url) {
                self.maven += &format!(
                    "<mirror><id>{id}</id><mirrorOf>{of}</mirrorOf><url>{url}</url></mirror>"
                );
            }
        }
    }

    fn note_login(&mut self, url: &str, more: &str) {
        let url = LOGIN.replace(url.trim_start_matches("sparse+"), "://");
        if Host::of_url(&url).is_some() && secret::find(&url, &secret::of_host()).is_empty() {
            self.logins.insert(url.into_owned(), more.to_owned());
        }
    }

    /// `value` without logins, unless it is of no use elsewhere or still looks secret.
    fn portable(&mut self, value: &str) -> Option<String> {
        for url in value.split([' ', ',', '|']).filter(|it| LOGIN.is_match(it)) {
            // uv writes `name=URL`.
            let named = url.split_once('=').filter(|(name, _)| !name.contains(':'));
            self.note_login(named.map_or(url, |(_, url)| url), BASIC);
        }
        let value = LOGIN.replace_all(value, "://").into_owned();
        let is_local = value.starts_with('/') || value.contains("file:");
        if is_local || !secret::find(&value, &secret::of_host()).is_empty() {
            return None;
        }
        let urls = value.split([' ', ',', '|', '=']);
        self.hosts.extend(urls.filter_map(|url| Some(Host::of_url(url)?.0)));
        Some(value)
    }
}

fn child<'a>(parent: roxmltree::Node<'a, '_>, tag: &str) -> Option<&'a str> {
    Some(parent.children().find(|node| node.has_tag_name(tag))?.text()?.trim())
}

/// `key = value` lines. An indented line without a key continues the one above.
fn entries(content: &str) -> Vec<(String, String)> {
    let mut entries: Vec<(String, String)> = Vec::new();
    for line in content.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let pair = line.split_once('=').or_else(|| line.split_once(": "));
        match (pair.filter(|(key, _)| !key.contains("://")), entries.last_mut()) {
            (Some((key, value)), _) => entries.push((key.trim().into(), value.trim().into())),
            (None, Some((_, value))) if line.starts_with([' ', '\t']) => {
                *value = format!("{value} {}", line.trim()).trim().to_owned()
            }
            (None, _) => {}
        }
    }
    entries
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
        assert_eq!(mirrors.variables["PIP_INDEX_URL"], "https://pip.test/simple");
        assert_eq!(mirrors.variables["PIP_EXTRA_INDEX_URL"], "https://a.test/x https://b.test/x");
        assert_eq!(mirrors.variables["GOPROXY"], "https://go.test,direct");
        assert_eq!(mirrors.files[".npmrc"], "@acme:registry=https://npm.test/\n");
        assert!(mirrors.files[".cargo/config.toml"].contains("replace-with = \"acme\""));
        assert!(mirrors.replaces_cargo_source);
        assert_eq!(mirrors.bundles, [Path::new("/ca.pem")]);
        let hosts = Vec::from_iter(mirrors.hosts.iter().map(Host::to_string)).join(" ");
        assert!(hosts.ends_with("npm.test:443 cargo.test:443 mvn.test:443 uv.test:81"), "{hosts}");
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
