//! The variables and files that lead a sandbox's tools to the gateway, mirrors and registries.
//! Here is what all tools read. Each ecosystem adds what only its own do.

use std::sync::LazyLock;

use asdlc_guest::Layout;
use camino::Utf8Path;

use super::home_file::HomeFile;
use crate::config::{Network, Registry};
use crate::ecosystems::{
    self, MirrorSettings, PrivateRegistry, Proxy, RegistryManager, SandboxNetwork, SandboxPlace,
    TOKEN_PLACEHOLDER, ToolSettings,
};
use crate::gateway::Mirrors;
use crate::gateway::upstream::{self, Scheme};
use crate::gateway::{Registries, certificate_pem};
use crate::support::paths::Portable;

const CERTIFICATE_FILE: &str = ".asdlc/certificates.pem";
const CERTIFICATE_VARIABLES: [&str; 3] = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"];
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(Default)]
pub struct NetworkEnvironment {
    pub env: Vec<(String, String)>,
    pub files: Vec<HomeFile>,
}

/// What the surroundings of one sandbox follow from.
struct Inputs<'a> {
    place: SandboxPlace,
    home: &'a Utf8Path,
    mirrors: &'a MirrorSettings,
    /// The certificates to trust, as DER. Empty if the tools' own will do.
    certificates: Vec<Vec<u8>>,
    proxy: Option<Proxy<'a>>,
    registries: &'a [Registry],
}

impl NetworkEnvironment {
    /// The user's mirrors and certificates, for a home folder at `home`.
    pub fn of_user(home: &str) -> NetworkEnvironment {
        NetworkEnvironment::of(&Inputs {
            place: SandboxPlace::ImageBuild,
            home: home.into(),
            mirrors: &Mirrors::of_user().settings,
            certificates: certificates_with(None),
            proxy: None,
            registries: &[],
        })
    }

    pub fn of_container(
        layout: &Layout,
        network: Network,
        gateway_port: u16,
        registries: &Registries,
    ) -> NetworkEnvironment {
        let needs_gateway = network == Network::Gateway
            || upstream::company_proxy(Scheme::Https).is_some()
            || !registries.all.is_empty();
        NetworkEnvironment::of(&Inputs {
            place: SandboxPlace::Container,
            home: &layout.home(),
            mirrors: &Mirrors::of_user().settings,
            certificates: certificates_with(registries.certificate()),
            proxy: needs_gateway.then_some(Proxy { port: gateway_port, direct: &LOOPBACK }),
            registries: &registries.all,
        })
    }

    /// Without a container the user's own settings apply, and only registries add to them.
    pub fn of_clone(
        layout: &Layout,
        gateway_port: u16,
        registries: &Registries,
    ) -> NetworkEnvironment {
        if registries.all.is_empty() {
            return NetworkEnvironment::default();
        }
        // No relay stands on a loopback registry's port here.
        let mut direct = LOOPBACK.to_vec();
        direct.retain(|name| !registries.all.iter().any(|it| it.host.name == *name));
        let gateway = registries.certificate();
        NetworkEnvironment::of(&Inputs {
            place: SandboxPlace::Host,
            home: &layout.home(),
            mirrors: &Mirrors::of_user().settings,
            certificates: if gateway.is_some() { certificates_with(gateway) } else { Vec::new() },
            proxy: Some(Proxy { port: gateway_port, direct: &direct }),
            registries: &registries.all,
        })
    }

    fn of(inputs: &Inputs) -> NetworkEnvironment {
        let ToolSettings { variables, files, programs } = inputs.tool_settings();
        let files = files.into_iter().map(|(path, content)| HomeFile::new(path, content));
        let programs = programs.into_iter().map(|(path, content)| HomeFile {
            is_executable: true,
            ..HomeFile::new(path, content)
        });
        NetworkEnvironment {
            env: variables.into_iter().collect(),
            files: files.chain(programs).collect(),
        }
    }
}

impl Inputs<'_> {
    fn tool_settings(&self) -> ToolSettings {
        let mut settings = ToolSettings::default();
        if self.place != SandboxPlace::Host {
            settings.variables = self.mirrors.variables.clone();
            self.mirrors.files.iter().for_each(|(path, text)| settings.append(path, text));
        }
        let certificate_file =
            (!self.certificates.is_empty()).then(|| self.home.slash(CERTIFICATE_FILE));
        if let Some(file) = &certificate_file {
            settings.append(CERTIFICATE_FILE, as_pem(&self.certificates));
            let of_tools =
                ecosystems::ALL.iter().flat_map(|it| it.registries().certificate_variables);
            CERTIFICATE_VARIABLES.iter().chain(of_tools).for_each(|name| settings.set(name, file));
        }
        if let Some(proxy) = self.proxy {
            for name in ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"] {
                settings.set(name, proxy.url());
            }
            for name in ["no_proxy", "NO_PROXY"] {
                settings.set(name, proxy.direct.join(","));
            }
        }
        for registry in self.registries {
            settings.set(&registry.token_env, TOKEN_PLACEHOLDER);
        }
        for ecosystem in ecosystems::ALL {
            let own = ecosystem.registries();
            let network = SandboxNetwork {
                place: self.place,
                home: self.home,
                mirrors: self.mirrors,
                certificates: &self.certificates,
                certificate_file: certificate_file.as_deref(),
                proxy: self.proxy,
                registries: own.manager.iter().flat_map(|it| self.registries_for(it)).collect(),
            };
            (own.configure)(&network, &mut settings);
        }
        settings
    }

    fn registries_for(&self, manager: &RegistryManager) -> Vec<PrivateRegistry<'_>> {
        let own = self.registries.iter().filter_map(|registry| {
            let named = registry.manager.as_ref().filter(|it| it.kind.name == manager.name)?;
            let key_value = named.key_value.as_deref();
            Some(PrivateRegistry { url: &registry.url, host_name: &registry.host.name, key_value })
        });
        own.collect()
    }
}

