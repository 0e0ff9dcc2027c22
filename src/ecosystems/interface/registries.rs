//! How an ecosystem's package managers find mirrors, private registries, proxies and certificates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};

use super::Words;

/// Stands in a sandbox for a registry's token, since some tools demand one. The gateway drops it.
pub const TOKEN_PLACEHOLDER: &str = "asdlc-registry-placeholder";
/// The line of `[[registries]]` that a registry with a user name and a password needs.
pub const BASIC_LOGIN: &str = "user = \"YOUR_USER_NAME\"\n";

pub struct Registries {
    /// Finds the mirrors that the user's own tools are set to use.
    pub read_mirrors: fn(&UserSettings, &mut dyn MirrorCollector),
    /// What `manager` in `[[registries]]` can name. `None` if the project's files have to.
    pub manager: Option<RegistryManager>,
    /// The variables through which its tools take a file of certificates.
    pub certificate_variables: Words,
    /// Adds what else leads its tools to the gateway, the mirrors and the registries.
    pub configure: fn(&SandboxNetwork, &mut ToolSettings),
}

/// A package manager that asdlc can point at a private registry.
#[derive(Debug)]
pub struct RegistryManager {
    /// The value of `manager` that chooses it.
    pub name: &'static str,
    pub aliases: Words,
    /// The key of `[[registries]]` that belongs to this manager alone: `scope`, `name` or `id`.
    pub key: Option<&'static str>,
    /// Why that key cannot be left out. `None` if it can.
    pub key_is_needed: Option<&'static str>,
    /// What stands before the token in the `Authorization` header.
    pub token_prefix: &'static str,
    /// Where servers keep an index's files: the index's last segment, and the folders beside it.
    pub download_folders: &'static [(&'static str, Words)],
}

/// The user's variables and files on this machine.
pub struct UserSettings<'a> {
    /// The variables that are set and not empty, with their names in capitals.
    pub variables: &'a BTreeMap<String, String>,
    pub home: &'a Path,
    /// Gives a file's text, which is empty if the file is missing.
    pub read: &'a dyn Fn(&Path) -> String,
}

impl UserSettings<'_> {
    /// The path in the variable `name`, or else the `usual` one.
    pub fn path_in(&self, name: &str, usual: PathBuf) -> PathBuf {
        self.variables.get(name).map_or(usual, PathBuf::from)
    }

    /// The folder for programs' settings on Linux.
    pub fn xdg_folder(&self) -> PathBuf {
        self.path_in("XDG_CONFIG_HOME", self.home.join(".config"))
    }

    pub fn macos_folder(&self) -> PathBuf {
        self.home.join("Library/Application Support")
    }

    pub fn windows_folder(&self) -> PathBuf {
        self.path_in("APPDATA", self.home.join("AppData/Roaming"))
    }
}

/// What a sandbox gets of the user's mirrors. It holds no login.
#[derive(Debug, Default)]
pub struct MirrorSettings {
    pub variables: BTreeMap<String, String>,
    /// Whole files, by their path in a home folder.
    pub files: BTreeMap<&'static str, String>,
    /// Parts of the files that [`Registries::configure`] writes, by the same paths.
    pub fragments: BTreeMap<&'static str, String>,
}

/// Gathers the user's mirrors, and keeps their logins out.
pub trait MirrorCollector {
    /// `value` without its logins, unless it is of no use on another machine or still looks
    /// secret. Only what has passed through here may go into the settings.
    fn portable(&mut self, value: &str) -> Option<String>;

    /// Notes that `url` has a login. `lines` are what else its `[[registries]]` entry needs.
    fn note_login(&mut self, url: &str, lines: &str);

    /// Notes a file of certificates that the user's tools trust.
    fn note_certificates(&mut self, path: PathBuf);

    fn settings(&mut self) -> &mut MirrorSettings;
}

impl dyn MirrorCollector + '_ {
    pub fn set_variable(&mut self, name: &str, value: &str) {
        if let Some(value) = self.portable(value) {
            self.settings().variables.insert(name.to_owned(), value);
        }
    }

    /// Takes over the user's variables whose names are wanted.
    pub fn copy_variables(&mut self, user: &UserSettings, is_wanted: impl Fn(&str) -> bool) {
        for (name, value) in user.variables.iter().filter(|(name, _)| is_wanted(name)) {
            self.set_variable(name, value);
        }
    }
}

/// How the tools in one sandbox reach the network.
pub struct SandboxNetwork<'a> {
    pub place: SandboxPlace,
    pub home: &'a Utf8Path,
    pub mirrors: &'a MirrorSettings,
    /// The certificates to trust, as DER. Empty if the tools' own will do.
    pub certificates: &'a [Vec<u8>],
    /// The PEM file that holds them.
    pub certificate_file: Option<&'a Utf8Path>,
    pub proxy: Option<Proxy<'a>>,
    /// The `[[registries]]` that name this ecosystem's manager.
    pub registries: Vec<PrivateRegistry<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SandboxPlace {
    /// The build of an image, which gets the mirrors and the certificates, and no gateway.
    ImageBuild,
    Container,
    /// A clone on the user's machine, where the user's own settings apply too.
    Host,
}

/// The gateway, as a proxy on a loopback port.
#[derive(Clone, Copy)]
pub struct Proxy<'a> {
    pub port: u16,
    /// The hosts that are reached without it.
    pub direct: &'a [&'a str],
}

impl Proxy<'_> {
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}

pub struct PrivateRegistry<'a> {
    pub url: &'a str,
    pub host_name: &'a str,
    /// The value of the manager's own [`RegistryManager::key`].
    pub key_value: Option<&'a str>,
}

/// The variables and files that a sandbox's tools get.
#[derive(Default)]
pub struct ToolSettings {
    pub variables: BTreeMap<String, String>,
    /// Files, by their path in the home folder.
    pub files: BTreeMap<Utf8PathBuf, Vec<u8>>,
    /// The same, for files that can be run.
    pub programs: BTreeMap<Utf8PathBuf, Vec<u8>>,
}

impl ToolSettings {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.insert(name.to_owned(), value.to_string());
    }

    /// Adds to the end of a file, and makes it if it is missing.
    pub fn append(&mut self, path: &str, content: impl AsRef<[u8]>) {
        self.files.entry(path.into()).or_default().extend(content.as_ref());
    }
}

/// The `key = value` lines of an INI file. An indented line without a key continues the one above.
pub fn ini_entries(content: &str) -> Vec<(String, String)> {
    let mut entries: Vec<(String, String)> = Vec::new();
    for line in content.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let pair = line.split_once('=').or_else(|| line.split_once(": "));
        if let Some((key, value)) = pair.filter(|(key, _)| !key.contains("://")) {
            entries.push((key.trim().into(), value.trim().into()));
        } else if let Some((_, value)) = entries.last_mut()
            && line.starts_with([' ', '\t'])
        {
            *value = format!("{value} {}", line.trim()).trim().to_owned();
        }
    }
    entries
}
