//! What a file's path alone says about its risk.

use std::sync::LazyLock;

use camino::Utf8Path;

use super::{Level, Signal};
use crate::change::{CHANGES_DIR, ChangeId};
use crate::support::patterns::Patterns;
use crate::syntax::Kind;
use crate::{config, protected};

struct Rule {
    level: Level,
    name: &'static str,
    reason: &'static str,
    patterns: &'static str,
    /// Whether it also holds for a document or a test at such a path.
    holds_for_all: bool,
}

const RULES: &[Rule] = &[
    Rule {
        level: Level::L3,
        name: "governance",
        reason: "is run by CI or by agents",
        patterns: "action.y*ml /ci /.teamcity /.tekton buildspec.y*ml SKILL.md",
        holds_for_all: true,
    },
    Rule {
        level: Level::L2,
        name: "dependencies",
        reason: "declares dependencies or the build",
        patterns: "Cargo.toml rust-toolchain rust-toolchain.toml .cargo go.mod go.sum go.work \
            go.work.sum package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml \
            pnpm-workspace.yaml bun.lockb deno.json .npmrc .yarnrc* *.lock *.lockfile pyproject.toml \
            /setup.py setup.cfg Pipfile *requirements*.txt *requirements*.in constraints*.txt \
            **/requirements/*.txt **/requirements/*.in environment.y*ml pom.xml *.gradle \
            *.gradle.kts *.versions.toml gradle.properties gradle-wrapper.* .mvn Gemfile *.gemspec \
            composer.json *.csproj Directory.Packages.props mix.exs pubspec.yaml Package.swift \
            Podfile build.sbt CMakeLists.txt conanfile.* vcpkg.json .gitmodules /vendor /third_party",
        holds_for_all: true,
    },
    Rule {
        level: Level::L2,
        name: "migration",
        reason: "is a database migration",
        patterns: "migrations migration **/db/migrate **/alembic/versions **/db/changelog liquibase",
        holds_for_all: false,
    },
    Rule {
        level: Level::L2,
        name: "schema",
        reason: "is a schema",
        patterns: "*.proto *.graphql *.graphqls *.gql *.avsc *.avdl *.thrift *.capnp *.fbs *.prisma \
            *.xsd *.wsdl *.smithy *.sql *schema.{json,yaml,yml,rb} **/schema{,s}/**/*.{json,yaml,yml} \
            *{openapi,swagger,asyncapi}*.{json,yaml,yml}",
        holds_for_all: false,
    },
    Rule {
        level: Level::L2,
        name: "deployment",
        reason: "says how the product is deployed",
        patterns: "Dockerfile* *.dockerfile Containerfile {docker-,}compose*.y*ml *.tf *.tfvars \
            *.bicep k8s kubernetes/*.y*ml /helm /charts /deploy /infra kustomization.y*ml \
            Chart.yaml serverless.y*ml Procfile nginx*.conf .env .env.production",
        holds_for_all: false,
    },
];

static PATTERNS: LazyLock<Vec<Patterns>> =
    LazyLock::new(|| RULES.iter().map(|rule| Patterns::built_in(rule.patterns)).collect());

pub(super) fn signals(path: &Utf8Path, kind: Kind, policy: &config::Risk) -> Vec<Signal> {
    // `spec/` holds tests in one project, and the description of an API in another.
    let is_description = path.starts_with("spec") && !path.starts_with("spec/fixtures");
    let is_test = kind == Kind::Test && !is_description;
    let is_side_matter = is_test || super::is_docs(path, kind);
    // Which change a folder belongs to is for `protected-paths` to judge.
    let folder = path.strip_prefix(CHANGES_DIR).ok().and_then(|rest| rest.iter().next());
    let change = folder.and_then(ChangeId::existing).unwrap_or_else(|| ChangeId::from_words("any"));
    if let Some(role) = protected::role(path, &change) {
        return vec![Signal::new(Level::L3, "governance", role)];
    }
    let mut signals = Vec::new();
    if is_intake(path) {
        return signals;
    }
    for (rule, patterns) in RULES.iter().zip(PATTERNS.iter()) {
        if (rule.holds_for_all || !is_side_matter) && patterns.cover(path) {
            signals.push(Signal::new(rule.level, rule.name, rule.reason));
        }
    }
    let added = [(Level::L3, "l3", &policy.l3_paths), (Level::L2, "l2", &policy.l2_paths)];
    for (level, key, patterns) in added {
        if let Some(pattern) = patterns.find(path) {
            let reason = format!("matches `{pattern}` in `risk.{key}_paths`");
            signals.push(Signal::new(level, "policy", reason));
        }
    }
    signals
}

/// Whether the content of a file that meets this rule is not worth reading.
pub(super) fn settles(rule: &str) -> bool {
    ["governance", "dependencies"].contains(&rule)
}

/// A copy of what a ticket held. It is never built or run.
pub(super) fn is_intake(path: &Utf8Path) -> bool {
    path.strip_prefix(CHANGES_DIR).is_ok_and(|rest| rest.iter().nth(1) == Some("intake"))
}
