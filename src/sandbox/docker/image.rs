//! The container's image: the user's as it is, or one built with what that lacks.

use std::sync::OnceLock;

use anyhow::Result;
use camino::Utf8Path;

use super::{engine, image_build};
use crate::change::sha256_hex;
use crate::config;
use crate::git::{Commit, Repo};
use crate::sandbox::required_program::{GIT, Package, Tool};
use crate::support::{console, error};

const DOCKERFILE: &str = include_str!("Dockerfile");
const REPOSITORY: &str = "asdlc-sandbox";
/// The runner image that was published with this build, by its digest. Only a release has one.
const RUNNER: Option<&str> = option_env!("ASDLC_RELEASED_RUNNER");

/// The image that sandboxes start from, and all that it must have.
pub struct Image {
    /// The user's or the repository's image, if there is one.
    named: Option<String>,
    agents: Vec<Tool>,
    toolchains: Vec<Tool>,
    packages: Vec<String>,
    /// The tag of the image that asdlc built, once there is one.
    built: OnceLock<String>,
}

impl Image {
    /// Builds the default image, or the repository's own, unless the engine has it.
    pub fn new(
        settings: &config::Sandbox,
        repo: &Repo,
        base: &Commit,
        agents: &[Tool],
        toolchains: &[Tool],
    ) -> Result<Image> {
        let named = match &settings.dockerfile {
            Some(path) => Some(of_repository(repo, base, path)?),
            None => settings.image.clone(),
        };
        let packages = settings.packages.iter().map(|package| package.0.clone()).collect();
        let agents = [&[GIT], agents].concat();
        let toolchains = toolchains.to_vec();
        let image = Image { named, agents, toolchains, packages, built: OnceLock::new() };
        if image.named.is_none() {
            image.make_default()?;
        }
        Ok(image)
    }

    /// Builds the default image: on the runner image if that can be had, and otherwise on Ubuntu.
    fn make_default(&self) -> Result<()> {
        let everything = self.programs();
        let Some(runner) = runner() else { return self.add(&everything) };
        let toolchains = Vec::from_iter(self.toolchains.iter().map(|it| it.program.to_owned()));
        let arguments = [self.arguments(&toolchains), vec![format!("BASE={runner}")]].concat();
        let tag = tag_of(None, &arguments);
        if !engine::has_image(&tag)? {
            // A machine that had to do without it does not ask the registry on every run.
            if engine::has_image(&tag_of(None, &self.arguments(&everything)))? {
                return self.add(&everything);
            }
            if let Err(cause) = engine::pulled_id(&runner) {
                console::progress(format_args!("image: {cause}"));
                return self.add(&everything);
            }
            image_build::embedded(&tag, DOCKERFILE, &arguments)?;
        }
        self.built.get_or_init(|| tag);
        Ok(())
    }

    pub fn name(&self) -> &str {
        self.built.get().or(self.named.as_ref()).expect("the default image is built at once")
    }

    /// What a container is asked to look for.
    pub fn programs(&self) -> Vec<String> {
        let installers = self.agents.iter().filter_map(Tool::installer);
        let all = self.agents.iter().chain(&self.toolchains).copied().chain(installers);
        all.map(|tool| tool.program.to_owned()).collect()
    }

    /// Whether a container of `name`, which lacks these programs, has to give way to a new image.
    pub fn needs_additions(&self, name: &str, missing: &[String]) -> bool {
        let lacks_agent = self.agents.iter().any(|tool| tool.is_among(missing));
        self.named.as_deref() == Some(name) && (lacks_agent || !self.packages.is_empty())
    }

    /// A text that changes whenever the content of [`Self::name`] could, now or after [`Self::add`].
    pub fn identity(&self) -> Result<String> {
        let start = engine::pulled_id(self.named.as_deref().unwrap_or_else(|| self.name()))?;
        Ok(format!("{start} {DOCKERFILE} {:?}", self.arguments(&self.programs())))
    }

