//! What each kind of project needs: tools in the image, and commands that install its dependencies.

use anyhow::Result;
use serde_json::Value;

use super::{Builds, Project, jvm, python};
use crate::sandbox::image::{NPM, Tool};

const C_COMPILER: Tool = Tool::apt("cc", "build-essential pkg-config libssl-dev");
const JDK: Tool = Tool::apt("javac", "default-jdk-headless");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ecosystem {
    Python,
    Node,
    Rust,
    Go,
    Maven,
    Gradle,
}

impl Ecosystem {
    pub const ALL: [Ecosystem; 6] =
        [Self::Python, Self::Node, Self::Rust, Self::Go, Self::Maven, Self::Gradle];

    pub fn is_used_by(self, project: &Project) -> bool {
        let has = |names: &str| names.split(' ').any(|name| project.has(name));
        let has_tests = |extensions: &[&str]| {
            project.files.keys().any(|path| {
                path.extension().is_some_and(|it| extensions.contains(&it))
                    && path.as_str().contains("test")
            })
        };
        match self {
            Self::Python => {
                has("pyproject.toml setup.py requirements.txt Pipfile") || has_tests(&["py"])
            }
            Self::Node => has("package.json") || has_tests(&["js", "mjs", "cjs"]),
            Self::Rust => has("Cargo.toml"),
            Self::Go => has("go.mod"),
            Self::Maven => has("pom.xml"),
            Self::Gradle => has("gradlew"),
        }
    }

    pub fn tools(self, project: &Project) -> Vec<Tool> {
        match self {
            Self::Python => {
                let packages =
                    "python3-dev python3-pip python3-pytest python3-venv python-is-python3";
                vec![Tool::apt("python3", packages), C_COMPILER]
            }
            Self::Node => vec![NPM],
            Self::Rust if pins_rust(project) => vec![Tool::apt("cargo", "rustup"), C_COMPILER],
            Self::Rust => vec![Tool::apt("cargo", "cargo rustfmt rust-clippy"), C_COMPILER],
            Self::Go => vec![Tool::apt("go", "golang-go"), C_COMPILER],
            Self::Maven => vec![JDK, Tool::apt("mvn", "maven")],
            Self::Gradle => vec![JDK],
        }
    }

