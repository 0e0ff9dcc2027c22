//! Some languages keep tests inside source files. This tells the two halves of such a file apart.

use camino::Utf8Path;

use super::{Kind, Language, SourceFile};
use crate::ecosystems::{InlineTest, InlineTests};

pub fn may_hold_inline_tests(path: &Utf8Path, kind: Kind) -> bool {
    kind == Kind::Production && inline_tests_of(path).is_some()
}

fn inline_tests_of(path: &Utf8Path) -> Option<&'static InlineTests> {
    Language::of(path)?.test_syntax().inline_tests()
}

/// Whether a changed file's product code differs. The contents matter only if it
/// [`may_hold_inline_tests`].
pub fn production_differs(
    path: &Utf8Path,
    kind: Kind,
    old: Option<&[u8]>,
    new: Option<&[u8]>,
) -> bool {
    if !may_hold_inline_tests(path, kind) {
        return kind == Kind::Production;
    }
    let old = Halves::of(path, old);
    let new = Halves::of(path, new);
    !same_lines(&old.production, &new.production)
}

/// Whether a changed file's tests differ. The contents matter only if it [`may_hold_inline_tests`].
pub fn tests_differ(path: &Utf8Path, kind: Kind, old: Option<&[u8]>, new: Option<&[u8]>) -> bool {
    if !may_hold_inline_tests(path, kind) {
        return kind == Kind::Test;
    }
    !same_lines(&Halves::of(path, old).test_text(), &Halves::of(path, new).test_text())
}

/// The base's production code with the head's tests. `None` means that there is no such file.
/// Support files come from the head, since new tests may need a new dependency.
pub fn lay_tests_over(
    path: &Utf8Path,
    kind: Kind,
    base: Option<&[u8]>,
    head: Option<&[u8]>,
) -> Option<Vec<u8>> {
    if kind != Kind::Production {
        return head.map(<[u8]>::to_vec);
    }
    if !tests_differ(path, kind, base, head) {
        return base.map(<[u8]>::to_vec);
    }
    let mut text = Halves::of(path, base).production;
    for (modules, item) in Halves::of(path, head).tests {
        let source = SourceFile::parse(path, text.as_bytes())?;
        text = (inline_tests_of(path)?.insert)(&source, &modules, &item);
    }
    Some(text.into_bytes())
}

#[derive(Default)]
struct Halves {
    production: String,
    tests: Vec<(Vec<String>, String)>,
}

impl Halves {
    fn of(path: &Utf8Path, bytes: Option<&[u8]>) -> Halves {
        let mut halves = Halves::default();
        let Some(source) = bytes.and_then(|bytes| SourceFile::parse(path, bytes)) else {
            return halves;
        };
        let mut kept_from = 0;
        for InlineTest { range, modules } in source.inline_tests() {
            halves.production += &source.text[kept_from..range.start];
            kept_from = range.end;
            halves.tests.push((modules, source.text[range].to_owned()));
        }
        halves.production += &source.text[kept_from..];
        halves
    }

    fn test_text(&self) -> String {
        self.tests.iter().flat_map(|(_, item)| [item.as_str(), "\n"]).collect()
    }
}

/// Adding or removing an item leaves blank lines behind.
fn same_lines(old: &str, new: &str) -> bool {
    fn lines(text: &str) -> impl Iterator<Item = &str> {
        text.lines().map(str::trim).filter(|line| !line.is_empty())
    }
    lines(old).eq(lines(new))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const CODE: &str = "//! Sums.\npub fn one() -> u8 { 1 }\nmod inner {\n    fn two() {}\n}\n";
    const TESTS: &str = "\n/// Doc.\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {}\n}\n";

    fn differ(old: &str, new: &str) -> (bool, bool) {
        let path = "src/lib.rs".into();
        let old = Some(old.as_bytes());
        let new = Some(new.as_bytes());
        (
            production_differs(path, Kind::Production, old, new),
            tests_differ(path, Kind::Production, old, new),
        )
    }

    #[test]
    fn each_half_of_a_rust_file_is_compared_alone() {
        let both = format!("{CODE}{TESTS}");
        assert_eq!(differ(CODE, &both), (false, true));
        assert_eq!(differ(&both, &both.replace("{ 1 }", "{ 2 }")), (true, false));
        assert_eq!(differ(CODE, &both.replace("cfg(test)", "cfg(not(test))")), (true, true));
        assert_eq!(
            differ(&both, &format!("\u{feff}{}", both.replace('\n', "\r\n"))),
            (false, false)
        );
    }

    #[test]
    fn tests_are_laid_into_the_module_that_they_came_from() {
        let head = CODE.replace("fn two() {}", "fn three() {}\n#[test]\nfn b() {}") + TESTS;
        let laid = lay_tests_over(
            "src/lib.rs".into(),
            Kind::Production,
            Some(CODE.as_bytes()),
            Some(head.as_bytes()),
        );
        let laid = String::from_utf8(laid.unwrap()).unwrap();
        assert!(laid.contains("fn two() {}\n\n#[test]\nfn b() {}\n}"), "{laid}");
        assert_eq!((differ(CODE, &laid), differ(&head, &laid)), ((false, true), (true, false)));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn laying_tests_never_changes_production_code(
            head in r"(#\[test\]\nfn [a-c]\(\) \{\}\n|fn é\(\) \{\}\n|// x\n|#\[cfg\(test\)\]\nuse a::b;\n){0,6}",
        ) {
            let laid = lay_tests_over("a.rs".into(), Kind::Production, Some(CODE.as_bytes()), Some(head.as_bytes()));
            prop_assert!(!production_differs("a.rs".into(), Kind::Production, Some(CODE.as_bytes()), laid.as_deref()));
        }
    }
}
