//! Maven, with Surefire and Failsafe.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

use super::results::{self, Case, End, Recorder};
use crate::ecosystems::interface::{
    Finished, Invocation, Narrowing, NarrowingRequest, RunRequest, RunnerOptions, TestResults,
    TestRunner, junit,
};
use crate::support::paths::Portable;

/// Maven starts in the reactor's root. Ids and names are paths from there, whichever modules run.
pub static RUNNER: TestRunner = TestRunner {
    name: "maven",
    naming_guide: NAMING_GUIDE,
    naming: &results::NAMING,
    probe: results::PROBE,
    options: |_| RunnerOptions::default(),
    invocations,
    parse,
    narrow,
    is_steered_by: |_| false,
    succeeds_after_failures: true,
    selects_whole_files: true,
    needs_test_files: false,
    is_fallback: false,
};

const NAMING_GUIDE: &str = "Name a test by its file, class and method, as in \
    `src/test/java/com/shop/RetryTest.java::RetryTest::givesUp`. In a module, the path starts with \
    the module's folder. A nested class follows the outer one, as in \
    `src/test/java/com/shop/RetryTest.java::RetryTest::WhenDown::givesUp`. \
    Use the method's name, without \
    parameters and never its display name; it covers all its cases. A class runs only if Surefire \
    or Failsafe includes it: by default its name ends in `Test`, or in `IT` for Failsafe. Run the \
    tests with `mvn -B test -Dtest=RetryTest -Dsurefire.failIfNoSpecifiedTests=false`, and \
    Failsafe's with `mvn -B verify`; use `./mvnw` for `mvn` if there is one.";

/// Takes the report's path, the modules, Surefire's and Failsafe's classes, and Maven's command.
///
/// Old output goes first: the compiler trusts file times, and keeps classes whose source is gone.
/// This may be a user's work tree, so a folder goes whole only if git ignores it, which
/// `check-ignore` denies for one with a tracked file. Any other loses its classes and reports.
/// `post-integration-test` stops what the integration tests started, and neither signs nor checks.
/// `--also-make` would test the modules that it adds, so their classes are excluded by name.
const SCRIPT: &str = r#"report=$1 modules=$2 units=$3 integrations=$4; shift 4
[ "$2" != mvnw ] || [ -f mvnw ] || exit 127
poms() {
  find . \( -name .git -o -name node_modules -o -name target -o -path '*/src/main' -o -path '*/src/test' \
    -o -path '*/src/it' \) -prune -o -name pom.xml "$@"
}
poms -exec sh -c 'for pom; do
  out=${pom%pom.xml}target
  for folder in "$out" "$out/classes" "$out/test-classes"; do
    if [ -d "$folder" ] && [ ! -L "$folder" ] && git check-ignore -q "$folder"; then rm -rf "$folder"; fi
  done
  [ -d "$out" ] || continue
  find "$out/classes" "$out/test-classes" -name "*.class" -delete
  find "$out/surefire-reports" "$out/failsafe-reports" \( -name "TEST-*.xml" -o -name failsafe-summary.xml \) -delete
done' sh {} + 2>/dev/null
sources > "$report"
if [ -n "$(poms -exec grep -l maven-failsafe-plugin {} +)" ]; then phase=post-integration-test
else phase=test units=$units$integrations integrations=; fi
if [ -n "$units$integrations" ]; then
  set -- "$@" "-Dtest=${units}NoSuchClass" "-Dit.test=${integrations}NoSuchClass"
elif [ -n "$modules" ]; then
  MODULES=",$modules," awk -F /src/test/ 'NF > 1 {
      class = $NF; sub(/.*\//, "", class); sub(/\..*/, "", class)
      if (index(ENVIRON["MODULES"], "," $1 ",")) wanted[class]; else if (class ~ /^[A-Za-z0-9_]+$/) other[class]
    } END {
      printf "%%regex[(.*/)?(NoSuchClass"
      for (class in other) if (!(class in wanted)) printf "|%s", class
      print ")([$].*)?[.]class]"
    }' "$report" > "$report.excludes"
  set -- "$@" "-Dsurefire.excludesFile=$report.excludes" "-Dfailsafe.excludesFile=$report.excludes"
fi
"$@" $phase
code=$?
poms -print | while IFS= read -r pom; do
  for folder in "${pom%pom.xml}target/surefire-reports" "${pom%pom.xml}target/failsafe-reports"; do
    [ ! -d "$folder" ] || find "$folder" -name junitreports -prune -o \( -name 'TEST-*.xml' -o -name failsafe-summary.xml \) \
      -exec awk 'FNR == 1 { print "\001report " FILENAME } 1' {} +
  done
done >> "$report"
exit $code"#;
/// In what the script gathers, the sources come first, and this and its path before each report.
const NEXT_REPORT: &str = "\u{1}report ";

