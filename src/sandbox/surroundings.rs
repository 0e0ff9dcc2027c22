//! The variables and files that lead a sandbox's tools to the gateway, mirrors and registries.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use camino::Utf8Path;

use super::layout::Layout;
use super::managers::Managers;
use super::mirrors::Mirrors;
use super::seed::HomeFile;
use crate::config::{Manager, Network, Registry};
use crate::gateway::Registries;
use crate::gateway::upstream::{self, Scheme};
use crate::support::paths::Portable;

const PEM: &str = ".asdlc/certificates.pem";
const KEY_STORE: &str = ".asdlc/certificates.jks";
const PEM_VARIABLES: &str = "SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO \
    PIP_CERT CARGO_HTTP_CAINFO NODE_EXTRA_CA_CERTS";
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
const NPMRC: &str = ".npmrc";
const MAVEN_SETTINGS: &str = ".m2/settings.xml";
/// First on PATH, since Maven reads `MAVEN_ARGS` only from 3.9 on.
const MVN_WITH_ARGUMENTS: &str = r#"#!/bin/sh
PATH=${PATH#*"${0%/*}":}
MAVEN_ARGS= exec mvn $MAVEN_ARGS "$@"
"#;

#[derive(Default)]
pub struct Surroundings {
    /// A later value replaces an earlier one.
    pub env: Vec<(String, String)>,
    pub files: Vec<HomeFile>,
}

#[derive(Default)]
struct Draft {
    env: Vec<(String, String)>,
    files: Vec<HomeFile>,
    /// The JVM reads neither HOME nor the variables for proxies and certificates.
    java: String,
    maven_proxies: String,
}

impl Surroundings {
    /// The user's mirrors and certificates, for a home folder at `home`.
    pub fn of_user(home: &str) -> Surroundings {
        let mut all = Draft::with_mirrors(Mirrors::of_user(), home.into());
        all.trust(home.into(), pem());
        Surroundings { env: all.env, files: all.files }
    }

    pub fn of_container(
        layout: &Layout,
        network: Network,
        gateway_port: u16,
        registries: &Registries,
    ) -> Surroundings {
        let home = layout.home();
        let mirrors = Mirrors::of_user();
        let mut all = Draft::with_mirrors(mirrors, &home);
        // Nobody here is root, so whatever is installed goes into the home folder.
        all.set("PIP_BREAK_SYSTEM_PACKAGES PIP_DISABLE_PIP_VERSION_CHECK", 1);
        all.set("NPM_CONFIG_PREFIX", home.slash(".local"));
        all.set("NPM_CONFIG_UPDATE_NOTIFIER", false);
        all.java = format!("-Duser.home={home}");
        all.trust_for_a_run(&home, registries.certificate());
        let has_company_proxy = upstream::company_proxy(Scheme::Https).is_some();
        if network == Network::Gateway || has_company_proxy || !registries.all.is_empty() {
            all.use_gateway(gateway_port, &LOOPBACK);
        }
        all.finish(&registries.all, &mirrors.maven)
    }

    /// Without a container the user's own settings apply, and only registries add to them.
    pub fn of_clone(layout: &Layout, gateway_port: u16, registries: &Registries) -> Surroundings {
        let home = layout.home();
        let mut all = Draft::default();
        if registries.all.is_empty() {
            return Surroundings::default();
        }
        all.java = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
        if let Some(certificate) = registries.certificate() {
            all.trust_for_a_run(&home, Some(certificate));
            all.set("NPM_CONFIG_CAFILE", home.slash(PEM));
        }
        // No relay stands on a loopback registry's port here.
        let mut direct = LOOPBACK.to_vec();
        direct.retain(|name| !registries.all.iter().any(|it| it.host.name == *name));
        all.use_gateway(gateway_port, &direct);

        let settings = home.slash(MAVEN_SETTINGS);
        let own = std::env::var("MAVEN_ARGS");
        all.set("MAVEN_ARGS", format!("{} --global-settings {settings}", own.unwrap_or_default()));
        for manager in registries.all.iter().flat_map(|it| &it.manager) {
            match manager {
                Manager::Npm { .. } => all.set("NPM_CONFIG_GLOBALCONFIG", home.slash(NPMRC)),
                Manager::Maven { .. } => all.files.push(HomeFile {
                    is_executable: true,
                    ..HomeFile::new(".local/bin/mvn", MVN_WITH_ARGUMENTS)
                }),
                Manager::Pip | Manager::Cargo { .. } => {}
            }
        }
        all.finish(&registries.all, "")
    }
}

impl Draft {
    fn with_mirrors(mirrors: &Mirrors, home: &Utf8Path) -> Draft {
        let files = mirrors.files.iter().map(|(path, text)| HomeFile::new(*path, text.as_str()));
        let env = mirrors.variables.clone().into_iter().collect();
        let mut all = Draft { env, files: files.collect(), ..Draft::default() };
        // Rust's own images keep cargo's home elsewhere, and no variable can name a mirror.
        if mirrors.replaces_cargo_source {
            all.set("CARGO_HOME", home.slash(".cargo"));
        }
        all
    }

    fn trust(&mut self, home: &Utf8Path, pem: &str) {
        if !pem.is_empty() {
            self.files.push(HomeFile::new(PEM, pem));
            self.set(PEM_VARIABLES, home.slash(PEM));
        }
    }

    /// This machine's authorities and the gateway's, for the JVM too.
    fn trust_for_a_run(&mut self, home: &Utf8Path, gateway: Option<Vec<u8>>) {
        self.trust(home, &(pem().to_owned() + &gateway.as_ref().map(block).unwrap_or_default()));
        let all = Vec::from_iter(upstream::certificates().iter().chain(&gateway));
        if !all.is_empty() {
            self.files.push(HomeFile::new(KEY_STORE, key_store(&all)));
            self.java += &format!(" -Djavax.net.ssl.trustStore={}", home.slash(KEY_STORE));
        }
    }

    /// Makes the gateway the proxy for all hosts but the `direct` ones.
    fn use_gateway(&mut self, port: u16, direct: &[&str]) {
        let for_java = direct.join("|").replace("127.0.0.1", "127.*").replace("::1", "[::1]");
        for scheme in ["http", "https"] {
            let name = format!("{}_PROXY", scheme.to_uppercase());
            self.set(
                &format!("{scheme}_proxy {name} YARN_{name}"),
                format!("http://127.0.0.1:{port}"),
            );
            self.java += &format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}");
            self.maven_proxies += &format!(
                "<proxy><id>{scheme}</id><protocol>{scheme}</protocol><host>127.0.0.1</host>\
                 <port>{port}</port><nonProxyHosts>{for_java}</nonProxyHosts></proxy>"
            );
        }
        self.set("no_proxy NO_PROXY", direct.join(","));
    }

    fn finish(mut self, registries: &[Registry], maven_mirrors: &str) -> Surroundings {
        let Managers { variables, npmrc, maven } =
            Managers::new(registries, &Mirrors::of_user().variables);
        self.env.extend(variables);
        match self.files.iter_mut().find(|file| file.path == NPMRC) {
            Some(own) => own.content.extend(npmrc.bytes()),
            None => self.files.extend((!npmrc.is_empty()).then(|| HomeFile::new(NPMRC, npmrc))),
        }
        self.set("JAVA_TOOL_OPTIONS", self.java.clone());
        let proxies = &self.maven_proxies;
        let maven = format!(
            "<settings><proxies>{proxies}</proxies><mirrors>{maven_mirrors}</mirrors>{maven}</settings>\n"
        );
        self.files.push(HomeFile::new(MAVEN_SETTINGS, maven));
        Surroundings { env: self.env, files: self.files }
    }

    fn set(&mut self, names: &str, value: impl ToString) {
        self.env.extend(names.split(' ').map(|name| (name.to_owned(), value.to_string())));
    }
}

