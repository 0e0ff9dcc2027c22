//! Which runner a JavaScript or TypeScript package uses.

use serde_json::Value;

use super::file_names::FILE_NAMES;
use super::{jest, mocha, node_test};
use crate::ecosystems::interface::{
    Detection, Package, Placement, ProjectFiles, RunnerDetection, TestRunner, TestSample,
    Unsupported,
};

pub const DETECTION: RunnerDetection = RunnerDetection {
    detect,
    works_without_manifest: true,
    precedence: 0,
    is_setting: |_| false,
    inherited_settings: &[],
    sample_tests: |_| TestSample::default(),
};

/// A runner that a package installs, and that asdlc drives. Its package has the runner's name.
struct Framework {
    runner: &'static TestRunner,
    /// The words that start it.
    programs: &'static [&'static str],
    /// How the name of its own config file starts.
    config: &'static str,
}

/// Of several that a package has, the first wins.
static FRAMEWORKS: &[Framework] = &[
    Framework { runner: &jest::VITEST, programs: &["vitest"], config: "vitest.config." },
    Framework {
        runner: &jest::JEST,
        programs: &["jest", "react-scripts", "craco"],
        config: "jest.config.",
    },
    Framework {
        runner: &mocha::RUNNER,
        programs: &["mocha", "_mocha", "ts-mocha"],
        config: ".mocharc",
    },
];
/// How the names of further files start that may configure a framework, and do not choose one.
const SHARED_CONFIGS: [&str; 2] = ["vitest.workspace.", "vite.config."];

/// A runner that asdlc does not drive.
struct Other {
    name: &'static str,
    /// The words that start it.
    programs: &'static [&'static str],
    package: &'static str,
    /// How the names of its config files start.
    configs: &'static [&'static str],
    /// What follows the program and its own arguments, to make it write `junit.xml`.
    reporting: &'static str,
    needs: &'static str,
    is_for_browsers: bool,
}

