//! Checks that everything a run needs is in place, without calling a model.

use anyhow::Result;
use serde::Serialize;

use xshell::{Shell, cmd};

use crate::agent::Agents;
use crate::change::ChangeId;
use crate::checkout::{head, policy};
use crate::config::{Layer, Layers, POLICY_PATH, Settings, TestService};
use crate::git::Repo;
use crate::observe::Workplace;
use crate::projects::Projects;
use crate::sandbox::docker;
use crate::{ecosystems, gateway};

use crate::support::error::{self, Failure};
use crate::support::paths::Portable;
use crate::support::process::Process;

/// The first version with `git merge-tree --write-tree`.
const OLDEST_GIT: [u32; 2] = [2, 38];

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
    pub fix: Option<String>,
}

pub fn checks() -> Vec<Check> {
    let repo = Workplace::checkout().ok();
    let mut checks = vec![Check::of("git", git()), Check::of("forge", forge())];
    // The other checks are worth running even if the policy or the config is broken.
    let settings = match settings(repo.as_ref()) {
        Ok((settings, source)) => {
            checks.push(Check::of("policy", Ok(source)));
            settings
        }
        Err(error) => {
            checks.push(Check::of("policy", Err(error)));
            Layers::of_user(Layer::default()).unwrap_or_default().settings()
        }
    };
    if let Some(repo) = &repo {
        let found = head(repo).and_then(|head| Projects::of(repo, &settings, &head.tree));
        let described = found.and_then(|it| it.require_runners().map(|()| it.to_string()));
        checks.push(Check::of("tests", described));
        checks.extend(services(repo, &settings).transpose().map(|it| Check::of("services", it)));
    }
    if !settings.registries.is_empty() {
        checks.push(Check::of("registries", gateway::check_registries(&settings.registries)));
    }
    let engine =
        Check::of("engine", docker::check_engine().map(|version| format!("Docker {version}")));
    let image = engine.ok.then(|| Check::of("image", image(&settings)));
    checks.extend([engine].into_iter().chain(image));
    checks.push(Check::of(
        "agent",
        Agents::new(&settings).map(|_| "has what it needs to start; no model was called".into()),
    ));

    checks
}

impl Check {
    fn of(name: &'static str, outcome: Result<String>) -> Check {
        match outcome {
            Ok(detail) => Check { name, ok: true, detail, fix: None },
            Err(error) => {
                let fix = Failure::within(&error).map(|failure| failure.next_step.clone());
                Check { name, ok: false, detail: format!("{error:#}"), fix }
            }
        }
    }
}

fn git() -> Result<String> {
    let sh = Shell::new()?;
    let line = Process::new(cmd!(sh, "git --version")).line()?;
    let numbers: Vec<u32> =
        line.split([' ', '.']).filter_map(|word| word.parse().ok()).take(2).collect();
    if numbers[..] < OLDEST_GIT[..] {
        let [major, minor] = OLDEST_GIT;
        return Err(error::usage(
            format!("{line} is too old"),
            format!("Install git {major}.{minor} or later."),
        ));
    }
    Ok(line)
}

fn forge() -> Result<String> {
    let workplace = Workplace::here()?;
    let Some((forge, address)) = workplace.forge().zip(workplace.address.as_ref()) else {
        workplace.origin.heads()?;
        let holder = if workplace.origin.is_remote() { "at origin" } else { "in this repository" };
        return Ok(format!("none: plain git, with branches {holder}"));
    };
    if !forge.overview(&ChangeId::from_words("doctor"))?.may_push {
        return Err(workplace.cannot_push());
    }
    workplace.origin.heads()?;
    Ok(format!("{address}, with write access"))
}

/// The settings with the policy in force, and where that is. A policy that is being edited is
/// checked too.
fn settings(repo: Option<&Repo>) -> Result<(Settings, String)> {
    let committed = repo.map(|repo| policy::committed(repo, None)).transpose()?.flatten();
    let content = committed.as_ref().and_then(|it| it.content.as_deref());
    let settings = Layers::of_user(Layer::default())?.with_policy(content)?.settings();
    let draft = repo.and_then(|repo| std::fs::read(repo.dir().slash(POLICY_PATH)).ok());
    draft.as_deref().map(Layer::policy).transpose()?;
    let source = match (&committed, content, draft) {
        (Some(it), Some(_), _) => format!("{POLICY_PATH} on {}", it.branch),
        (_, _, Some(_)) => format!("the defaults, until {POLICY_PATH} is on the base branch"),
        _ => "the defaults; `asdlc init` writes a policy".to_owned(),
    };
    Ok((settings, source))
}

/// The servers beside the tests. `None` if the tests seem to need none.
fn services(repo: &Repo, settings: &Settings) -> Result<Option<String>> {
    if !settings.services.is_empty() {
        let names = Vec::from_iter(settings.services.iter().map(TestService::name));
        return Ok(Some(format!("{}, beside the tests", names.join(", "))));
    }
    let manifests = ecosystems::file_names(|names| names.dependency_lists);
    let manifests = manifests.map(|name| format!(":(glob)**/{}", name.trim_start_matches('/')));

    let search = ["grep", "--no-color", "-ilIz", "testcontainers", "HEAD", "--"].map(String::from);
    let search = repo.git(search.into_iter().chain(manifests))?.env("GIT_LITERAL_PATHSPECS", "0");
    let Some(found) = search.output()?.answer() else { return Ok(None) };
    let first = found.trim_start_matches("HEAD:").split('\0').next().unwrap_or_default();
    Err(error::usage(
        format!("{first} uses Testcontainers, which needs Docker's socket, and no test gets that"),
        format!(
            "Declare each server under [[services]] in {POLICY_PATH}, and let the tests take its \
             address from `test.env` where that is set. docs/services.md shows how."
        ),
    ))
}

fn image(settings: &Settings) -> Result<String> {
    if let Some(path) = &settings.sandbox.dockerfile {
        return Ok(format!("{path}, which the first run builds"));
    }
    match &settings.sandbox.image {
        Some(image) if docker::has_image(image)? => Ok(image.clone()),
        Some(image) => Err(error::usage(
            format!("Docker does not have `{image}`"),
            format!("Run `docker pull {image}`, or correct `sandbox.image`."),
        )),
        None => Ok("the default, which the first run builds".into()),
    }
}
