//! The Dockerfile of a sandbox's image: a fixed start, then a step for each toolchain. What changes
//! least comes first, so that repositories share layers and one more package rebuilds only the last.

use asdlc_guest::Layout;

use crate::sandbox::setup::ToolchainLayer;
use crate::support::paths::Portable;

/// It has no end of its own, and installs what its build arguments name.
const START: &str = include_str!("Dockerfile");
pub const INSTALLER: &str = include_str!("install_toolchain.py");
/// The library behind that script: conda's own installer, which comes from Python's index.
const INSTALLER_PACKAGE: &str = "py-rattler==0.30.0";
const TOOLCHAINS: &str = "/opt/toolchains";

/// What follows the fixed start.
#[derive(Default)]
pub struct Additions<'a> {
    pub toolchains: Vec<&'a ToolchainLayer>,
    /// The policy's packages for apt.
    pub packages: &'a [String],
    /// Packages for apt that may not exist in this distribution.
    pub optional_packages: &'a [String],
    /// Variables, each with a place in the sandbox's home folder.
    pub home_variables: Vec<(&'a str, &'a str)>,
}

pub fn text(additions: &Additions) -> String {
    let mut steps = Vec::new();
    if !additions.toolchains.is_empty() {
        steps.push(format!(
            "RUN . /tmp/host/variables && pip3 install --no-deps --no-cache-dir --target /opt/installer {INSTALLER_PACKAGE}"
        ));
    }
    steps.extend(additions.toolchains.iter().map(|layer| installation(layer)));

    let mut last = String::from("RUN ");
    if !additions.packages.is_empty() {
        let packages = additions.packages.join(" ");
        last += &format!(
            "echo \"asdlc: installing {packages}\" && $APT update && $APT install {packages} && "
        );
    }
    if !additions.optional_packages.is_empty() {
        let packages = additions.optional_packages.join(" ");
        last += &format!(
            "echo \"asdlc: installing {packages}, as CI does\" && $APT update \
             && known=$(for name in {packages}; do $APT install --simulate $name > /dev/null 2>&1 && echo $name; done; true) \
             && {{ $APT install $known || echo 'asdlc: some of them cannot be installed'; }} && "
        );
    }
    steps.push(last + "rm -rf /tmp/host /var/lib/apt/lists/*");

    let variables = variables(additions);
    if !variables.is_empty() {
        steps.push(format!("ENV {}", variables.join(" ")));
    }
    format!("{START}\n{}\nUSER 10001:10001\n", steps.join("\n"))
}

fn installation(layer: &ToolchainLayer) -> String {
    let packages = layer.packages.join(" ");
    let left_out = layer.toolchain.map(|it| it.replaced_dependencies.join(",")).unwrap_or_default();
    format!(
        "RUN echo \"asdlc: installing {packages}\" && . /tmp/host/variables && PYTHONPATH=/opt/installer \
         python3 /tmp/host/install_toolchain.py {TOOLCHAINS}/{} '{left_out}' {packages}",
        layer.name
    )
}

fn variables(additions: &Additions) -> Vec<String> {
    let mut variables = Vec::new();
    let mut path = String::new();
    for layer in &additions.toolchains {
        let prefix = format!("{TOOLCHAINS}/{}", layer.name);
        path += &format!("{prefix}/bin:");
        for (name, value) in layer.toolchain.into_iter().flat_map(|it| it.variables) {
            variables.push(format!("{name}={}", value.replace("{prefix}", &prefix)));
        }
    }
    if !path.is_empty() {
        variables.push(format!("PATH={path}$PATH"));
    }
    let home = Layout::container().home();
    variables.extend(
        additions.home_variables.iter().map(|(name, it)| format!("{name}={}", home.slash(it))),
    );
    variables
}
