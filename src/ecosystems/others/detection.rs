//! Languages that have no runner here. Their projects often carry a helper's `package.json` or a
//! few Python scripts, and must not be taken for those.

use std::collections::HashMap;

use camino::Utf8Path;

use crate::ecosystems::interface::{LanguageShare, ProjectFiles, Unsupported, Words};
use crate::support::text;

/// The language with a runner that a project has most of.
#[derive(Clone, Copy, Default)]
pub struct Rival {
    pub share: LanguageShare,
    pub extensions: Words,
}

struct Toolchain {
    name: &'static str,
    /// File names, or endings that start with a dot.
    manifests: &'static [&'static str],
    extensions: &'static [&'static str],
    command: &'static str,
    junit: &'static str,
    needs: &'static str,
}

/// Projects in every language hold code in these, as extensions or as copies of libraries.
const NATIVE: &[&str] = &["c", "cc", "cpp", "cxx", "h", "hpp"];

const fn other(
    name: &'static str,
    manifests: &'static [&'static str],
    extensions: &'static [&'static str],
) -> Toolchain {
    Toolchain {
        name,
        manifests,
        extensions,
        command: "./run-tests.sh",
        junit: "junit.xml",
        needs: "a script of yours that runs the tests and writes that JUnit report",
    }
}

/// Of two for one language, the first whose manifest is there wins, and else the last.
const TOOLCHAINS: &[Toolchain] = &[
    Toolchain {
        name: "Ruby's RSpec",
        manifests: &[".rspec"],
        extensions: &["rb"],
        command: "bundle exec rspec --format RspecJunitFormatter --out junit.xml",
        junit: "junit.xml",
        needs: "Ruby, and the gem rspec_junit_formatter",
    },
    Toolchain {
        name: "Ruby",
        manifests: &["Gemfile", ".gemspec", "Rakefile"],
        extensions: &["rb"],
        command: "bundle exec rake test TESTOPTS=--junit",
        junit: "report.xml",
        needs: "Ruby, and the gem minitest-junit",
    },
    Toolchain {
        name: "PHP",
        manifests: &["composer.json", "phpunit.xml", "phpunit.xml.dist"],
        extensions: &["php"],
        command: "vendor/bin/phpunit --log-junit junit.xml",
        junit: "junit.xml",
        needs: "PHP and Composer",
    },
    Toolchain {
        name: ".NET",
        manifests: &[".sln", ".slnx", ".csproj", ".fsproj", ".vbproj"],
        extensions: &["cs", "fs", "vb"],
        command: "dotnet test --logger junit",
        junit: "**/TestResults/*.xml",
        needs: "the .NET SDK, and the package JunitXml.TestLogger",
    },
    Toolchain {
        name: "C or C++ under CMake",
        manifests: &["CMakeLists.txt"],
        extensions: NATIVE,
        command: "cmake -B build && cmake --build build && ctest --test-dir build --output-junit junit.xml",
        junit: "build/junit.xml",
        needs: "CMake and a compiler",
    },
    Toolchain {
        name: "C or C++ under Meson",
        manifests: &["meson.build"],
        extensions: NATIVE,
        command: "meson setup build && meson test -C build",
        junit: "build/meson-logs/testlog.junit.xml",
        needs: "Meson and a compiler",
    },
    other("C or C++", &["configure.ac", "MODULE.bazel", "SConstruct"], NATIVE),
    Toolchain {
        name: "Elixir",
        manifests: &["mix.exs"],
        extensions: &["ex", "exs"],
        command: "mix test --formatter JUnitFormatter",
        junit: "_build/test/lib/*/test-junit-report.xml",
        needs: "Elixir, and the package junit_formatter",
    },
    Toolchain {
        name: "Swift",
        manifests: &["Package.swift"],
        extensions: &["swift"],
        command: "swift test --parallel --xunit-output junit.xml",
        junit: "junit*.xml",
        needs: "Swift",
    },
    Toolchain {
        name: "Scala's sbt",
        manifests: &["build.sbt"],
        extensions: &["scala"],
        command: "sbt test",
        junit: "**/target/test-reports/*.xml",
        needs: "sbt",
    },
    Toolchain {
        name: "Dart",
        manifests: &["pubspec.yaml"],
        extensions: &["dart"],
        command: "dart test --reporter json | tojunit --output junit.xml",
        junit: "junit.xml",
        needs: "Dart, and the package junitreport",
    },
    other("Java or Kotlin without Maven or Gradle", &["build.xml"], &["java", "kt"]),
    other("Erlang", &["rebar.config"], &["erl"]),
    other("Haskell", &[".cabal", "stack.yaml"], &["hs"]),
    other("Clojure", &["project.clj", "deps.edn"], &["clj", "cljc", "cljs"]),
    other("OCaml", &["dune-project"], &["ml"]),
    other("Zig", &["build.zig"], &["zig"]),
    other("Lua", &[".rockspec", ".busted"], &["lua"]),
    other("Perl", &["Makefile.PL", "cpanfile", "dist.ini"], &["pm", "t"]),
    other("R", &["DESCRIPTION"], &["R"]),
    other("Julia", &["Project.toml"], &["jl"]),
    other("Crystal", &["shard.yml"], &["cr"]),
    other("Nim", &[".nimble"], &["nim"]),
    other("Bats", &[], &["bats"]),
];

