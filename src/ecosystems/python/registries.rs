//! How pip and uv find their indexes.

use std::path::PathBuf;

use crate::ecosystems::interface::{
    MirrorCollector, Registries, RegistryManager, SandboxNetwork, SandboxPlace, ToolSettings,
    UserSettings, ini_entries,
};
use crate::support::url;

pub static REGISTRIES: Registries = Registries {
    read_mirrors,
    manager: Some(RegistryManager {
        name: "pip",
        aliases: &["uv"],
        key: None,
        key_is_needed: None,
        token_prefix: "Bearer ",
        download_folders: &[("/simple", &["/packages", "/files"]), ("/+simple", &["/+f", "/+e"])],
    }),
    certificate_variables: &["REQUESTS_CA_BUNDLE", "PIP_CERT"],
    configure,
};

const PIP_KEYS: [&str; 3] = ["index-url", "extra-index-url", "trusted-host"];
const VARIABLES: [&str; 8] = [
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_TRUSTED_HOST",
    "PIP_DEFAULT_TIMEOUT",
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
];

fn read_mirrors(user: &UserSettings, mirrors: &mut dyn MirrorCollector) {
    // A later file overrules an earlier one, and a variable overrules them all.
    let mut files = vec![
        PathBuf::from("/etc/xdg/pip/pip.conf"),
        PathBuf::from("/etc/pip.conf"),
        user.home.join(".pip/pip.conf"),
        user.macos_folder().join("pip/pip.conf"),
        user.xdg_folder().join("pip/pip.conf"),
        user.windows_folder().join("pip/pip.ini"),
    ];
    files.extend(user.variables.get("PIP_CONFIG_FILE").map(PathBuf::from));
    for (key, value) in files.iter().flat_map(|file| ini_entries(&(user.read)(file))) {
        let key = key.to_lowercase().replace('_', "-");
        if PIP_KEYS.contains(&key.as_str()) {
            mirrors.set_variable(&format!("PIP_{}", key.to_uppercase().replace('-', "_")), &value);
        } else if key == "cert" {
            mirrors.note_certificates(value.into());
        }
    }
    mirrors.copy_variables(user, |name| VARIABLES.contains(&name));

    // uv reads none of pip's settings.
    let variables = &mut mirrors.settings().variables;
    if let Some(index) = variables.get("PIP_INDEX_URL").cloned()
        && !variables.contains_key("UV_DEFAULT_INDEX")
    {
        variables.entry("UV_INDEX_URL".into()).or_insert(index);
    }
}

fn configure(network: &SandboxNetwork, settings: &mut ToolSettings) {
    if network.place == SandboxPlace::Container {
        // Nobody there is root, so whatever is installed goes into the home folder.
        settings.set("PIP_BREAK_SYSTEM_PACKAGES", 1);
        settings.set("PIP_DISABLE_PIP_VERSION_CHECK", 1);
    }
    // Private indexes replace the public one. Beside it, pip would take a stranger's package of
    // the same name if its version were higher.
    let [first, others @ ..] = &network.registries[..] else { return };
    // Setup falls back on this for the public tools that it needs itself. Empty is pip's default.
    let usual = network.mirrors.variables.get("PIP_INDEX_URL");
    settings.set("ASDLC_USUAL_INDEX", usual.map_or("", String::as_str));
    for name in ["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"] {
        settings.set(name, first.url);
    }
    let mut prepend = |name: &str, values: Vec<&str>| {
        if !values.is_empty() {
            let own = network.mirrors.variables.get(name).cloned();
            let all: Vec<&str> = values.iter().copied().chain(own.as_deref()).collect();
            settings.set(name, all.join(" "));
        }
    };
    for name in ["PIP_EXTRA_INDEX_URL", "UV_INDEX"] {
        prepend(name, others.iter().map(|index| index.url).collect());
    }
    let without_tls = network.registries.iter().filter(|index| !url::is_https(index.url));
    prepend("PIP_TRUSTED_HOST", without_tls.map(|index| index.host_name).collect());
}