/// A failed test stops nothing, and a module that does not build stops only its dependants.
const OPTIONS: [&str; 11] = [
    "--batch-mode",
    "--fail-at-end",
    "-Dmaven.test.failure.ignore=true",
    "-Dsurefire.skipAfterFailureCount=0",
    "-Dfailsafe.skipAfterFailureCount=0",
    "-DtrimStackTrace=false",
    "-DfailIfNoTests=false",
    "-Dsurefire.failIfNoSpecifiedTests=false",
    "-Dit.failIfNoSpecifiedTests=false",
    "-Dfailsafe.failIfNoSpecifiedTests=false",
    "-Dmaven.build.cache.enabled=false",
];
/// Mutants are badly laid out, and a few tests cover little.
const FOR_NAMED_TESTS: [&str; 5] = [
    "-Dcheckstyle.skip=true",
    "-Dspotless.check.skip=true",
    "-Dfmt.skip=true",
    "-Dspring-javaformat.skip=true",
    "-Djacoco.haltOnFailure=false",
];

/// The modules that the wanted ones depend on are built and not tested. A class elsewhere that has
/// the name of one of theirs may run too.
fn narrow(request: &NarrowingRequest) -> Option<Narrowing> {
    let wanted = &request.wanted_members;
    // `--projects` fails on a module whose profile is off, and only Maven knows if it is.
    if request.unwanted_members.is_empty() || wanted.iter().any(|member| member.is_optional) {
        return Some(Narrowing::default());
    }
    let modules = wanted.iter().map(|member| request.relative(member.folder).to_owned());
    (!wanted.is_empty()).then(|| Narrowing { modules: modules.collect(), ..Narrowing::default() })
}

fn invocations(request: &RunRequest) -> Vec<Invocation> {
    let RunRequest { names, modules, scratch, .. } = *request;
    let report = scratch.slash("maven.txt").into_string();
    let (integrations, units): (Vec<&str>, Vec<&str>) =
        results::classes_of(names).into_iter().partition(|class| is_for_failsafe(class));
    let patterns = |classes: Vec<&str>| -> String {
        classes.iter().map(|class| format!("{class},{class}$*,")).collect()
    };
    let folders = modules.iter().map(|module| match folder(module) {
        "" => ".".to_owned(),
        folder => format!("./{folder}"),
    });
    let folders = folders.collect::<Vec<_>>().join(",");
    let script = [results::LIST_SOURCES, SCRIPT].concat();
    let units = patterns(units);
    let integrations = patterns(integrations);
    let start = ["sh", "-c", &script, "sh", &report, &folders, &units, &integrations];
    let mut options: Vec<&str> = OPTIONS.to_vec();
    if !names.is_empty() {
        options.extend(FOR_NAMED_TESTS);
    }
    if !modules.is_empty() {
        options.extend(["--also-make", "--projects", &folders]);
    }
    let invocation = |program: &[&str]| Invocation {
        reports: vec![report.clone()],
        ..Invocation::new([&start, program, &options].concat(), &[])
    };
    vec![invocation(&["sh", "mvnw"]), invocation(&["mvn"])]
}

/// Whether a class fits Failsafe's default patterns.
fn is_for_failsafe(class: &str) -> bool {
    let starts_so = class.strip_prefix("IT").is_some_and(|it| it.starts_with(char::is_uppercase));
    starts_so && !class.ends_with("Test") || class.ends_with("IT") || class.ends_with("ITCase")
}

/// A module's folder as the reports have it, which is empty for the root.
fn folder(module: &Utf8Path) -> &str {
    module.strip_prefix(".").unwrap_or(module).as_str().trim_end_matches('/')
}

fn parse(finished: Finished<'_>, modules: &[Utf8PathBuf]) -> TestResults {
    const CRASH: &str = "The forked VM terminated without properly saying goodbye";
    static FORK_FAILED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\[ERROR\] .*(?:SurefireBooterForkException|There was a timeout)").unwrap()
    });
    static NOT_FETCHED: LazyLock<Regex> = LazyLock::new(|| {
        let words = "Could not resolve dependencies|could not be resolved|Non-resolvable";
        Regex::new(&format!(r"(?m)^\[(?:ERROR|FATAL)\] .*(?:{words})")).unwrap()
    });
    let mut parts = finished.reports.iter().flat_map(|report| report.split(NEXT_REPORT));
    let mut recorder = Recorder::new(finished.output, parts.next().unwrap_or_default().lines());
    let mut has_crashed = finished.output.contains(CRASH) || FORK_FAILED.is_match(finished.output);
    for (path, xml) in parts.filter_map(|part| part.split_once('\n')) {
        if path.ends_with("failsafe-summary.xml") {
            has_crashed |= xml.contains("SurefireBooterForkException") || xml.contains(CRASH);
            continue;
        }
        let module = folder(path.split("/target/").next().unwrap_or_default().as_ref());
        let stem = Utf8Path::new(path).file_stem().unwrap_or_default();
        // As in `TEST-shop.RetryTest-suffix`.
        let suite = stem.split('-').nth(1);
        for case in junit::cases(xml, &mut recorder.results) {
            let junit::Case { class, name: method, outcome, message, .. } = &case;
            recorder.record(Case { module, class, suite, method, outcome: *outcome, message });
        }
    }
    let end = if has_crashed {
        End::Crashed
    } else if finished.code == Some(0) {
        End::Built
    } else if finished.output.contains("[ERROR]") && !NOT_FETCHED.is_match(finished.output) {
        End::Failed
    } else {
        End::Obstructed
    };
    recorder
        .ended(end, |module| modules.is_empty() || modules.iter().any(|it| folder(it) == module))
}
