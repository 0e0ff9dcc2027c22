//! How npm, pnpm and Yarn find their registries.

use serde_json::{Map, Value, json};

use crate::ecosystems::interface::{
    BASIC_LOGIN, MirrorCollector, Registries, RegistryManager, SandboxNetwork, SandboxPlace,
    ToolSettings, UserSettings, ini_entries,
};
use crate::support::paths::Portable;

pub static REGISTRIES: Registries = Registries {
    read_mirrors,
    manager: Some(RegistryManager {
        name: "npm",
        aliases: &[],
        key: Some("scope"),
        key_is_needed: None,
        token_prefix: "Bearer ",
        download_folders: &[],
    }),
    certificate_variables: &["NODE_EXTRA_CA_CERTS"],
    configure,
};

const NPMRC: &str = ".npmrc";
const VARIABLES: [&str; 4] =
    ["NPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"];

/// The variables of Corepack, and of Yarn 2 and later. Neither reads `.npmrc`.
const WITHOUT_NPMRC: [&str; 2] = ["COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER"];

/// The user's `.npmrc` stays a file, because a variable would beat the project's own.
fn read_mirrors(user: &UserSettings, mirrors: &mut dyn MirrorCollector) {
    let file = user.path_in("NPM_CONFIG_USERCONFIG", user.home.join(NPMRC));
    for (key, value) in ini_entries(&(user.read)(&file)) {
        let value = value.trim_matches(['"', '\'']);
        let is_registry = key == "registry" || key.starts_with('@') && key.ends_with(":registry");
        if is_registry && let Some(url) = mirrors.portable(value) {
            *mirrors.settings().files.entry(NPMRC).or_default() += &format!("{key}={url}\n");
            if key == "registry" {
                WITHOUT_NPMRC
                    .iter()
                    .for_each(|name| mirrors.set_variable(name, url.trim_end_matches('/')));
            }
        }
        match key.strip_prefix("//").and_then(|key| key.rsplit_once(':')) {
            Some((place, "_authToken")) => mirrors.note_login(&format!("https://{place}"), ""),
            Some((place, "_auth" | "_password")) => {
                mirrors.note_login(&format!("https://{place}"), BASIC_LOGIN);
            }
            _ => {}
        }
        if key == "cafile" {
            mirrors.note_certificates(value.into());
        }
    }
    mirrors.copy_variables(user, |name| VARIABLES.contains(&name));
}

fn configure(network: &SandboxNetwork, settings: &mut ToolSettings) {
    match network.place {
        SandboxPlace::ImageBuild => {}
        SandboxPlace::Container => {
            // Nobody there is root, so whatever is installed goes into the home folder.
            settings.set("NPM_CONFIG_PREFIX", network.home.slash(".local"));
            settings.set("NPM_CONFIG_UPDATE_NOTIFIER", false);
        }
        SandboxPlace::Host => {
            if let Some(file) = network.certificate_file {
                settings.set("NPM_CONFIG_CAFILE", file);
            }
            if !network.registries.is_empty() {
                settings.set("NPM_CONFIG_GLOBALCONFIG", network.home.slash(NPMRC));
            }
        }
    }
    if let Some(proxy) = network.proxy {
        settings.set("YARN_HTTP_PROXY", proxy.url());
        settings.set("YARN_HTTPS_PROXY", proxy.url());
    }
    let scoped = network.registries.iter().filter_map(|it| Some((it.key_value?, it.url)));
    let scopes = scoped.map(|(scope, url)| (scope.to_owned(), json!({ "npmRegistryServer": url })));
    let scopes: Map<String, Value> = scopes.collect();
    if !scopes.is_empty() {
        // JSON is YAML too.
        settings.append(".yarnrc.yml", json!({ "npmScopes": scopes }).to_string());
    }
    for registry in &network.registries {
        let url = registry.url;
        if let Some(scope) = registry.key_value {
            settings.append(NPMRC, format!("@{scope}:registry={url}\n"));
            continue;
        }
        settings.append(NPMRC, format!("registry={url}\n"));
        WITHOUT_NPMRC.iter().for_each(|name| settings.set(name, url.trim_end_matches('/')));
        // The variables that lead to the user's mirror would beat that file.
        for name in ["NPM_CONFIG_REGISTRY", "YARN_REGISTRY"] {
            if network.mirrors.variables.contains_key(name) {
                settings.set(name, url);
            }
        }
    }
}
