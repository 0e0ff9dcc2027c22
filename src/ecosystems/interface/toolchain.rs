//! A language's compiler or interpreter, and the version of it that a project asks for.

use std::fmt;

use anyhow::Result;

use super::{SetupRequest, SystemProgram, Words, toml_as_json};

/// A toolchain that an image gets from conda-forge.
pub struct Toolchain {
    /// The name of its package, which is also its name in `sandbox.toolchains`.
    pub name: &'static str,
    pub version: fn(&SetupRequest) -> Result<WantedVersion>,
    /// Further packages to install beside it.
    pub companions: Words,
    /// How the names of the dependencies start that the image's own C compiler stands in for.
    pub replaced_dependencies: Words,
    /// The variables that it needs. `{prefix}` stands for the folder that it is installed in.
    pub variables: &'static [(&'static str, &'static str)],
    /// The variables that images point at a folder of another user, each with a place for it in
    /// the sandbox's own home.
    pub home_variables: &'static [(&'static str, &'static str)],
    /// The same from the distribution. An image that has these programs needs no toolchain.
    pub distribution: &'static [SystemProgram],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WantedVersion {
    /// The newest release whose version starts with these numbers.
    Series(Version),
    Newest,
    /// Whatever the distribution has, since the project gives no reason for another.
    Distribution,
    /// One that only the language's own installer has, which setup runs.
    InstalledBySetup(SystemProgram),
}

/// The numbers of a version, such as 3.12.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub Vec<u32>);

impl Version {
    /// Reads `3.12`, `v20.x` and `1.75.0-slim`. A name or a preview is no version.
    pub fn parse(text: &str) -> Option<Version> {
        let text = text.trim().trim_start_matches(['v', '=', '^', '~', '>', ' ']);
        let end = text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len());
        let (numbers, suffix) = text.split_at(end);
        let is_preview = suffix.starts_with(|it: char| it.is_alphabetic() && it != 'x')
            || ["-dev", "-alpha", "-beta", "-rc", "-ea"].iter().any(|it| suffix.starts_with(it));
        let numbers = numbers.trim_end_matches('.').split('.').map(|number| number.parse().ok());
        numbers.collect::<Option<Vec<u32>>>().filter(|_| !is_preview).map(Version)
    }

    /// Its first `count` numbers.
    pub fn first(&self, count: usize) -> Version {
        Version(self.0.iter().copied().take(count).collect())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(u32::to_string)).join("."))
    }
}

impl SetupRequest<'_> {
    /// The version in one of a language's own `files`, or under one of its `names` in the files of
    /// asdf and mise. The project's folder counts before the repository's root.
    pub fn pinned_version(&self, files: Words, names: Words) -> Result<Option<String>> {
        for folder in [self.project, self.root] {
            let mut found = Vec::new();
            for file in files {
                let text = folder.text(file)?;
                let mut lines = text.lines().map(str::trim);
                found.extend(
                    lines.find(|it| !it.is_empty() && !it.starts_with('#')).map(Into::into),
                );
            }
            for line in folder.text(".tool-versions")?.lines() {
                let mut words = line.split_whitespace();
                if words.next().is_some_and(|name| names.contains(&name)) {
                    found.extend(words.next().map(String::from));
                }
            }
            for file in ["mise.toml", ".mise.toml"] {
                let settings = toml_as_json(&folder.text(file)?);
                for entry in names.iter().map(|name| &settings["tools"][name]) {
                    let forms = [entry, &entry[0], &entry["version"]];
                    found.extend(forms.iter().find_map(|it| it.as_str()).map(String::from));
                }
            }
            if let Some(first) = found.into_iter().next() {
                return Ok(Some(first));
            }
        }
        Ok(None)
    }
}

/// Of the versions that CI tests, the nearest to the `usual` one, and the newer of two. Projects
/// that share a version share its layer of the image.
pub fn nearest_version(tested: impl IntoIterator<Item = Version>, usual: u32) -> Option<Version> {
    tested.into_iter().max_by_key(|version| {
        let last = version.0.last().copied().unwrap_or_default();
        (std::cmp::Reverse(last.abs_diff(usual)), last)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_release_is_a_version() {
        for (text, expected) in [("v20.x", "20"), (" 3.10\r", "3.10"), ("1.75.0-slim", "1.75.0")] {
            assert_eq!(Version::parse(text).unwrap().to_string(), expected);
        }
        for text in ["", "stable", "pypy-3.10", "3.15-dev", "3.14t", "3.14.0rc1", "1..2", "lts/*"] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
    }
}
