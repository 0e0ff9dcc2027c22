//! What points pip, uv, npm, cargo and Maven at the `[[registries]]` that name them.

use std::collections::BTreeMap;

use crate::config::{Manager, Registry};

/// The gateway drops it. Tools and `.npmrc` files that demand a token still find one.
const PLACEHOLDER: &str = "asdlc-registry-placeholder";

#[derive(Debug, Default)]
pub struct Managers {
    pub variables: BTreeMap<String, String>,
    pub npmrc: String,
    /// The `<profiles>` and `<activeProfiles>` of Maven's settings.
    pub maven: String,
}

impl Managers {
    /// `own` are the variables that lead to the user's mirrors.
    pub fn new(registries: &[Registry], own: &BTreeMap<String, String>) -> Managers {
        let mut all = Managers::default();
        let mut indexes = Vec::new();
        let mut repositories = String::new();
        for registry @ Registry { url, token_env, manager, .. } in registries {
            all.set(token_env, PLACEHOLDER);
            match manager {
                None => {}
                Some(Manager::Pip) => indexes.push(registry),
                Some(Manager::Npm { scope: Some(scope) }) => {
                    all.npmrc += &format!("@{scope}:registry={url}\n")
                }
                Some(Manager::Npm { scope: None }) => {
                    all.npmrc += &format!("registry={url}\n");
                    let rivals = ["NPM_CONFIG_REGISTRY", "YARN_REGISTRY"].into_iter();
                    rivals.filter(|it| own.contains_key(*it)).for_each(|it| all.set(it, url));
                }
                Some(Manager::Cargo { name }) => {
                    let name =
                        format!("CARGO_REGISTRIES_{}", name.to_uppercase().replace('-', "_"));
                    let index = format!("sparse+{}/", url.trim_end_matches('/'));
                    all.set(&format!("{name}_INDEX"), &index);
                    all.set(&format!("{name}_TOKEN"), PLACEHOLDER);
                    all.set(&format!("{name}_CREDENTIAL_PROVIDER"), "cargo:token");
                }
                Some(Manager::Maven { id }) => {
                    repositories +=
                        &format!("<repository><id>{id}</id><url>{url}</url></repository>")
                }
            }
        }
        all.set_indexes(&indexes, own);
        if !repositories.is_empty() {
            let for_plugins = repositories.replace("repository>", "pluginRepository>");
            all.maven = format!(
                "<profiles><profile><id>asdlc</id><repositories>{repositories}</repositories>\
                 <pluginRepositories>{for_plugins}</pluginRepositories></profile></profiles>\
                 <activeProfiles><activeProfile>asdlc</activeProfile></activeProfiles>"
            );
        }
        all
    }

    /// They replace the public index. Beside it, pip would take a stranger's package of the same
    /// name if its version were higher.
    fn set_indexes(&mut self, indexes: &[&Registry], own: &BTreeMap<String, String>) {
        let [first, others @ ..] = indexes else { return };
        for name in ["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"] {
            self.set(name, &first.url);
        }
        let others = Vec::from_iter(others.iter().map(|it| it.url.clone()));
        let without_tls = indexes.iter().filter(|it| !it.is_https());
        let without_tls = without_tls.map(|it| it.host.name.clone()).collect();
        for (name, added) in [
            ("PIP_EXTRA_INDEX_URL", &others),
            ("UV_INDEX", &others),
            ("PIP_TRUSTED_HOST", &without_tls),
        ] {
            if !added.is_empty() {
                self.set(
                    name,
                    &Vec::from_iter(added.iter().chain(own.get(name)).cloned()).join(" "),
                );
            }
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.to_owned(), value.to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let own = ["PIP_INDEX_URL", "PIP_TRUSTED_HOST", "NPM_CONFIG_REGISTRY"];
        let own = own.map(|name| (name.to_owned(), "own.test".to_owned())).into();
        let all = Managers::new(&registries.map(|(url, more)| Registry::for_test(url, more)), &own);
        let variables = all.variables.iter().map(|(name, value)| format!("{name}={value}\n"));
        insta::assert_snapshot!(variables.collect::<String>() + &all.npmrc, @r"
        ACME=asdlc-registry-placeholder
        CARGO_REGISTRIES_ACME_DEV_CREDENTIAL_PROVIDER=cargo:token
        CARGO_REGISTRIES_ACME_DEV_INDEX=sparse+https://a.test/index/
        CARGO_REGISTRIES_ACME_DEV_TOKEN=asdlc-registry-placeholder
        NPM_CONFIG_REGISTRY=https://a.test/all/
        PIP_EXTRA_INDEX_URL=http://b.test/simple
        PIP_INDEX_URL=https://a.test/simple
        PIP_TRUSTED_HOST=b.test own.test
        UV_DEFAULT_INDEX=https://a.test/simple
        UV_INDEX=http://b.test/simple
        UV_INDEX_URL=https://a.test/simple
        @acme:registry=https://a.test/npm/
        registry=https://a.test/all/
        ");
        assert!(all.maven.contains("<pluginRepository><id>central</id><url>https://a.test/maven<"));
    }
}