const fn other(name: &'static str, programs: &'static [&'static str]) -> Other {
    Other {
        name,
        programs,
        package: programs[0],
        configs: &[],
        reporting: "",
        needs: "a reporter that writes that JUnit report",
        is_for_browsers: false,
    }
}

const OTHERS: &[Other] = &[
    Other {
        configs: &["ava.config."],
        reporting: "--tap | npx tap-xunit > junit.xml",
        needs: "the package tap-xunit",
        ..other("AVA", &["ava"])
    },
    Other {
        configs: &[".taprc"],
        reporting: "--reporter=junit --reporter-file=junit.xml",
        needs: "",
        ..other("tap", &["tap"])
    },
    Other {
        reporting: "| npx tap-xunit > junit.xml",
        needs: "the package tap-xunit",
        ..other("tape", &["tape"])
    },
    Other {
        configs: &["karma.conf"],
        reporting: "--single-run --reporters junit",
        needs: "a browser, and karma-junit-reporter set up to write that report",
        ..other("Karma", &["karma"])
    },
    Other {
        configs: &["web-test-runner.config."],
        package: "@web/test-runner",
        ..other("Web Test Runner", &["web-test-runner", "wtr"])
    },
    other("Jasmine", &["jasmine"]),
    other("QUnit", &["qunit"]),
    other("uvu", &["uvu"]),
    other("borp", &["borp"]),
    Other {
        configs: &["bunfig.toml", "bun.lock"],
        package: "@types/bun",
        reporting: "--reporter=junit --reporter-outfile=junit.xml",
        needs: "Bun",
        ..other("Bun", &["bun test"])
    },
    Other {
        configs: &["deno.json"],
        reporting: "--junit-path=junit.xml",
        needs: "Deno",
        ..other("Deno", &["deno test"])
    },
    Other {
        configs: &["playwright.config."],
        package: "@playwright/test",
        reporting: "--reporter=junit > junit.xml",
        needs: "its browsers",
        is_for_browsers: true,
        ..other("Playwright", &["playwright test"])
    },
    Other {
        configs: &["cypress.config."],
        package: "cypress",
        reporting: "--reporter junit --reporter-options mochaFile=junit-[hash].xml",
        needs: "its browser",
        is_for_browsers: true,
        ..other("Cypress", &["cypress run"])
    },
];

/// Programs that run no tests themselves: they check, build, or hand over to other packages.
#[rustfmt::skip]
const NOT_RUNNERS: &[&str] = &[
    "biome", "cd", "echo", "eslint", "exit", "lerna", "mkdir", "nx", "oxlint", "prettier", "rimraf",
    "rm", "standard", "true", "tsc", "tsd", "turbo", "vue-tsc", "xo",
];
/// Programs that run the package's other scripts.
const SCRIPT_RUNNERS: &[&str] =
    &["npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "concurrently"];

/// What one shell command of a script does.
enum Step {
    Supported(&'static TestRunner),
    Other(&'static Other),
    /// A command that may run tests, in a way that is not known.
    Unknown,
    NoTests,
}

/// The runner that the test script starts, or else the one that the package has.
fn detect(folder: &ProjectFiles) -> Detection {
    let package = package_json(folder);
    let has_tests = folder.written_in(FILE_NAMES.sources).any(|file| file.is_test);
    let by_script = by_script(&package, has_tests);
    by_script.unwrap_or_else(|| by_dependencies(folder, &package, has_tests))
}

fn package_json(folder: &ProjectFiles) -> Value {
    let manifest = folder.text("package.json").trim_start_matches('\u{feff}');
    serde_json::from_str(manifest).unwrap_or_default()
}

/// A framework is often installed and configured only in the workspace's root, and then has to
/// start there.
pub fn place(package: &Package) -> Placement {
    let own = Placement { runner: package.runner, starts_in_root: false, unsupported: None };
    let names_no_runner = package.runner == &node_test::RUNNER
        && !package.files.text("package.json").contains(" --test");
    let shared = match detect(package.root) {
        Detection::Supported(shared) => shared,
        Detection::Unsupported(other) => {
            let relies_on_it =
                names_no_runner && !other.is_for_browsers && package.has_test_sources;
            return Placement { unsupported: relies_on_it.then_some(other), ..own };
        }
    };
    if shared == &node_test::RUNNER || !names_no_runner && package.runner != shared {
        return own;
    }
    let has_own_config = has_config(package.files);
    // Without tests, such settings are for a build.
    if names_no_runner && has_own_config && !package.has_test_sources {
        return own;
    }
    let starts_in_root = !has_own_config && (names_no_runner || has_config(package.root));
    Placement { runner: shared, starts_in_root, unsupported: None }
}

/// Whether a folder has settings of its own for some framework.
fn has_config(folder: &ProjectFiles) -> bool {
    let package = package_json(folder);
    let mut prefixes = FRAMEWORKS.iter().map(|framework| framework.config).chain(SHARED_CONFIGS);
    prefixes.any(|prefix| folder.top_files().any(|path| path.as_str().starts_with(prefix)))
        || FRAMEWORKS.iter().any(|framework| package.get(framework.runner.name).is_some())
}

fn by_script(package: &Value, has_tests: bool) -> Option<Detection> {
    let scripts = test_scripts(package);
    let commands = scripts.iter().flat_map(|script| script.split(['&', ';', '|'])).map(str::trim);
    let steps: Vec<(&str, Step)> = commands.map(|it| (it, Step::of(it, package))).collect();
    let evidence = |command: &str| format!("the `test` script in package.json runs `{command}`");

    let runners = FRAMEWORKS.iter().map(|it| it.runner).chain([&node_test::RUNNER]);
    let is_started = |runner: &&TestRunner| {
        steps.iter().any(|(_, step)| matches!(step, Step::Supported(it) if it == runner))
    };
    let started: Vec<&TestRunner> = runners.filter(is_started).collect();
    // No other runner can load Mocha's tests, so neither suite may stand for both.
    if started.contains(&&mocha::RUNNER)
        && let Some(second) = started.iter().find(|runner| **runner != &mocha::RUNNER)
    {
        let name = format!("both Mocha and {second}");
        let evidence = "the `test` script in package.json runs both".to_owned();
        return Some(own_script(name, evidence, second));
    }
    let supported = started.first().copied();
    let other = steps.iter().find_map(|(command, step)| match step {
        // Browser tests may follow the unit tests, which then stand for the package.
        Step::Other(other) if !other.is_for_browsers || supported.is_none() => {
            Some(other.described(evidence(command), command))
        }
        _ => None,
    });
    if let Some(found) = other.map(Detection::Unsupported).or(supported.map(Detection::Supported)) {
        return Some(found);
    }
    let (command, _) = steps.iter().rfind(|(_, step)| matches!(step, Step::Unknown))?;
    (has_tests || command.contains("test")).then(|| {
        let alternative = installed_runner(package, |_| false).unwrap_or(&node_test::RUNNER);
        own_script("a script of their own".to_owned(), evidence(command), alternative)
    })
}

/// Tests that only the whole `test` script runs.
fn own_script(name: String, evidence: String, alternative: &'static TestRunner) -> Detection {
    Detection::Unsupported(Unsupported {
        name,
        evidence,
        command: "npm test".to_owned(),
        junit: "junit.xml",
        needs: "a reporter that writes that JUnit report",
        alternative: Some(alternative),
        is_for_browsers: false,
    })
}

fn by_dependencies(folder: &ProjectFiles, package: &Value, has_tests: bool) -> Detection {
    let config = |start: &str| folder.top_files().find(|path| path.as_str().starts_with(start));
    if let Some(runner) = installed_runner(package, |start| config(start).is_some()) {
        return Detection::Supported(runner);
    }
    let found = OTHERS.iter().filter(|_| has_tests).find_map(|other| {
        let evidence = match other.configs.iter().find_map(|start| config(start)) {
            _ if depends_on(package, other.package) => {
                format!("package.json has {}", other.package)
            }
            config => config?.to_string(),
        };
        Some(other.described(evidence, ""))
    });
    // Bun also serves as a package manager alone, so Playwright's settings say more than its own.
    let in_browser = OTHERS.iter().find(|it| it.is_for_browsers && depends_on(package, it.package));
    match (found, in_browser) {
        (Some(found), Some(other)) if found.name == "Bun" => Detection::Unsupported(
            other.described(format!("package.json has {}", other.package), ""),
        ),
        (Some(found), _) => Detection::Unsupported(found),
        (None, _) => Detection::Supported(&node_test::RUNNER),
    }
}

fn installed_runner(
    package: &Value,
    has_config: impl Fn(&str) -> bool,
) -> Option<&'static TestRunner> {
    let is_installed =
        |it: &&Framework| depends_on(package, it.runner.name) || has_config(it.config);
    FRAMEWORKS.iter().find(is_installed).map(|framework| framework.runner)
}

/// A runner's settings may stand under its name in `package.json`.
fn depends_on(package: &Value, name: &str) -> bool {
    [package, &package["devDependencies"], &package["dependencies"]]
        .iter()
        .any(|table| table.get(name).is_some())
}

impl Step {
    fn of(command: &str, package: &Value) -> Step {
        let is_variable = |word: &&str| word.contains('=') && !word.starts_with('-');
        let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', '(', ')']));
        let words: Vec<&str> = words.filter(|word| !is_variable(word)).collect();
        let program = words.iter().copied().find(|word| !["npx", "cross-env"].contains(word));
        let Some(program) = program.filter(|it| !NOT_RUNNERS.contains(it)) else {
            return Step::NoTests;
        };
        // Wrappers such as `nyc` come first, and a runner's arguments may name another runner.
        for (at, word) in words.iter().enumerate() {
            let name = program_name(word);
            let with_next = format!("{name} {}", words.get(at + 1).unwrap_or(&""));
            let starts = |it: &&Other| it.programs.iter().any(|it| *it == name || *it == with_next);
            if at > 0 && words[at - 1].ends_with("reporter") {
                continue;
            }
            if let Some(framework) = FRAMEWORKS.iter().find(|it| it.programs.contains(&name)) {
                return Step::Supported(framework.runner);
            }
            if name == "--test" && words[..at].contains(&"node") {
                return Step::Supported(&node_test::RUNNER);
            }
            if let Some(other) = OTHERS.iter().find(starts) {
                return Step::Other(other);
            }
        }
        // The scripts that it names are steps of their own, and a workspace's packages are projects.
        let hands_over = words[1..]
            .iter()
            .any(|word| !scripts_named(package, word).is_empty() || NOT_RUNNERS.contains(word));
        if SCRIPT_RUNNERS.contains(&program) && hands_over { Step::NoTests } else { Step::Unknown }
    }
}

/// `jest` for `./node_modules/jest/bin/jest.js`.
fn program_name(word: &str) -> &str {
    let Some((_, installed)) = word.rsplit_once("node_modules/") else { return word };
    let file = installed.rsplit('/').next().unwrap_or(installed);
    match installed.split('/').next() {
        Some(package) if package != ".bin" => package,
        _ => file,
    }
}

impl Other {
    /// `command` is how the test script starts it, if it does.
    fn described(&self, evidence: String, command: &str) -> Unsupported {
        let program = self.programs[0];
        let own = command.find(&format!("{program} ")).map_or(program, |at| &command[at..]);
        let launcher = if ["Bun", "Deno"].contains(&self.name) { "" } else { "npx " };
        Unsupported {
            name: self.name.to_owned(),
            evidence,
            command: format!("{launcher}{own} {}", self.reporting).trim_end().to_owned(),
            junit: if self.reporting.contains("[hash]") { "junit-*.xml" } else { "junit.xml" },
            needs: self.needs,
            alternative: Some(&node_test::RUNNER),
            is_for_browsers: self.is_for_browsers,
        }
    }
}

/// The `test` script of a package.json, and the scripts that it names, at any depth.
pub fn test_scripts(package: &Value) -> Vec<&str> {
    let mut found = scripts_named(package, "test");
    let mut next = 0;
    while let Some(&caller) = found.get(next) {
        for called in caller.split([' ', '&', ';']).flat_map(|it| scripts_named(package, it)) {
            if !found.contains(&called) {
                found.push(called);
            }
        }
        next += 1;
    }
    found
}

/// The scripts that a word stands for, as `unit`, `test:*` and `npm:unit` do.
fn scripts_named<'p>(package: &'p Value, word: &str) -> Vec<&'p str> {
    let name = word.trim_matches(['"', '\'']).trim_start_matches("npm:");
    let fits = |key: &str| match name.split_once('*') {
        Some((start, _)) => start.ends_with(':') && key.starts_with(start),
        None => key == name,
    };
    let scripts = package["scripts"].as_object().into_iter().flatten();
    scripts.filter(|(key, _)| fits(key)).filter_map(|(_, script)| script.as_str()).collect()
}
