//! Any command that writes JUnit XML. An id is the report's class name and test name.

use super::run::Naming;
use super::{Finished, Invocation, Status, TestName, TestRun};
use super::{ends_with_part, is_within, junit, shell_quoted};

pub const NAMING_GUIDE: &str = "Name a test by its file or class, then `::`, then its name in the \
    JUnit report, as in `test/retry.test.ts::gives up` or `com.shop.RetryTest::givesUp`. Run the \
    tests with the `command` under `[test]` in `.asdlc/policy.toml`.";

pub fn invocation(command: &str, reports: &[String], names: &[String]) -> Invocation {
    let names = names.iter().map(|name| shell_quoted(name.trim_start_matches(['-', '@', ' '])));
    let script = command.replace("{tests}", &names.collect::<Vec<_>>().join(" "));
    // Python takes a mutant of the same size, written in the same second, for its cached original.
    let invocation = Invocation::new(["sh", "-c", &script], &[("PYTHONDONTWRITEBYTECODE", "1")]);
    Invocation { reports: reports.to_vec(), ..invocation }
}

pub fn parse(finished: Finished<'_>) -> TestRun {
    let mut run = TestRun::new(Naming::Junit, finished.output);
    junit::record(finished.reports, &mut run, |case| {
        let unit = case.file.as_ref().filter(|_| case.class.is_empty()).unwrap_or(&case.class);
        let unit = unit.strip_prefix(&format!("{}/", finished.workspace)).unwrap_or(unit);
        case.whole_file().unwrap_or_else(|| format!("{}::{}", unit.replace("::", "."), case.name))
    });
    if run.results.is_empty() && finished.code != Some(0) {
        run.status = Status::DidNotBuild;
    } else if finished.reports.is_empty() {
        run.record_abnormal_end("the test command", "it wrote no JUnit report");
    }
    run
}

/// Tools differ on what a class is: a dotted module, a file, a `describe` title or nothing.
pub fn distance(name: TestName, class: &str, test: &str) -> Option<usize> {
    let is_case_of = |test: &str, title: &str| is_within(test, title, &["[", "(", "/", " > "]);
    let written = name.title.trim_end_matches("()");
    let inner_titles = test.match_indices(' ').map(|(at, _)| &test[at + 1..]);
    let depth_of = |title: &str| {
        [test].into_iter().chain(inner_titles.clone()).position(|test| is_case_of(test, title))
    };
    let (owner, depth) = depth_of(written).map(|depth| ("", depth)).or_else(|| {
        let (owner, title) = written.rsplit_once("::").or(written.rsplit_once(['#', '.']))?;
        Some((owner, depth_of(title)?))
    })?;
    let dotted = |path: &str| path.replace("::", ".").replace(['/', '$'], ".");
    let class = dotted(class);
    let owner = dotted(owner);
    if !owner.is_empty() && !ends_with_part(&class, &owner, ".") && !test.starts_with(&owner) {
        return None;
    }
    let Some(place) = name.place else { return Some(depth) };
    let without_extension = place.rsplit_once('.').filter(|_| place.contains('/'));
    let folder = place.rsplit_once('/').filter(|_| place.ends_with(".go"));
    let places = [Some((place, "")), without_extension, folder].into_iter().flatten();
    let outer_classes = class.match_indices('.').map(|(at, _)| &class[..at]);
    let agrees = places.map(|(place, _)| dotted(place)).any(|place| {
        [class.as_str()]
            .into_iter()
            .chain(outer_classes.clone())
            .any(|class| ends_with_part(class, &place, ".") || ends_with_part(&place, class, "."))
    });
    let class_names_no_place = !class.contains('.') || class.contains(' ');
    if agrees { Some(depth) } else { class_names_no_place.then_some(depth + test.len()) }
}
