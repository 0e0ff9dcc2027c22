//! How the JVM and Maven find repositories, proxies and certificates. The JVM reads neither HOME
//! nor the variables that other tools take for those.

use roxmltree::{Document, Node};

use crate::ecosystems::interface::{
    BASIC_LOGIN, MirrorCollector, PrivateRegistry, Registries, RegistryManager, SandboxNetwork,
    SandboxPlace, ToolSettings, UserSettings,
};
use crate::support::paths::Portable;

pub static REGISTRIES: Registries = Registries {
    read_mirrors,
    manager: Some(RegistryManager {
        name: "maven",
        aliases: &[],
        key: Some("id"),
        key_is_needed: None,
        token_prefix: "Bearer ",
        download_folders: &[],
    }),
    certificate_variables: &[],
    configure,
};

const MAVEN_SETTINGS: &str = ".m2/settings.xml";
const KEY_STORE: &str = ".asdlc/certificates.jks";
/// A script that stands first on PATH, since Maven reads `MAVEN_ARGS` only from 3.9 on.
const MVN_WITH_ARGUMENTS: &str = r#"#!/bin/sh
PATH=${PATH#*"${0%/*}":}
MAVEN_ARGS= exec mvn $MAVEN_ARGS "$@"
"#;

fn read_mirrors(user: &UserSettings, mirrors: &mut dyn MirrorCollector) {
    let text = (user.read)(&user.home.join(MAVEN_SETTINGS));
    let Ok(settings) = Document::parse(&text) else { return };
    let all = |tag: &'static str| settings.descendants().filter(move |it| it.has_tag_name(tag));
    for source in all("mirror").chain(all("repository")) {
        let has_login = all("server").any(|it| child_text(it, "id") == child_text(source, "id"));
        if has_login && let Some(url) = child_text(source, "url") {
            mirrors.note_login(url, BASIC_LOGIN);
        }
    }
    for mirror in all("mirror") {
        let field =
            |name| Some(child_text(mirror, name)?.replace('&', "&amp;").replace('<', "&lt;"));
        let Some(url) = field("url").and_then(|url| mirrors.portable(&url)) else { continue };
        let Some((id, of)) = field("id").zip(field("mirrorOf")) else { continue };
        *mirrors.settings().fragments.entry(MAVEN_SETTINGS).or_default() +=
            &format!("<mirror><id>{id}</id><mirrorOf>{of}</mirrorOf><url>{url}</url></mirror>");
    }
}

fn child_text<'a>(parent: Node<'a, '_>, tag: &str) -> Option<&'a str> {
    Some(parent.children().find(|node| node.has_tag_name(tag))?.text()?.trim())
}

fn configure(network: &SandboxNetwork, settings: &mut ToolSettings) {
    let home = network.home;
    let mut mirrors = "";
    let mut options;
    match network.place {
        SandboxPlace::ImageBuild => return,
        SandboxPlace::Container => {
            options = format!("-Duser.home={home}");
            mirrors = network.mirrors.fragments.get(MAVEN_SETTINGS).map_or("", String::as_str);
        }
        SandboxPlace::Host => {
            options = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
            let own = std::env::var("MAVEN_ARGS").unwrap_or_default();
            let file = home.slash(MAVEN_SETTINGS);
            settings.set("MAVEN_ARGS", format!("{own} --global-settings {file}"));
            if !network.registries.is_empty() {
                settings.programs.insert(".local/bin/mvn".into(), MVN_WITH_ARGUMENTS.into());
            }
        }
    }
    if !network.certificates.is_empty() {
        settings.append(KEY_STORE, key_store(network.certificates));
        options += &format!(" -Djavax.net.ssl.trustStore={}", home.slash(KEY_STORE));
    }
    let mut proxies = String::new();
    if let Some(proxy) = network.proxy {
        let port = proxy.port;
        let direct = proxy.direct.join("|").replace("127.0.0.1", "127.*").replace("::1", "[::1]");
        for scheme in ["http", "https"] {
            options += &format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}");
            proxies += &format!(
                "<proxy><id>{scheme}</id><protocol>{scheme}</protocol><host>127.0.0.1</host>\
                 <port>{port}</port><nonProxyHosts>{direct}</nonProxyHosts></proxy>"
            );
        }
    }
    settings.set("JAVA_TOOL_OPTIONS", options);
    let profile = profile_with(&network.registries);
    let maven = format!(
        "<settings><proxies>{proxies}</proxies><mirrors>{mirrors}</mirrors>{profile}</settings>\n"
    );
    settings.append(MAVEN_SETTINGS, maven);
}

/// The part of Maven's settings that adds these repositories, for plug-ins too.
fn profile_with(registries: &[PrivateRegistry]) -> String {
    if registries.is_empty() {
        return String::new();
    }
    let mut repositories = String::new();
    for PrivateRegistry { url, key_value, .. } in registries {
        let id = key_value.unwrap_or("central");
        repositories += &format!("<repository><id>{id}</id><url>{url}</url></repository>");
    }
    let for_plugins = repositories.replace("repository>", "pluginRepository>");
    format!(
        "<profiles><profile><id>asdlc</id><repositories>{repositories}</repositories>\
         <pluginRepositories>{for_plugins}</pluginRepositories></profile></profiles>\
         <activeProfiles><activeProfile>asdlc</activeProfile></activeProfiles>"
    )
}

/// Java's JKS format. Its closing digest is left out: Java reads that only when given a password.
fn key_store(certificates: &[Vec<u8>]) -> Vec<u8> {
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