pub fn is_manifest(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    TOOLCHAINS.iter().any(|toolchain| toolchain.has_as_manifest(name))
}

/// The language without a runner that the project is written in, if it outweighs the `rival`.
pub fn outweighing(folder: &ProjectFiles, rival: Rival) -> Option<Unsupported> {
    let mut by_extension: HashMap<&str, LanguageShare> = HashMap::new();
    for file in folder.files.iter().filter(|file| !is_borrowed(file.path)) {
        let extension = file.path.extension().unwrap_or_default();
        let share = by_extension.entry(extension).or_default();
        share.files += 1;
        share.tests += usize::from(file.is_test || is_foreign_test(file.path));
    }
    let top_files: Vec<&Utf8Path> = folder.top_files().collect();
    let manifest_of = |toolchain: &Toolchain| {
        top_files.iter().find(|path| toolchain.has_as_manifest(path.as_str()))
    };
    let share_of = |toolchain: &Toolchain| {
        let parts = || toolchain.extensions.iter().filter_map(|it| by_extension.get(it));
        LanguageShare {
            has_manifest: manifest_of(toolchain).is_some(),
            files: parts().map(|it| it.files).sum(),
            tests: parts().map(|it| it.tests).sum(),
        }
    };
    // The rival's own build takes in the other languages of its platform, as Maven does Scala.
    let is_built_by_rival = |toolchain: &Toolchain| {
        rival.share.has_manifest
            && toolchain.extensions.iter().any(|it| rival.extensions.contains(it))
    };
    let shares = TOOLCHAINS.iter().enumerate().map(|(index, it)| (index, it, share_of(it)));
    let (_, toolchain, share) = shares
        .filter(|(_, toolchain, _)| !is_built_by_rival(toolchain))
        .filter(|(_, toolchain, share)| toolchain.outweighs(*share, rival.share))
        .max_by_key(|(index, _, share)| {
            let rank = if share.has_manifest { TOOLCHAINS.len() - index } else { *index };
            (share.has_manifest, share.files, rank)
        })?;
    let files = text::count(share.files, "source file");
    Some(Unsupported {
        name: toolchain.name.to_owned(),
        evidence: match manifest_of(toolchain) {
            Some(manifest) => format!("{manifest} and {files}"),
            None => files,
        },
        command: toolchain.command.to_owned(),
        junit: toolchain.junit,
        needs: toolchain.needs,
        alternative: None,
        is_for_browsers: false,
    })
}

impl Toolchain {
    fn has_as_manifest(&self, name: &str) -> bool {
        self.manifests.iter().any(|it| name == *it || it.starts_with('.') && name.ends_with(it))
    }

    fn outweighs(&self, own: LanguageShare, rival: LanguageShare) -> bool {
        let is_native = self.extensions == NATIVE;
        if own.files == 0 {
            false
        } else if rival.files == 0 {
            // An npm package of native code alone is still that package.
            own.has_manifest || own.tests > 0 || !rival.has_manifest
        } else if !own.has_manifest {
            let may_be_a_part = is_native && rival.has_manifest && rival.tests > 0;
            own.files > rival.files && own.tests > rival.tests && !may_be_a_part
        } else if own.tests > rival.tests || !rival.has_manifest && own.files > rival.files {
            true
        } else if is_native {
            rival.tests == 0 && own.files > 10 * rival.files
        } else {
            // Two suites side by side: neither may stand for the other.
            own.tests > 0 && 10 * own.files >= rival.files
                || rival.tests == 0 && own.files > rival.files
        }
    }
}

fn is_borrowed(path: &Utf8Path) -> bool {
    const FOLDERS: [&str; 7] =
        ["vendor", "third_party", "node_modules", "fixtures", "testdata", "examples", "docs"];
    path.as_str().split('/').any(|part| FOLDERS.contains(&part))
}

fn is_foreign_test(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("t" | "bats"))
        || path.as_str().split('/').any(|part| part == "Tests" || part.ends_with(".Tests"))
}
