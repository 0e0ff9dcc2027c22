//! The container's image: the user's as it is, or one built with what that lacks.

mod build;
pub(super) mod network;

use std::sync::OnceLock;

use anyhow::Result;
use camino::Utf8Path;

use super::docker;
use crate::change::sha256_hex;
use crate::config;
use crate::git::{Commit, Repo};
use crate::support::{console, error};

const DOCKERFILE: &str = include_str!("Dockerfile");
const REPOSITORY: &str = "asdlc-sandbox";
/// The runner image that was published with this build, by its digest. Only a release has one.
const RUNNER: Option<&str> = option_env!("ASDLC_RELEASED_RUNNER");

/// A program that a sandbox needs, and where it comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tool {
    pub program: &'static str,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Packages, separated by spaces.
    Apt(&'static str),
    /// A requirement, a colon, and the path of the program inside it.
    Wheel(&'static str),
    Npm(&'static str),
}

const GIT: Tool = Tool::apt("git", "git ca-certificates");
const PIP: Tool = Tool::apt("pip3", "python3-pip");
pub const NPM: Tool = Tool::apt("npm", "nodejs npm");

pub struct Image {
    /// The user's or the repository's image, if there is one.
    named: Option<String>,
    agents: Vec<Tool>,
    toolchains: Vec<Tool>,
    packages: Vec<String>,
    built: OnceLock<String>,
}

impl Tool {
    pub const fn apt(program: &'static str, packages: &'static str) -> Tool {
        Tool { program, source: Source::Apt(packages) }
    }

    fn installer(&self) -> Option<Tool> {
        match self.source {
            Source::Apt(_) => None,
            Source::Wheel(_) => Some(PIP),
            Source::Npm(_) => Some(NPM),
        }
    }
}

impl Image {
    /// Builds the default image, or the repository's own, unless the engine has it.
    pub fn new(
        settings: &config::Sandbox,
        (repo, base): (&Repo, &Commit),
        agents: &[Tool],
        toolchains: Vec<Tool>,
    ) -> Result<Image> {
        let named = match &settings.dockerfile {
            Some(path) => Some(of_repository(repo, base, path)?),
            None => settings.image.clone(),
        };
        let packages = settings.packages.iter().map(|package| package.0.clone()).collect();
        let agents = [&[GIT], agents].concat();
        let image = Image { named, agents, toolchains, packages, built: OnceLock::new() };
        if image.named.is_none() {
            image.make_default()?;
        }
        Ok(image)
    }

    /// On the runner image if that can be had, and otherwise from nothing but Ubuntu.
    fn make_default(&self) -> Result<()> {
        let everything = self.programs();
        let Some(runner) = runner() else { return self.add(&everything) };
        let toolchains = Vec::from_iter(self.toolchains.iter().map(|it| it.program.to_owned()));
        let arguments = [self.arguments(&toolchains), vec![format!("BASE={runner}")]].concat();
        let tag = tag_of(None, &arguments);
        if !docker::has_image(&tag)? {
            // A machine that had to do without it does not ask the registry on every run.
            if docker::has_image(&tag_of(None, &self.arguments(&everything)))? {
                return self.add(&everything);
            }
            if let Err(cause) = docker::pulled_id(&runner) {
                console::progress(format_args!("image: {cause}"));
                return self.add(&everything);
            }
            build::embedded(&tag, DOCKERFILE, &arguments)?;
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
    pub fn falls_short(&self, name: &str, missing: &[String]) -> bool {
        let lacks_agent =
            self.agents.iter().any(|tool| missing.iter().any(|it| it == tool.program));
        self.named.as_deref() == Some(name) && (lacks_agent || !self.packages.is_empty())
    }

    /// Changes whenever the content of [`Self::name`] could, now or after [`Self::add`].
    pub fn identity(&self) -> Result<String> {
        let start = docker::pulled_id(self.named.as_deref().unwrap_or_else(|| self.name()))?;
        Ok(format!("{start} {DOCKERFILE} {:?}", self.arguments(&self.programs())))
    }

    pub fn add(&self, missing: &[String]) -> Result<()> {
        let mut arguments = self.arguments(missing);
        let base_id = self.named.as_deref().map(docker::pulled_id).transpose()?;
        let tag = tag_of(base_id, &arguments);
        if !docker::has_image(&tag)? {
            arguments.extend(self.named.iter().map(|base| format!("BASE={base}")));
            build::embedded(&tag, DOCKERFILE, &arguments)?;
        }
        self.built.get_or_init(|| tag);
        Ok(())
    }

    fn arguments(&self, missing: &[String]) -> Vec<String> {
        let is_missing = |tool: &Tool| missing.iter().any(|it| it == tool.program);
        let agents: Vec<Tool> = self.agents.iter().copied().filter(is_missing).collect();
        let installers = agents.iter().filter_map(Tool::installer).filter(is_missing);
        let [mut first, mut wheels, mut node, mut last] = [const { Vec::new() }; 4];
        let early = installers.chain(agents.iter().copied()).map(|tool| (tool, true));
        let late = self.toolchains.iter().copied().filter(is_missing).map(|tool| (tool, false));
        for (tool, is_early) in early.chain(late) {
            match tool.source {
                Source::Apt(packages) if is_early => first.push(packages),
                Source::Apt(packages) => last.push(packages),
                Source::Wheel(wheel) => wheels.push(wheel),
                Source::Npm(package) => node.push(package),
            }
        }
        last.extend(self.packages.iter().map(String::as_str));
        let names = ["AGENT_PACKAGES", "WHEELS", "NODE_PACKAGES", "TOOLCHAIN_PACKAGES"];
        let pairs = names.into_iter().zip([first, wheels, node, last]);
        pairs.map(|(name, words)| format!("{name}={}", words.join(" "))).collect()
    }
}

/// Builds the image that a release publishes: git and every agent, and no toolchain.
pub fn build_runner(tag: &str, agents: &[Tool]) -> Result<()> {
    let agents = [&[GIT], agents].concat();
    let built = OnceLock::new();
    let image = Image { named: None, agents, toolchains: Vec::new(), packages: Vec::new(), built };
    build::embedded(tag, DOCKERFILE, &image.arguments(&image.programs()))
}

fn runner() -> Option<String> {
    let mirror = std::env::var("ASDLC_RUNNER_MIRROR").ok().filter(|it| !it.is_empty());
    let mirrored = mirror.map(|name| format!("{name}:{}", env!("CARGO_PKG_VERSION")));
    mirrored.or(RUNNER.map(str::to_owned))
}

/// The build's context is the Dockerfile's folder on the base branch.
fn of_repository(repo: &Repo, base: &Commit, path: &Utf8Path) -> Result<String> {
    let path = path.strip_prefix(".").unwrap_or(path);
    let found = |path: &Utf8Path| repo.resolve(&format!("{}:{path}", base.tree));
    let (Some(_), Some(folder), Some(name)) =
        (found(path)?, found(path.parent().unwrap_or(path))?, path.file_name())
    else {
        return Err(error::usage(
            format!("the base branch has no {path}"),
            "Correct `sandbox.dockerfile`, or merge that file first.",
        ));
    };
    let tag = tag_for(&format!("{folder} {name}"));
    if !docker::has_image(&tag)? {
        let context = repo.git(["archive", "--format=tar", folder.as_str()])?.bytes()?;
        build::of_repository(&tag, &context, name)?;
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
