//! Which runner a repository gets, and that none stands in for another.

use anyhow::Result;
use camino::Utf8PathBuf;
use proptest::prelude::*;

use super::*;
use crate::config::Layers;
use crate::support::error::Failure;

/// Each entry gives one text to all the paths that it names.
type Files<'a> = &'a [(&'a str, &'a str)];

const CASE: &str = "class Sums(unittest.TestCase):\r\n    def test_a(self): pass\r\n";

fn projects(policy: &str, files: Files) -> Result<Projects> {
    let each = files.iter().flat_map(|(paths, text)| {
        paths.split_whitespace().map(|path| (Utf8PathBuf::from(path), text.as_bytes().to_vec()))
    });
    let contents: Vec<_> = each.collect();
    let paths = contents.iter().map(|(path, _)| path.clone()).collect();
    let settings = Layers::default().with_policy(Some(policy.as_bytes()))?.settings();
    Projects::new(&settings, Listing::new(paths, contents))
}

#[track_caller]
fn assert_found(files: Files, expected: &str) {
    assert_eq!(projects("", files).unwrap().to_string(), expected, "{files:?}");
}

/// The command that an agent is told ends with `expected`.
#[track_caller]
fn assert_started(files: Files, expected: &str) {
    let guide = projects("", files).unwrap().naming_guide();
    assert!(guide.ends_with(expected), "{guide}");
}

/// The error names `expected`, and the policy that it suggests is accepted.
#[track_caller]
fn assert_refused(files: Files, expected: &str) {
    let outcome = projects("", files).and_then(|it| it.require_runners());
    let error = outcome.err().unwrap_or_else(|| panic!("a runner was found for {files:?}"));
    assert!(error.to_string().contains(expected), "{error}");
    let step = &Failure::within(&error).unwrap().next_step;
    let is_policy = |line: &&str| {
        ["[", "path =", "command =", "junit ="].iter().any(|start| line.starts_with(start))
    };
    let policy = step.lines().filter(is_policy).collect::<Vec<_>>().join("\n");
    projects(&policy, files).and_then(|it| it.require_runners()).expect(step);
}

fn package(script: &str) -> String {
    let scripts = serde_json::json!({ "test": script, "unit:a": "A=1 jest", "old": "nyc mocha" });
    serde_json::json!({ "scripts": scripts, "devDependencies": { "vitest": "1" } }).to_string()
}

#[test]
fn the_runner_follows_the_language_with_the_most_files() {
    assert_found(&[("package.json a.js setup.py b.py", "")], "pytest");
    assert_found(&[("Cargo.toml src/lib.rs tools/a.py b.py", "")], "cargo");
    assert_found(&[("package.json a.js", "[")], "node");
    assert_found(&[("package.json jest.config.mjs", "{}")], "jest");
    assert_found(&[("package.json pom.xml", "{}")], "maven");
    assert_found(&[("package.json settings.gradle.kts", "{}")], "gradle");
    assert!(projects("", &[("README.md vendor/go.mod", "")]).is_err());
}

#[test]
fn the_test_script_decides_before_the_dependencies() {
    for (script, runner) in [
        ("npm run unit:a; npm test", "jest"),
        ("run-s unit:*", "jest"),
        ("node --experimental-vm-modules ./node_modules/jest/bin/jest.js", "jest"),
        ("mocha test/jest", "mocha"),
        ("npm run old", "mocha"),
        ("c8 node --test --test-reporter tap", "node"),
        ("eslint jest.config.js && vitest run && playwright test", "vitest"),
        ("echo \"Error: no test specified\" && exit 1", "vitest"),
    ] {
        let manifest = format!("\u{feff}{}", package(script));
        assert_found(&[("package.json", &manifest), ("test/a.js", "")], runner);
    }
    for (script, words) in [
        ("ava test/jest", "AVA"),
        ("jest && npm run old", "Mocha"),
        ("xo && ava", "AVA"),
        ("bun test", "Bun"),
        ("cross-env A=1 tap", "tap"),
        ("karma start", "Karma"),
        ("npx playwright test", "Playwright"),
        ("tsc && node test/run.js", "`node test/run.js`"),
        ("tsx --test", "`tsx --test`"),
        ("ng test", "`ng test`"),
    ] {
        assert_refused(&[("package.json", &package(script)), ("test/a.js", "")], words);
    }
    assert_found(&[("package.json .mocharc.yml test/a.js", "{}")], "mocha");
    assert_refused(&[("package.json ava.config.js test/a.js", "{}")], "ava.config.js");
    assert_refused(&[("deno.json a.ts a_test.ts", "{}")], "Deno");
}