    /// From now on uses an image that also has the `missing` programs and the policy's packages.
    pub fn add(&self, missing: &[String]) -> Result<()> {
        let mut arguments = self.arguments(missing);
        let base_id = self.named.as_deref().map(engine::pulled_id).transpose()?;
        let tag = tag_of(base_id, &arguments);
        if !engine::has_image(&tag)? {
            arguments.extend(self.named.iter().map(|base| format!("BASE={base}")));
            image_build::embedded(&tag, DOCKERFILE, &arguments)?;
        }
        self.built.get_or_init(|| tag);
        Ok(())
    }

    /// The Dockerfile's build arguments, for a base that lacks these programs.
    fn arguments(&self, missing: &[String]) -> Vec<String> {
        let is_missing = |tool: &Tool| tool.is_among(missing);
        let agents: Vec<Tool> = self.agents.iter().copied().filter(is_missing).collect();
        let installers = agents.iter().filter_map(Tool::installer).filter(is_missing);
        let mut agent_packages = Vec::new();
        let mut wheels = Vec::new();
        let mut node_packages = Vec::new();
        let mut toolchain_packages = Vec::new();
        let mut add = |tool: Tool, apt_packages: &mut Vec<&str>| match tool.source {
            Package::Apt(packages) => apt_packages.push(packages),
            Package::Wheel(wheel) => wheels.push(wheel),
            Package::Npm(package) => node_packages.push(package),
        };
        for tool in installers.chain(agents.iter().copied()) {
            add(tool, &mut agent_packages);
        }
        for tool in self.toolchains.iter().copied().filter(is_missing) {
            add(tool, &mut toolchain_packages);
        }
        toolchain_packages.extend(self.packages.iter().map(String::as_str));
        vec![
            format!("AGENT_PACKAGES={}", agent_packages.join(" ")),
            format!("WHEELS={}", wheels.join(" ")),
            format!("NODE_PACKAGES={}", node_packages.join(" ")),
            format!("TOOLCHAIN_PACKAGES={}", toolchain_packages.join(" ")),
        ]
    }
}

/// Builds the image that a release publishes: git and every agent, and no toolchain.
pub fn build_runner(tag: &str, agents: &[Tool]) -> Result<()> {
    let agents = [&[GIT], agents].concat();
    let built = OnceLock::new();
    let image = Image { named: None, agents, toolchains: Vec::new(), packages: Vec::new(), built };
    image_build::embedded(tag, DOCKERFILE, &image.arguments(&image.programs()))
}

/// The runner image to build on: the user's mirror of it, or the release's own.
fn runner() -> Option<String> {
    let mirror = std::env::var("ASDLC_RUNNER_MIRROR").ok().filter(|it| !it.is_empty());
    let mirrored = mirror.map(|name| format!("{name}:{}", env!("CARGO_PKG_VERSION")));
    mirrored.or(RUNNER.map(str::to_owned))
}

/// The tag of the repository's own image, which is built from the Dockerfile's folder on the base
/// branch unless the engine has it.
fn of_repository(repo: &Repo, base: &Commit, path: &Utf8Path) -> Result<String> {
    let path = path.strip_prefix(".").unwrap_or(path);
    let found = |path: &Utf8Path| repo.resolve(&format!("{}:{path}", base.tree));
    let missing = || {
        error::usage(
            format!("the base branch has no {path}"),
            "Correct `sandbox.dockerfile`, or merge that file first.",
        )
    };
    found(path)?.ok_or_else(missing)?;
    let folder = found(path.parent().unwrap_or(path))?.ok_or_else(missing)?;
    let name = path.file_name().ok_or_else(missing)?;
    let tag = tag_for(&format!("{folder} {name}"));
    if !engine::has_image(&tag)? {
        let context = repo.git(["archive", "--format=tar", folder.as_str()])?.bytes()?;
        image_build::of_repository(&tag, &context, name)?;
    }
    Ok(tag)
}

/// The tag of what the embedded Dockerfile builds.
fn tag_of(base_id: Option<String>, arguments: &[String]) -> String {
    tag_for(&format!("{DOCKERFILE} {base_id:?} {arguments:?}"))
}

fn tag_for(recipe: &str) -> String {
    format!("{REPOSITORY}:{}", &sha256_hex(recipe.as_bytes())[..16])
}
