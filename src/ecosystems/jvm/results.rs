//! What Maven and Gradle share. They report classes, and the gates need files, so each run also
//! lists the sources. An id is the file, the classes and the method, as in
//! `pay/src/test/java/shop/RetryTest.java::RetryTest::WhenDown::givesUp[1]`.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use crate::ecosystems::interface::{
    Outcome, Status, TestName, TestNaming, TestResults, distance_through_classes, ends_with_part,
    is_within, path_may_hold,
};
use crate::support::paths::Portable;

pub static NAMING: TestNaming =
    TestNaming { id: "Jvm", distance, may_hold: path_may_hold, case_start: |test| test.find('[') };

pub const PROBE: &str = "\"${JAVA_HOME:+$JAVA_HOME/bin/}java\" -version";

/// A shell function that prints the path of each source file.
pub const LIST_SOURCES: &str = r#"sources() {
  find . \( -name .git -o -name node_modules -o \( -name target -o -name build \) ! -path '*/src/*/*/*' \) -prune \
    -o -type f \( -name '*.java' -o -name '*.kt' -o -name '*.groovy' -o -name '*.scala' \) -print
}
"#;

/// In an id, it opens what may stand for the class itself or for any class inside it.
const DISPLAY_NAME: &str = "::(";

/// A test, as the build tool names it.
pub struct Case<'a> {
    /// Empty for the root.
    pub module: &'a str,
    pub class: &'a str,
    /// The outermost class that was started, if that is known.
    pub suite: Option<&'a str>,
    pub method: &'a str,
    pub outcome: Outcome,
    pub message: &'a str,
}

/// How the build ended. A failed test does not fail it.
pub enum End {
    Built,
    /// The JVM that ran the tests ended before them.
    Crashed,
    /// The build failed because of the code.
    Failed,
    /// The tool, or something that it had to fetch, is missing.
    Obstructed,
}

/// Gathers the cases of one run, and finds each one's file.
pub struct Recorder<'a> {
    pub results: TestResults,
    sources_by_stem: HashMap<&'a str, Vec<&'a str>>,
    modules_heard_of: BTreeSet<String>,
}

impl<'a> Recorder<'a> {
    pub fn new(output: &str, sources: impl Iterator<Item = &'a str>) -> Self {
        let mut sources_by_stem: HashMap<&str, Vec<&str>> = HashMap::new();
        for path in sources.map(|path| path.trim_start_matches("./")) {
            let stem = Utf8Path::new(path).file_stem().unwrap_or_default();
            sources_by_stem.entry(stem).or_default().push(path);
        }
        let results = TestResults::new(output);
        Recorder { results, sources_by_stem, modules_heard_of: BTreeSet::new() }
    }

