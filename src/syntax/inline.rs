//! Rust keeps tests inside source files. This tells the two halves of such a file apart.

use std::ops::Range;

use camino::Utf8Path;
use tree_sitter::Node;

use super::source::{MAX_DEPTH, children, is_comment};
use super::{Kind, Language, Source};

/// An item that exists only for tests, with its attributes.
pub(super) struct TestItem {
    pub range: Range<usize>,
    /// The inline modules around it.
    modules: Vec<String>,
}

pub fn may_hold_inline_tests(path: &Utf8Path, kind: Kind) -> bool {
    Language::of(path) == Some(Language::Rust) && kind == Kind::Production
}

/// For a file that changed. The contents matter only if it [`may_hold_inline_tests`].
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

/// For a file that changed. The contents matter only if it [`may_hold_inline_tests`].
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
        let source = Source::parse(path, text.as_bytes())?;
        let (end, missing) = end_of_module(&source, source.root(), &modules);
        let opening: String = missing.iter().map(|name| format!("mod {name} {{\n")).collect();
        text.insert_str(end, &format!("\n{opening}{item}\n{}", "}\n".repeat(missing.len())));
    }
    Some(text.into_bytes())
}

/// Where the innermost of `modules` that exists ends, and those that do not exist.
fn end_of_module<'a>(source: &Source, body: Node, modules: &'a [String]) -> (usize, &'a [String]) {
    let inner = modules.first().and_then(|name| {
        let is_it = |item: &Node| item.kind() == "mod_item" && source.field(*item, "name") == name;
        children(body).into_iter().find(is_it)?.child_by_field_name("body")
    });
    match inner {
        Some(inner) => end_of_module(source, inner, &modules[1..]),
        None if body.parent().is_none() => (source.text.len(), modules),
        None => (source.text[..body.end_byte()].rfind('}').unwrap_or(body.end_byte()), modules),
    }
}

#[derive(Default)]
struct Halves {
    production: String,
    tests: Vec<(Vec<String>, String)>,
}

impl Halves {
    fn of(path: &Utf8Path, bytes: Option<&[u8]>) -> Halves {
        let mut halves = Halves::default();
        let Some(source) = bytes.and_then(|bytes| Source::parse(path, bytes)) else {
            return halves;
        };
        let mut kept_from = 0;
        for TestItem { range, modules } in source.test_items() {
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

impl Source {
    pub(super) fn test_items(&self) -> Vec<TestItem> {
        let mut found = Vec::new();
        if self.language == Language::Rust {
            self.collect_test_items(self.root(), &[], &mut found);
        }
        found
    }

    fn collect_test_items(&self, body: Node, modules: &[String], found: &mut Vec<TestItem>) {
        let mut start = None;
        let mut for_tests = false;
        for node in body.named_children(&mut body.walk()) {
            if node.kind() == "inner_attribute_item" && is_for_tests(self.text_of(node)) {
                let whole = body.parent().map_or(0..self.text.len(), |_| {
                    node.start_byte()..body.end_byte().saturating_sub(1).max(node.end_byte())
                });
                found.retain(|item| item.range.end <= whole.start);
                return found.push(TestItem { range: whole, modules: modules.to_vec() });
            }
            if self.text_of(node).starts_with("//!") {
                continue;
            }
            let item_start = *start.get_or_insert(node.start_byte());
            if node.kind() == "attribute_item" {
                for_tests |= is_for_tests(self.text_of(node));
            } else if !is_comment(node) {
                if for_tests {
                    let range = item_start..node.end_byte();
                    found.push(TestItem { range, modules: modules.to_vec() });
                } else if let ("mod_item", Some(inner)) =
                    (node.kind(), node.child_by_field_name("body"))
                    && modules.len() < MAX_DEPTH
                {
                    let name = self.field(node, "name").to_owned();
                    self.collect_test_items(inner, &[modules, &[name]].concat(), found);
                }
                start = None;
                for_tests = false;
            }
        }
    }
}

fn is_for_tests(attribute: &str) -> bool {
    let attribute: String = attribute.split_whitespace().collect();
    let attribute = attribute.trim_start_matches(['#', '!', '[']);
    let needs_test = attribute.starts_with("cfg(all(")
        && ["(test,", ",test,", ",test)"].iter().any(|place| attribute.contains(place));
    attribute == "cfg(test)]" || needs_test || marks_a_test(attribute)
}

/// `#[test]`, `#[tokio::test]`, `#[rstest]`, `#[test_case(..)]` and their like.
pub(super) fn marks_a_test(attribute: &str) -> bool {
    let path = attribute.trim_start_matches(['#', '[']).split(['(', ']']).next();
    let name = path.and_then(|path| path.rsplit("::").next()).unwrap_or_default();
    ["test", "rstest", "test_case", "quickcheck", "proptest"].contains(&name.trim())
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
