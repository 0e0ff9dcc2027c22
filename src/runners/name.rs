//! How `tasks.md` names a test, and the comparisons by which runners match such a name.

use camino::Utf8Path;

use crate::syntax::Language;

/// A test's name as `tasks.md` gives it: where the test is, if it says, and what it is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestName<'a> {
    pub place: Option<&'a str>,
    pub title: &'a str,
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

    /// A test's name as seen from `folder`, if it says that the test lies there.
    pub fn within<'n>(name: &'n str, folder: &Utf8Path) -> Option<&'n str> {
        let name = name.trim().trim_start_matches("./");
        if folder == "" {
            return TestName::has_path(name).then_some(name);
        }
        let rest = name.strip_prefix(folder.as_str())?;
        rest.strip_prefix('/').or(rest.strip_prefix("::"))
    }

    /// A bare function or a class could be in any project.
    pub fn has_path(name: &str) -> bool {
        let place = TestName::parse(name).place;
        place.is_some_and(|place| place.contains('/') || Language::of(place.as_ref()).is_some())
    }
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