/// This machine's authorities, and the gateway's if it has one.
fn certificates_with(gateway: Option<Vec<u8>>) -> Vec<Vec<u8>> {
    upstream::certificates().iter().cloned().chain(gateway).collect()
}

/// This machine's authorities, as PEM.
pub fn pem() -> &'static str {
    static PEM: LazyLock<String> = LazyLock::new(|| as_pem(upstream::certificates()));
    &PEM
}

fn as_pem(certificates: &[Vec<u8>]) -> String {
    certificates.iter().map(certificate_pem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The settings of a sandbox with no proxy and no certificates.
    fn settings_of(
        place: SandboxPlace,
        mirrors: &MirrorSettings,
        registries: &[Registry],
    ) -> ToolSettings {
        let home = "/h".as_ref();
        Inputs { place, home, mirrors, certificates: Vec::new(), proxy: None, registries }
            .tool_settings()
    }

    #[test]
    fn only_a_mirror_moves_cargo_away_from_the_images_own_home() {
        let mut mirrors = MirrorSettings::default();
        assert_eq!(settings_of(SandboxPlace::ImageBuild, &mirrors, &[]).variables, [].into());
        mirrors
            .files
            .insert(".cargo/config.toml", "[source.usual]\nreplace-with = \"acme\"".into());
        let variables = settings_of(SandboxPlace::ImageBuild, &mirrors, &[]).variables;
        assert_eq!(variables, [("CARGO_HOME".into(), "/h/.cargo".into())].into());
    }

    #[test]
    fn each_manager_gets_its_registry_in_place_of_the_public_one() {
        let registries = [
            ("https://a.test/simple", "manager = 'pip'"),
            ("http://b.test/simple", "manager = 'uv'"),
            ("https://a.test/npm/", "manager = 'npm'\nscope = '@acme'"),
            ("https://a.test/all/", "manager = 'npm'"),
            ("sparse+https://a.test/index", "manager = 'cargo'\nname = 'acme-dev'"),
            ("https://a.test/maven", "manager = 'maven'"),
            ("https://unnamed.test/", ""),
        ];
        let registries = registries.map(|(url, more)| Registry::for_test(url, more));
        let own = ["PIP_INDEX_URL", "PIP_TRUSTED_HOST", "NPM_CONFIG_REGISTRY"];
        let variables = own.map(|name| (name.to_owned(), "own.test".to_owned())).into();
        let mirrors = MirrorSettings { variables, ..MirrorSettings::default() };
        let file = |all: &ToolSettings, path: &str| {
            String::from_utf8(all.files[Utf8Path::new(path)].clone()).unwrap()
        };

        let all = settings_of(SandboxPlace::ImageBuild, &mirrors, &registries);
        let variables = all.variables.iter().map(|(name, value)| format!("{name}={value}\n"));
        insta::assert_snapshot!(variables.collect::<String>() + &file(&all, ".npmrc"), @r"
        ACME=asdlc-registry-placeholder
        ASDLC_USUAL_INDEX=own.test
        CARGO_REGISTRIES_ACME_DEV_CREDENTIAL_PROVIDER=cargo:token
        CARGO_REGISTRIES_ACME_DEV_INDEX=sparse+https://a.test/index/
        CARGO_REGISTRIES_ACME_DEV_TOKEN=asdlc-registry-placeholder
        COREPACK_NPM_REGISTRY=https://a.test/all
        NPM_CONFIG_REGISTRY=https://a.test/all/
        PIP_EXTRA_INDEX_URL=http://b.test/simple
        PIP_INDEX_URL=https://a.test/simple
        PIP_TRUSTED_HOST=b.test own.test
        UV_DEFAULT_INDEX=https://a.test/simple
        UV_INDEX=http://b.test/simple
        UV_INDEX_URL=https://a.test/simple
        YARN_NPM_REGISTRY_SERVER=https://a.test/all
        @acme:registry=https://a.test/npm/
        registry=https://a.test/all/
        ");
        let maven =
            file(&settings_of(SandboxPlace::Container, &mirrors, &registries), ".m2/settings.xml");
        assert!(maven.contains("<pluginRepository><id>central</id><url>https://a.test/maven<"));
    }
}