pub fn pem() -> &'static str {
    static PEM: LazyLock<String> =
        LazyLock::new(|| upstream::certificates().iter().map(block).collect());
    &PEM
}

fn block(der: impl AsRef<[u8]>) -> String {
    let lines: String =
        der.as_ref().chunks(48).map(|it| BASE64_STANDARD.encode(it) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}

/// Java's JKS format. Its closing digest is left out: Java reads that only when given a password.
fn key_store(certificates: &[&Vec<u8>]) -> Vec<u8> {
    const TRUSTED_ENTRY: usize = 2;
    let number = |number: usize| (number as u32).to_be_bytes().to_vec();
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let mut store = vec![number(0xfeed_feed), number(2), number(certificates.len())];
    for (at, der) in certificates.iter().enumerate() {
        let alias = text(&at.to_string());
        let date = vec![0; 8];
        store.extend([number(TRUSTED_ENTRY), alias, date, text("X.509")]);
        store.extend([number(der.len()), der.to_vec()]);
    }
    store.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mirror_moves_cargo_away_from_the_images_own_home() {
        let mut mirrors = Mirrors::default();
        assert_eq!(Draft::with_mirrors(&mirrors, "/h".as_ref()).env, []);
        mirrors.replaces_cargo_source = true;
        let env = Draft::with_mirrors(&mirrors, "/h".as_ref()).env;
        assert_eq!(env, [("CARGO_HOME".into(), "/h/.cargo".into())]);
    }
}
