//! How Cargo and rustup find their registries.

use serde_json::{Value, json};

use crate::ecosystems::interface::{
    MirrorCollector, Registries, RegistryManager, SandboxNetwork, SandboxPlace, TOKEN_PLACEHOLDER,
    ToolSettings, UserSettings, json_entries, toml_as_json,
};
use crate::support::paths::Portable;

pub static REGISTRIES: Registries = Registries {
    read_mirrors,
    manager: Some(RegistryManager {
        name: "cargo",
        aliases: &[],
        key: Some("name"),
        key_is_needed: Some("a registry for cargo needs the `name` that Cargo.toml gives it"),
        token_prefix: "",
        download_folders: &[("/index", &["/v1/crates", "/api/v1/crates"])],
    }),
    certificate_variables: &["CARGO_HTTP_CAINFO"],
    configure,
};

const CONFIG: &str = ".cargo/config.toml";

fn read_mirrors(user: &UserSettings, mirrors: &mut dyn MirrorCollector) {
    let home = user.path_in("CARGO_HOME", user.home.join(".cargo"));
    let read = |name: &str| toml_as_json(&(user.read)(&home.join(name)));
    read_config(&read("config.toml"), &read("credentials.toml"), mirrors);
    read_config(&read("config"), &read("credentials"), mirrors);
    mirrors.copy_variables(user, |name| {
        name == "RUSTUP_DIST_SERVER"
            || name.starts_with("CARGO_REGISTRIES_") && name.ends_with("_INDEX")
    });
}

fn read_config(config: &Value, credentials: &Value, mirrors: &mut dyn MirrorCollector) {
    if let Some(path) = config["http"]["cainfo"].as_str() {
        mirrors.note_certificates(path.into());
    }
    let mut kept = json!({});
    for (table, key) in [("source", "registry"), ("registries", "index")] {
        for (name, entry) in json_entries(&config[table]) {
            let Some(url) = entry[key].as_str().and_then(|url| mirrors.portable(url)) else {
                continue;
            };
            let logins =
                [&entry["token"], &entry["credential-provider"], &credentials[table][name]];
            if logins.iter().any(|it| !it.is_null()) {
                mirrors.note_login(&url, &format!("manager = \"cargo\"\nname = {name:?}\n"));
            }
            kept[table][name][key] = url.into();
        }
    }
    // A replacement by a folder of this machine is left out.
    for (name, entry) in json_entries(&config["source"]) {
        if let Some(other) = entry["replace-with"].as_str()
            && ["source", "registries"].iter().any(|table| kept[table].get(other).is_some())
        {
            kept["source"][name]["replace-with"] = other.into();
        }
    }
    if let Some(text) = toml_edit::ser::to_string_pretty(&kept).ok().filter(|it| !it.is_empty()) {
        mirrors.settings().files.insert(CONFIG, text);
    }
}

fn configure(network: &SandboxNetwork, settings: &mut ToolSettings) {
    // Rust's own images keep Cargo's home elsewhere, and no variable can name a mirror.
    let config = network.mirrors.files.get(CONFIG);
    if network.place != SandboxPlace::Host && config.is_some_and(|it| it.contains("replace-with")) {
        settings.set("CARGO_HOME", network.home.slash(".cargo"));
    }
    for registry in &network.registries {
        let name = registry.key_value.unwrap_or_default().to_uppercase().replace('-', "_");
        let index = format!("sparse+{}/", registry.url.trim_end_matches('/'));
        settings.set(&format!("CARGO_REGISTRIES_{name}_INDEX"), index);
        settings.set(&format!("CARGO_REGISTRIES_{name}_TOKEN"), TOKEN_PLACEHOLDER);
        settings.set(&format!("CARGO_REGISTRIES_{name}_CREDENTIAL_PROVIDER"), "cargo:token");
    }
}
