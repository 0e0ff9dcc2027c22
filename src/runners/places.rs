//! Which folder a test's name points to.

use camino::Utf8Path;

use crate::ecosystems::TestName;
use crate::syntax::Language;

/// A test's name as seen from `folder`, if it says that the test lies there.
pub fn name_within<'n>(name: &'n str, folder: &Utf8Path) -> Option<&'n str> {
    let name = name.trim().trim_start_matches("./");
    if folder == "" {
        return has_path(name).then_some(name);
    }
    let rest = name.strip_prefix(folder.as_str())?;
    rest.strip_prefix('/').or(rest.strip_prefix("::"))
}

/// Whether a test's name has a path. A bare function or a class could be in any project.
pub fn has_path(name: &str) -> bool {
    let place = TestName::parse(name).place;
    place.is_some_and(|place| place.contains('/') || Language::of(place.as_ref()).is_some())
}