#[test]
fn pytest_stands_only_for_a_suite_that_it_collects_whole() {
    let django = [("manage.py", "import django"), ("shop/tests/test_a.py", CASE)];
    assert_started(&django, "manage.py test --noinput");
    assert_found(&[django[0], django[1], ("requirements/dev.txt", "pytest-django")], "pytest");
    assert_found(&[django[0], ("requirements.txt", "django")], "pytest");
    assert_found(&[("manage.py", "import flask"), django[1]], "pytest");
    let library =
        [("tox.ini", "commands = django-admin test"), ("tests/settings.py", ""), django[1]];
    assert_started(&library, "-m django test --noinput --settings=tests.settings");

    let plain = ("tests/test_a.py tests/base.py tests/testutils.py", CASE);
    assert_found(&[plain], "pytest");
    assert_started(&[plain, ("shop/tests.py shop/__init__.py", CASE)], "discover -p 'test*.py'");
    assert_started(&[("tests/config_tests.py", CASE)], "discover -p '*tests.py' -s tests");
    assert_started(&[("tests/sums.py", CASE)], "discover -p '*.py' -s tests");
    assert_found(
        &[("tests/a_tests.py", CASE), ("pytest.ini", "python_files = *_tests.py")],
        "pytest",
    );
    let hook = ("tests/test_b.py", "def load_tests(loader, tests, _):\n    return Docs()\n");
    assert_found(&[plain, hook], "unittest");
    assert_found(&[plain, hook, ("tox.ini", "deps = pytest")], "pytest");
    let discovery = "def load_tests(loader, tests, _):\n    return loader.discover(HERE)\n";
    assert_found(&[plain, ("tests/__init__.py", discovery)], "pytest");
}

#[test]
fn a_helper_is_not_taken_for_the_project() {
    for (paths, name) in [
        ("Gemfile lib/a.rb test/a_test.rb package.json a.js b.js c.js", "Ruby"),
        ("composer.json src/A.php tests/ATest.php requirements.txt a.py b.py c.py", "PHP"),
        ("src/A/A.csproj src/A/A.cs test/T/T.csproj test/T/T.cs docs/package.json", ".NET"),
        ("CMakeLists.txt src/a.cc test/a.cc support/build.gradle support/test.py", "C++"),
        ("Makefile a.c b.c test/a.c tools/latest.py", "C++"),
        ("mix.exs lib/a.ex test/a_test.exs package.json a.test.js b.test.js", "Elixir"),
    ] {
        assert_refused(&[(paths, "")], name);
    }
    for (paths, runner) in [
        ("pyproject.toml CMakeLists.txt src/a.cc src/b.cc src/c.cc tests/test_a.py", "pytest"),
        ("Cargo.toml src/lib.rs lib/a.c lib/b.c lib/test/a.c lib/test/b.c", "cargo"),
        ("package.json Gemfile fastlane/a.rb a.js a.test.js", "node"),
        ("pom.xml src/main/java/A.java src/test/java/ATest.java build.xml", "maven"),
    ] {
        assert_found(&[(paths, "")], runner);
    }
}

#[test]
fn a_monorepo_keeps_its_project_without_a_runner_in_sight() {
    let files = [
        ("api/pyproject.toml api/tests/test_a.py gem/Gemfile gem/lib/a.rb web/test/a.js", ""),
        ("web/package.json", r#"{"scripts": {"test": "ava"}}"#),
    ];
    assert_found(&files, "api (pytest), gem (no runner for Ruby), web (no runner for AVA)");
    assert_refused(&files, "`gem`, which use Ruby");

    let root = r#"{"workspaces": ["p/*"], "scripts": {"test": "ava p/*/test"}}"#;
    let package = ("p/a/package.json p/a/test/a.js", "{}");
    assert_refused(&[("package.json", root), package], "AVA");
    assert_found(&[("package.json", &root.replace("ava", "mocha")), package], "p/a (mocha)");
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn no_script_hides_an_unsupported_runner(noise in r#"(npm |run |test|unit:\*|node_modules/|é|[ "'=|;(]){0,8}"#) {
        let manifest = package(&format!("{noise} && ava"));
        assert_refused(&[("package.json", &manifest), ("test/a.js", "")], "AVA");
    }
}
