//! Which Python a project gets.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::detection::runs_tests;
use super::package_managers::requirement_files;
use crate::ecosystems::interface::{
    SetupFiles, SetupRequest, SystemProgram, Toolchain, Version, WantedVersion, nearest_version,
    toml_as_json,
};

pub static PYTHON: Toolchain = Toolchain {
    name: "python",
    version,
    // Extensions take zlib's header for granted.
    companions: &["pip", "pytest", "zlib"],
    replaced_dependencies: &["ld_impl"],
    // Otherwise pip builds with the toolchain's setuptools, which CI's Python does not have.
    variables: &[("PIP_USE_PEP517", "1")],
    home_variables: &[],
    distribution: &[SystemProgram {
        program: "python3",
        packages: "python3-dev python3-pip python3-pytest python3-venv python-is-python3",
    }],
};

/// The minor version for which most pinned packages have wheels.
const USUAL: u32 = 12;
/// The minor versions to choose from.
const MINORS: RangeInclusive<u32> = 7..=30;

fn version(request: &SetupRequest) -> Result<WantedVersion> {
    let pinned = request.pinned_version(&[".python-version"], &["python"])?;
    if let Some(version) = pinned.as_deref().and_then(Version::parse).filter(|it| it.0.len() > 1) {
        return Ok(WantedVersion::Series(version));
    }
    let required = required(request.project)?;
    let is_allowed = |version: &Version| match version.0[..] {
        [3, minor] => MINORS.contains(&minor) && allows(&required, minor),
        _ => false,
    };
    let actions = request.ci.actions_beside(runs_tests);
    let written = actions.iter().flat_map(|action| match action.name.as_str() {
        "python" => action.version.split_whitespace(),
        _ => action.input("python-version").split_whitespace(),
    });
    let tested = written.filter_map(Version::parse).map(|version| version.first(2));
    if let Some(version) = nearest_version(tested.filter(is_allowed), USUAL) {
        return Ok(WantedVersion::Series(version));
    }
    let project = request.project;
    let may_have_pins = project.has_any(&["pyproject.toml", "setup.py", "Pipfile", "tox.ini"])
        || requirement_files(project).next().is_some();
    let all = MINORS.map(|minor| Version(vec![3, minor]));
    let chosen = nearest_version(all.filter(is_allowed), USUAL).filter(|_| may_have_pins);
    Ok(chosen.map_or(WantedVersion::Distribution, WantedVersion::Series))
}

/// The versions that the project's manifest allows, such as `>=3.9,<3.12`.
fn required(project: &dyn SetupFiles) -> Result<String> {
    static OF_SETUPTOOLS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"python_requires\s*=\s*["']?([^"'\n]*)"#).unwrap());
    let manifest = toml_as_json(&project.text("pyproject.toml")?);
    let pipfile = toml_as_json(&project.text("Pipfile")?);
    let places = [
        &manifest["project"]["requires-python"],
        &manifest["tool"]["poetry"]["dependencies"]["python"],
        &pipfile["requires"]["python_version"],
    ];
    if let Some(required) = places.iter().find_map(|it| it.as_str()) {
        return Ok(required.to_owned());
    }
    let settings = project.text("setup.cfg")? + &project.text("setup.py")?;
    Ok(OF_SETUPTOOLS.captures(&settings).map(|found| found[1].to_owned()).unwrap_or_default())
}

/// Whether the newest release of Python 3.`minor` meets all clauses of `required`.
fn allows(required: &str, minor: u32) -> bool {
    static CLAUSE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([<>=!~^]*)\s*\b3\.(\d+)(\.\d+|\.\*)?").unwrap());
    CLAUSE.captures_iter(required).all(|clause| {
        let named: u32 = clause[2].parse().unwrap_or(u32::MAX);
        let patch = clause.get(3).map_or("", |patch| patch.as_str());
        match (&clause[1], patch) {
            ("<" | "<=", _) => minor < named,
            ("!=", ".*") => minor != named,
            ("!=", _) => true,
            (">" | ">=" | "^", _) | ("~=", "") => minor >= named,
            _ => minor == named,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_requirement_allows_the_series_whose_newest_release_meets_it() {
        let allowed = |required| Vec::from_iter((9..=13).filter(|minor| allows(required, *minor)));
        assert_eq!(allowed(">=3.10, <3.12"), [10, 11]);
        assert_eq!(allowed(">=2.7,!=3.9.*,!=3.10.1,<4"), [10, 11, 12, 13]);
        assert_eq!(allowed("^3.12"), [12, 13]);
        for exact in ["3.11", "==3.11.*", "~=3.11.2", "~3.11"] {
            assert_eq!(allowed(exact), [11], "{exact}");
        }
    }
}
