//! How `tasks.md` names a test, and the comparisons by which runners match such a name.

/// A test's name as `tasks.md` gives it: where the test is, if it says, and what it is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestName<'a> {
    pub place: Option<&'a str>,
    pub title: &'a str,
}

/// How the ids of a runner's results relate to names. An id is a unit, such as a file or a
/// package, then `::`, then the test within it.
#[derive(Debug)]
pub struct TestNaming {
    /// Stands for this table in a stored run.
    pub id: &'static str,
    /// How loosely the name fits that result: 0 is exact, and `None` is not at all.
    pub distance: fn(name: TestName, unit: &str, test: &str) -> Option<usize>,
    /// Whether a unit that did not build could hold the named test.
    pub may_hold: fn(unit: &str, name: TestName) -> bool,
    /// Where the parameters of one case start, in an id's part from its first `::`.
    pub case_start: fn(&str) -> Option<usize>,
}

impl<'a> TestName<'a> {
    pub fn parse(name: &'a str) -> Self {
        let name = name.trim();
        // A path may have brackets too, as `app/[id]/page.test.ts` does, but it closes them.
        let is_in_parameters = |start: &str| start.rfind('[') > start.rfind(']');
        match name.split_once("::") {
            Some((place, title)) if place.contains(['/', '.']) && !is_in_parameters(place) => {
                TestName { place: Some(place.trim_start_matches("./")), title }
            }
            _ => TestName { place: None, title: name },
        }
    }

    /// The title without the parameters of one case.
    pub fn function(&self) -> &'a str {
        self.title.split('[').next().unwrap_or_default()
    }
}

/// [`TestNaming::may_hold`] for a runner whose units are files or folders.
pub fn path_may_hold(unit: &str, name: TestName) -> bool {
    name.place.is_none_or(|place| is_within(place, unit, &["/"]))
}

/// [`TestNaming::distance`] for ids such as `file::Class::test[case]`.
pub fn distance_through_classes(name: TestName, file: &str, test: &str) -> Option<usize> {
    if name.place.is_some_and(|place| place != file) {
        return None;
    }
    // A name may leave out the classes around its test.
    let inner = test.match_indices("::").map(|(at, _)| &test[at + 2..]);
    let fits = |test| is_within(test, name.title, &["[", "::"]);
    [test].into_iter().chain(inner).position(fits)
}

/// Whether `inner` is `outer`, or lies under it behind one of the separators.
pub fn is_within(inner: &str, outer: &str, separators: &[&str]) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| {
        rest.is_empty() || separators.iter().any(|separator| rest.starts_with(separator))
    })
}

/// Whether `whole` is `tail`, or ends with the separator and `tail`.
pub fn ends_with_part(whole: &str, tail: &str, separator: &str) -> bool {
    whole.strip_suffix(tail).is_some_and(|rest| rest.is_empty() || rest.ends_with(separator))
}