    /// The files that decide what is installed, as patterns.
    pub fn manifests(self) -> &'static str {
        match self {
            Self::Python => {
                "*requirements*.txt *constraints*.txt /requirements/ pyproject.toml setup.py \
                 setup.cfg uv.lock uv.toml poetry.lock Pipfile Pipfile.lock .python-version"
            }
            Self::Node => {
                "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml \
                 pnpm-workspace.yaml yarn.lock .npmrc .yarnrc .yarnrc.yml /.yarn/ /patches/"
            }
            Self::Rust => "Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml .cargo/",
            Self::Go => "go.mod go.sum go.work go.work.sum",
            Self::Maven => "pom.xml .mvn/",
            Self::Gradle => "*.gradle *.gradle.kts gradle.properties gradle.lockfile /gradle/",
        }
    }

    /// Whether its tool downloads while it tests, so that only a container needs a setup.
    pub fn fetches_by_itself(self) -> bool {
        !matches!(self, Self::Python | Self::Node)
    }

    /// Whether installing runs the project's own code, whose result any file may change.
    pub fn builds_sources(self, project: &Project) -> Result<bool> {
        Ok(match self {
            Self::Python => project.has("setup.py") || project.has("Cargo.toml"),
            Self::Node => {
                let package = package_json(project)?;
                let hooks = ["preinstall", "install", "postinstall", "prepare"];
                hooks.iter().any(|hook| package["scripts"].get(hook).is_some())
                    || is_node_workspace(project, &package)
                    || project.has("prisma/schema.prisma")
            }
            Self::Rust | Self::Go => false,
            Self::Maven | Self::Gradle => true,
        })
    }

    /// What its setup may build that the tests then use as it is.
    pub fn builds(self, project: &Project) -> Result<Builds> {
        Ok(match self {
            Self::Python => Builds::Extensions,
            Self::Node if self.builds_sources(project)? => Builds::Anything,
            Self::Node | Self::Rust | Self::Go | Self::Maven | Self::Gradle => Builds::Nothing,
        })
    }

    /// Empty if there is nothing to install.
    pub fn install(self, project: &Project) -> Result<Vec<String>> {
        let commands: &[&str] = match self {
            Self::Python => return python::install(project),
            Self::Node => node_install(project)?,
            Self::Rust if pins_rust(project) => {
                &["cargo --version || rustup toolchain install", "cargo fetch"]
            }
            Self::Rust if project.has("Cargo.lock") => {
                if project.text("Cargo.lock")?.contains("source = ") {
                    &["cargo fetch"]
                } else {
                    &[]
                }
            }
            Self::Rust => &["cargo fetch"],
            Self::Go if project.has("vendor/modules.txt") => &[],
            Self::Go if project.has("go.sum") => &["go mod download"],
            Self::Go => &[],
            Self::Maven => return Ok(jvm::maven_install(project)),
            Self::Gradle => return Ok(jvm::gradle_install()),
        };
        Ok(commands.iter().map(|command| command.to_string()).collect())
    }

    /// Downloads one small package, which shows the hosts that the package manager uses.
    pub fn index_probe(self) -> Option<&'static str> {
        Some(match self {
            Self::Python => "python3 -m pip download --no-deps --no-cache-dir --retries=1 six",
            Self::Node => "npm pack --fetch-retries=1 ms",
            Self::Rust => {
                "mkdir -p .probe/src && cd .probe && touch src/lib.rs && printf '[workspace]\\n\
                 [package]\\nname=\"probe\"\\nversion=\"0.0.0\"\\n[dependencies]\\nitoa=\"1\"\\n' \
                 > Cargo.toml && cargo fetch"
            }
            Self::Go => "cd \"$(mktemp -d)\" && go mod init probe && go get golang.org/x/sync",
            // Their setup always downloads.
            Self::Maven | Self::Gradle => return None,
        })
    }
}

fn pins_rust(project: &Project) -> bool {
    project.has("rust-toolchain.toml") || project.has("rust-toolchain")
}

/// One that is broken is for npm to complain about.
fn package_json(project: &Project) -> Result<Value> {
    Ok(serde_json::from_str(&project.text("package.json")?).unwrap_or_default())
}

fn is_node_workspace(project: &Project, package: &Value) -> bool {
    package.get("workspaces").is_some() || project.has("pnpm-workspace.yaml")
}

fn node_install(project: &Project) -> Result<&'static [&'static str]> {
    let package = package_json(project)?;
    let lists = ["dependencies", "devDependencies", "optionalDependencies"];
    let needs = |list: &&str| package[list].as_object().is_some_and(|it| !it.is_empty());
    Ok(if !lists.iter().any(needs) && !is_node_workspace(project, &package) {
        &[]
    } else if project.has("pnpm-lock.yaml") {
        &[
            "command -v pnpm || npm install --global --prefix \"$ASDLC_TOOLS\" pnpm",
            "CI=1 pnpm install --frozen-lockfile",
        ]
    } else if project.text("yarn.lock")?.contains("__metadata:") {
        &[
            "command -v yarn || npm install --global --prefix \"$ASDLC_TOOLS\" corepack",
            "CI=1 yarn install --immutable",
        ]
    } else if project.has("yarn.lock") {
        &[
            "command -v yarn || npm install --global --prefix \"$ASDLC_TOOLS\" yarn",
            "yarn install --frozen-lockfile",
        ]
    } else if project.has("package-lock.json") || project.has("npm-shrinkwrap.json") {
        &["npm ci --no-audit --no-fund"]
    } else {
        &["npm install --no-audit --no-fund --no-package-lock"]
    })
}