    pub fn record(&mut self, case: Case) {
        static SIGNATURE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^([^\[({]+)(?:\([^)]*\)|\{[^}]*\})(\[|$)").unwrap());
        self.modules_heard_of.insert(case.module.to_owned());
        let (file, mut id) = self.place_of(&case);
        let of_the_class = ["", case.class, "initializationError", "classMethod"];
        if !of_the_class.contains(&case.method) {
            id += &format!("::{}", SIGNATURE.replace(case.method, "$1$2"));
        } else if case.outcome == Outcome::Failed
            && !self.results.outcomes.keys().any(|known| is_within(known, &file, &["::"]))
        {
            // The class could not be set up, and none of its tests is reported.
            self.results.record(file, Outcome::DidNotBuild);
        }
        match case.outcome {
            Outcome::Failed => {
                let message = self.with_own_frames(case.module, case.message);
                self.results.record_failure(id, &message);
            }
            outcome => self.results.record(id, outcome),
        }
    }

    /// The case's file, and its id up to the method.
    fn place_of(&self, case: &Case) -> (String, String) {
        let source_of = |class: &str| {
            let (package, classes) = class.rsplit_once('.').unwrap_or(("", class));
            self.source_of(case.module, package, classes.split('$').next().unwrap_or_default())
        };
        // From 3.5.4, Surefire gives a class's display name in place of its name.
        let is_a_class = |suite: &&str| {
            is_within(case.class, suite, &["$"])
                || case.class.contains('.') && source_of(case.class).is_some()
        };
        let (class, shown) = match case.suite.filter(|suite| !is_a_class(suite)) {
            Some(suite) => (suite, format!("{DISPLAY_NAME}{})", case.class)),
            None => (case.class, String::new()),
        };
        let unknown = || Utf8Path::new(case.module).slash(class).into_string().replace('\\', "/");
        let file = source_of(class).map_or_else(unknown, str::to_owned);
        let classes = class.rsplit('.').next().unwrap_or_default().replace('$', "::");
        let id = format!("{file}::{classes}{shown}");
        (file, id)
    }

    /// `is_wanted` says whether the tests of the module in that folder were to run.
    pub fn ended(mut self, end: End, is_wanted: impl Fn(&str) -> bool) -> TestResults {
        match end {
            End::Built => {}
            End::Crashed => {
                self.results.record_abnormal_end("the tests' JVM", "it ended before the last test");
            }
            End::Obstructed if self.results.outcomes.is_empty() => {
                self.results.status = Status::CouldNotStart
            }
            End::Obstructed | End::Failed => {
                self.record_silent_modules_as_unbuilt(is_wanted);
                if self.results.outcomes.is_empty() {
                    self.results.status = Status::DidNotBuild;
                }
            }
        }
        self.results
    }

    /// Neither tool names the folders of the modules that it gave up.
    fn record_silent_modules_as_unbuilt(&mut self, is_wanted: impl Fn(&str) -> bool) {
        for path in self.sources_by_stem.values().flatten() {
            let Some(at) = format!("/{path}").find("/src/test/") else { continue };
            let module = path[..at].trim_end_matches('/');
            if is_wanted(module) && !self.modules_heard_of.contains(module) {
                self.results.record(format!("{}src/test", &path[..at]), Outcome::DidNotBuild);
            }
        }
    }

    /// Kotlin's folders need not follow its packages, so the module alone may have to decide.
    fn source_of(&self, module: &str, package: &str, stem: &str) -> Option<&'a str> {
        let paths = self.sources_by_stem.get(stem)?.iter().copied();
        let is_here =
            |path: &str| Utf8Path::new(path).starts_with(Utf8Path::new(module).slash("src"));
        let in_package = |path: &str| {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            package.is_empty() || ends_with_part(folder, &package.replace('.', "/"), "/")
        };
        paths
            .filter(|path| in_package(path) || path.ends_with(".kt") && is_here(path))
            .min_by_key(|path| (!is_here(path), !in_package(path), path.len(), *path))
    }

    /// Gives the project's frames their paths, and drops the libraries' but for the innermost.
    fn with_own_frames(&self, module: &str, message: &str) -> String {
        static FRAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^\s+at (?:\S*/)?(?:([\w.]+)\.)?[\w$]+\.[^.(]+\((?:([^.()]+)\.\w+:(\d+)|[^()]*)\)$")
                .unwrap()
        });
        let mut is_innermost = true;
        let lines = message.lines().filter_map(|line| {
            let Some(frame) = FRAME.captures(line) else { return Some(line.to_owned()) };
            let part = |index| frame.get(index).map_or("", |it| it.as_str());
            let is_kept = std::mem::take(&mut is_innermost);
            match self.source_of(module, part(1), part(2)) {
                Some(path) => Some(format!("{}({path}:{})", line.rsplit_once('(')?.0, part(3))),
                None => is_kept.then(|| line.to_owned()),
            }
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// Where a class is known only by its display name, the file and the method have to do.
fn distance(name: TestName, file: &str, test: &str) -> Option<usize> {
    distance_through_classes(name, file, test).or_else(|| {
        let (_, method) = test.split_once(DISPLAY_NAME)?.1.split_once(")::")?;
        let wanted = name.title.rsplit("::").next()?;
        (name.place == Some(file) && is_within(method, wanted, &["["])).then_some(usize::MAX)
    })
}

/// The outermost classes of the named tests. Empty, for all, unless each name gives one.
///
/// Whole classes run, because versions disagree on how to ask for a nested or parameterised test.
pub fn classes_of<'n>(names: &[TestName<'n>]) -> BTreeSet<&'n str> {
    let is_class = |word: &&str| {
        word.starts_with(char::is_uppercase)
            && word.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let of_name = |name: &TestName<'n>| {
        let of_file = name.place.and_then(|place| Utf8Path::new(place).file_stem());
        let of_title = name.title.split_once("::").map(|(class, _)| class);
        let classes: Vec<&str> = of_file.into_iter().chain(of_title).filter(is_class).collect();
        (!classes.is_empty()).then_some(classes)
    };
    let classes: Option<Vec<_>> = names.iter().map(of_name).collect();
    classes.into_iter().flatten().flatten().collect()
}
