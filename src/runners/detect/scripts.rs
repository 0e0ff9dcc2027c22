//! Which runner a JavaScript or TypeScript package uses.

use serde_json::Value;

use super::{Detected, Folder, SCRIPTS, Unsupported};
use crate::runners::Runner;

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
        configs: &[".mocharc"],
        reporting: "--reporter xunit --reporter-option output=junit.xml",
        needs: "",
        ..other("Mocha", &["mocha", "_mocha", "ts-mocha"])
    },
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
    Supported(Runner),
    Other(&'static Other),
    /// It may run tests, in a way that is not known.
    Unknown,
    NoTests,
}

/// The runner that the test script starts, or else the one that the package has.
pub(super) fn detect(folder: &Folder) -> Detected {
    let manifest = folder.text("package.json").trim_start_matches('\u{feff}');
    let package: Value = serde_json::from_str(manifest).unwrap_or_default();
    let has_tests = folder.written_in(SCRIPTS).any(|file| file.is_test);
    let by_script = by_script(&package, has_tests);
    by_script.unwrap_or_else(|| by_dependencies(folder, &package, has_tests))
}

fn by_script(package: &Value, has_tests: bool) -> Option<Detected> {
    let scripts = test_scripts(package);
    let commands = scripts.iter().flat_map(|script| script.split(['&', ';', '|'])).map(str::trim);
    let steps: Vec<(&str, Step)> = commands.map(|it| (it, Step::of(it, package))).collect();
    let evidence = |command: &str| format!("the `test` script in package.json runs `{command}`");

    let supported = [Runner::Vitest, Runner::Jest, Runner::Node].into_iter().find(|runner| {
        steps.iter().any(|(_, step)| matches!(step, Step::Supported(it) if it == runner))
    });
    let other = steps.iter().find_map(|(command, step)| match step {
        // Browser tests may follow the unit tests, which then stand for the package.
        Step::Other(other) if !other.is_for_browsers || supported.is_none() => {
            Some(other.described(evidence(command), command))
        }
        _ => None,
    });
    if let Some(found) = other.map(Detected::Unsupported).or(supported.map(Detected::Supported)) {
        return Some(found);
    }
    let (command, _) = steps.iter().rfind(|(_, step)| matches!(step, Step::Unknown))?;
    (has_tests || command.contains("test")).then(|| {
        Detected::Unsupported(Unsupported {
            name: "a script of their own".to_owned(),
            evidence: evidence(command),
            command: "npm test".to_owned(),
            junit: "junit.xml",
            needs: "a reporter that writes that JUnit report",
            alternative: Some(installed_runner(package, |_| false).unwrap_or(Runner::Node)),
            is_for_browsers: false,
        })
    })
}

fn by_dependencies(folder: &Folder, package: &Value, has_tests: bool) -> Detected {
    let config = |start: &str| folder.top_files().find(|path| path.as_str().starts_with(start));
    if let Some(runner) = installed_runner(package, |start| config(start).is_some()) {
        return Detected::Supported(runner);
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
        (Some(found), Some(other)) if found.name == "Bun" => Detected::Unsupported(
            other.described(format!("package.json has {}", other.package), ""),
        ),
        (Some(found), _) => Detected::Unsupported(found),
        (None, _) => Detected::Supported(Runner::Node),
    }
}

fn installed_runner(package: &Value, has_config: impl Fn(&str) -> bool) -> Option<Runner> {
    [Runner::Vitest, Runner::Jest].into_iter().find(|runner| {
        depends_on(package, &runner.to_string()) || has_config(&format!("{runner}.config."))
    })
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
            match name {
                _ if at > 0 && words[at - 1].ends_with("reporter") => {}
                "vitest" => return Step::Supported(Runner::Vitest),
                "jest" | "react-scripts" | "craco" => return Step::Supported(Runner::Jest),
                "--test" if words[..at].contains(&"node") => return Step::Supported(Runner::Node),
                _ => {
                    if let Some(other) = OTHERS.iter().find(starts) {
                        return Step::Other(other);
                    }
                }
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
            alternative: Some(Runner::Node),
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
