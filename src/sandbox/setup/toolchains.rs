//! The toolchains that an image needs: those that the projects ask for, and those of the policy.

use crate::config::CondaPackage;
use crate::ecosystems::{self, SystemProgram, Toolchain, WantedVersion};
use crate::sandbox::Tool;

/// The name of the layer that holds the policy's packages for other languages.
const OTHERS: &str = "others";

#[derive(Clone, Default)]
pub struct Toolchains {
    /// The programs that come from the distribution.
    pub system: Vec<Tool>,
    pub layers: Vec<ToolchainLayer>,
    /// The distribution's packages that CI installs. The image gets those that can be had.
    pub packages_of_ci: Vec<String>,
    /// The toolchains that the projects use, wherever they come from.
    pub used: Vec<&'static Toolchain>,
}

/// Packages of conda-forge that go into one folder, and one layer of the image.
#[derive(Clone)]
pub struct ToolchainLayer {
    pub name: &'static str,
    /// Each package's name, with `=` and a version if it has one.
    pub packages: Vec<String>,
    /// `None` for the policy's packages that belong to no ecosystem.
    pub toolchain: Option<&'static Toolchain>,
    /// Whether the policy names it, so that any image gets it.
    pub is_from_policy: bool,
}

impl Toolchains {
    /// Adds a project's toolchain. An image has one version of each, and the first project's wins.
    pub fn add(&mut self, toolchain: &'static Toolchain, version: WantedVersion) {
        let is_known = self.used.iter().any(|known| known.name == toolchain.name);
        self.used.push(toolchain);
        match version {
            _ if is_known => {}
            WantedVersion::Distribution => self.add_system(toolchain.distribution),
            WantedVersion::InstalledBySetup(installer) => self.add_system(&[installer]),
            WantedVersion::Newest => self.layers.push(ToolchainLayer::of(toolchain, None)),
            WantedVersion::Series(version) => {
                self.layers.push(ToolchainLayer::of(toolchain, Some(&version.to_string())));
            }
        }
    }

    pub fn add_system(&mut self, programs: &[SystemProgram]) {
        for tool in programs.iter().map(|it| Tool::apt(it.program, it.packages)) {
            if !self.system.contains(&tool) {
                self.system.push(tool);
            }
        }
    }

    /// Takes in CI's packages, less those that are for the distribution's own form of a toolchain.
    pub fn add_packages_of_ci(&mut self, mut packages: Vec<String>) {
        let is_for_toolchain = |name: &String| {
            self.layers.iter().any(|layer| {
                name.trim_start_matches("lib").starts_with(&format!("{}3", layer.name))
                    || name == layer.name
            })
        };
        packages.retain(|name| !is_for_toolchain(name));
        self.packages_of_ci = packages;
    }

    /// Lets `sandbox.toolchains` have its say. An empty list leaves all to the distribution.
    pub fn overrule(&mut self, policy: &[CondaPackage]) {
        if policy.is_empty() {
            for toolchain in std::mem::take(&mut self.layers).iter().filter_map(|it| it.toolchain) {
                self.add_system(toolchain.distribution);
            }
        }
        let mut others = Vec::new();
        for CondaPackage { name, version } in policy {
            let all =
                self.used.iter().copied().chain(ecosystems::build_tools().map(|it| it.toolchain));
            match all.into_iter().find(|toolchain| toolchain.name == name) {
                Some(toolchain) => {
                    self.layers.retain(|layer| layer.name != name);
                    let layer = ToolchainLayer::of(toolchain, version.as_deref());
                    self.layers.push(ToolchainLayer { is_from_policy: true, ..layer });
                }
                None => others.push(with_version(name, version.as_deref())),
            }
        }
        if !others.is_empty() {
            self.layers.push(ToolchainLayer {
                name: OTHERS,
                packages: others,
                toolchain: None,
                is_from_policy: true,
            });
        }
    }
}

impl ToolchainLayer {
    fn of(toolchain: &'static Toolchain, version: Option<&str>) -> ToolchainLayer {
        let companions = toolchain.companions.iter().map(ToString::to_string);
        ToolchainLayer {
            name: toolchain.name,
            packages: [with_version(toolchain.name, version)]
                .into_iter()
                .chain(companions)
                .collect(),
            toolchain: Some(toolchain),
            is_from_policy: false,
        }
    }

    /// The programs by which an image shows that it has this toolchain already.
    pub fn programs(&self) -> impl Iterator<Item = &'static str> {
        self.toolchain.into_iter().flat_map(|it| it.distribution).map(|it| it.program)
    }
}

fn with_version(name: &str, version: Option<&str>) -> String {
    version.map_or(name.to_owned(), |version| format!("{name}={version}"))
}
