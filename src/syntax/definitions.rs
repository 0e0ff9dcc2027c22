//! What a file defines: names, signatures, and which of them other packages can use.
//!
//! Only declarations are visited, never the bodies of functions, so no query has to be compiled.

mod go;
mod java;
mod python;
mod rust;
mod script;
mod usage;

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};

use camino::Utf8Path;
use tree_sitter::Node;

pub use self::usage::clues_to_use;
use super::source::{MAX_DEPTH, children, is_comment};
use super::{Language, Source};

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// The type that it belongs to.
    pub owner: Option<String>,
    pub role: Role,
    /// On one line, without comments, attributes, a body or a value.
    pub signature: String,
    /// Its attributes, decorators or annotations.
    pub attributes: String,
    /// Counted from 1, attributes included.
    pub lines: RangeInclusive<usize>,
    /// Code in another package can use it.
    pub public: bool,
    /// Whoever implements, builds or matches its owner has to name it.
    pub required: bool,
    /// Part of a Rust file's inline tests.
    pub for_tests: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Function,
    Type,
    Value,
    /// A field, or a variant of an enum.
    Field,
    /// Offers what is defined elsewhere: a re-export, a module, or a trait's implementation.
    Link,
}

impl Definition {
    pub fn full_name(&self) -> String {
        self.owner.iter().map(|owner| format!("{owner}.")).chain([self.name.clone()]).collect()
    }
}

impl Source {
    /// In the order of the file, each type before its members.
    pub fn definitions(&self, path: &Utf8Path) -> Vec<Definition> {
        let mut collector = Collector {
            source: self,
            path,
            tests: self.test_items().into_iter().map(|item| item.range).collect(),
            exported: script::names_exported_by_reference(self),
            attributes: Vec::new(),
            depth: 0,
            found: Vec::new(),
        };
        let public = match self.language {
            Language::Rust => !path.ends_with("main.rs") && !path.as_str().contains("src/bin/"),
            Language::Python => !path.iter().any(python::is_private),
            Language::Go => go::is_importable(self, path),
            Language::Java | Language::Script => true,
        };
        collector.descend(self.root(), Scope { owner: None, public, open: false });

        // Rust declares methods apart from their type.
        let mut found = collector.found;
        let is_hidden = |it: &&Definition| it.role == Role::Type && !it.public && !it.for_tests;
        let hidden: HashSet<String> = (found.iter().filter(is_hidden))
            .filter(|_| self.language == Language::Rust)
            .map(|it| it.name.clone())
            .collect();
        for definition in &mut found {
            definition.public &= !definition.owner.as_ref().is_some_and(|it| hidden.contains(it));
        }
        found
    }

    /// The text with comments, docstrings and inline tests blanked. Each line keeps its number.
    pub fn production_code(&self) -> String {
        let is_docstring = |node: Node| {
            self.language == Language::Python
                && node.kind() == "expression_statement"
                && node.named_child_count() == 1
                && node.named_child(0).is_some_and(|only| only.kind() == "string")
        };
        // These comments instruct a compiler or the kernel.
        let is_directive =
            |node| ["//go:", "// +build", "#!"].iter().any(|it| self.text_of(node).starts_with(it));
        let is_prose = |node| is_comment(node) && !is_directive(node) || is_docstring(node);
        let prose = outermost(self.root(), self.text.len(), is_prose);
        let tests = self.test_items().into_iter().map(|item| item.range);
        let mut bytes = self.text.clone().into_bytes();
        for range in prose.iter().map(Node::byte_range).chain(tests) {
            bytes[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// The nodes within `root` that start before `end` and are `wanted`, but none inside another.
fn outermost<'a>(root: Node<'a>, end: usize, wanted: impl Fn(Node<'a>) -> bool) -> Vec<Node<'a>> {
    let mut found = Vec::new();
    let mut cursor = root.walk();
    while cursor.node().start_byte() < end {
        if wanted(cursor.node()) {
            found.push(cursor.node());
        } else if cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
        }
    }
    found
}

fn is_attribute(node: Node) -> bool {
    matches!(node.kind(), "attribute_item" | "decorator" | "annotation" | "marker_annotation")
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    owner: Option<&'a str>,
    /// Whether anything in here can be public.
    public: bool,
    /// What is in here is public without saying so, as in an interface.
    open: bool,
}

/// What a language's module reads from one node.
struct Declaration<'a> {
    node: Node<'a>,
    name: &'a str,
    role: Role,
    /// Where the signature stops, if before the end of the node.
    body: Option<Node<'a>>,
    /// A part of the signature that means nothing to a caller.
    noise: Option<Node<'a>>,
    public: bool,
    required: bool,
}

impl<'a> Declaration<'a> {
    fn new(node: Node<'a>, name: &'a str, role: Role, public: bool) -> Self {
        Declaration { node, name, role, body: None, noise: None, public, required: false }
    }

    fn until(self, body: Option<Node<'a>>) -> Self {
        Declaration { body, ..self }
    }

    fn required(self, required: bool) -> Self {
        Declaration { required, ..self }
    }
}

struct Collector<'a> {
    source: &'a Source,
    path: &'a Utf8Path,
    tests: Vec<Range<usize>>,
    exported: HashSet<&'a str>,
    /// Those that stand before the node being visited.
    attributes: Vec<Node<'a>>,
    depth: usize,
    found: Vec<Definition>,
}

impl<'a> Collector<'a> {
    fn descend(&mut self, parent: Node<'a>, scope: Scope<'a>) {
        if self.depth == MAX_DEPTH {
            return;
        }
        self.depth += 1;
        for node in children(parent) {
            if is_attribute(node) {
                self.attributes.push(node);
                continue;
            }
            match self.source.language {
                Language::Rust => rust::visit(self, node, scope),
                Language::Python => python::visit(self, node, scope),
                Language::Go => go::visit(self, node, scope),
                Language::Java => java::visit(self, node, scope),
                Language::Script => script::visit(self, node, scope),
            }
            self.attributes.clear();
        }
        self.depth -= 1;
    }

    /// Adds a type, and then the members that its body holds.
    fn add_with_members(&mut self, declaration: Declaration<'a>, scope: Scope<'a>, open: bool) {
        let Declaration { name, body, public, .. } = declaration;
        self.add(declaration, scope);
        if let Some(body) = body {
            self.descend(body, Scope { owner: Some(name), public: scope.public && public, open });
        }
    }

    fn add(&mut self, declaration: Declaration<'a>, scope: Scope<'a>) {
        let Declaration { node, name, role, body, noise, public, required } = declaration;
        let mut attributes = std::mem::take(&mut self.attributes);
        if name.is_empty() {
            return;
        }
        let first_row = attributes.first().unwrap_or(&node).start_position().row;
        let end = body.map_or(node.end_byte(), |body| body.start_byte());
        let mut header = String::new();
        let mut from = node.start_byte();
        let is_left_out = |part| is_comment(part) || is_attribute(part) || Some(part) == noise;
        for part in outermost(node, end, is_left_out) {
            header += &self.source.text[from..part.start_byte()];
            header.push(' ');
            from = part.end_byte().min(end);
            attributes.extend(is_attribute(part).then_some(part));
        }
        header += &self.source.text[from..end];
        let attributes = Vec::from_iter(attributes.iter().map(|it| self.source.text_of(*it)));
        let for_tests = self.tests.iter().any(|range| range.contains(&node.start_byte()));
        self.found.push(Definition {
            name: on_one_line(name),
            owner: scope.owner.map(str::to_owned),
            role,
            signature: on_one_line(&header),
            attributes: attributes.join(" "),
            lines: first_row + 1..=node.end_position().row + 1,
            public: public && scope.public && !for_tests,
            required,
            for_tests,
        });
    }
}

/// The same text, however a formatter wrapped it.
fn on_one_line(text: &str) -> String {
    let mut line = crate::support::text::one_line(text);
    let tidy = [("( ", "("), (" )", ")"), (",)", ")"), ("{ ", "{"), (" }", "}"), (",}", "}")];
    for (loose, tight) in tidy {
        line = line.replace(loose, tight);
    }
    line.trim_end_matches([' ', ':', ';', ',', '=']).to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// `+` marks what is public, and `!` what is required too.
    fn listed(path: &str, code: &str) -> String {
        let source = Source::parse(path.into(), code.as_bytes()).unwrap();
        let line = |it: Definition| {
            let mark = [["-", "-"], ["+", "!"]][it.public as usize][it.required as usize];
            format!("{mark} {} | {}\n", it.full_name(), it.signature)
        };
        source.definitions(path.into()).into_iter().map(line).collect()
    }

    #[test]
    fn rust() {
        let code = "pub use a::b;\npub const N: u8 = 1;\npub enum E { A(u8) }\n\
            pub trait T { fn must(&self); fn may(&self) {} }\n\
            struct Hidden { pub x: u8 }\nimpl Hidden { pub fn get(&self) {} }\n\
            impl<X> T for a::Open<X> { fn must(&self) {} }\n\
            pub fn f(\n    a: u8, // why\n) -> u8 { a }\n\
            #[macro_export]\nmacro_rules! m { () => {} }\n#[cfg(test)]\nmod tests { pub fn t() {} }";
        insta::assert_snapshot!(listed("src/a.rs", code), @r"
        + a::b | pub use a::b
        + N | pub const N: u8
        + E | pub enum E
        ! E.A | A(u8)
        + T | pub trait T
        ! T.must | fn must(&self)
        + T.may | fn may(&self)
        - Hidden | struct Hidden
        - Hidden.x | pub x: u8
        - Hidden.get | pub fn get(&self)
        + Open.T | impl<X> T for a::Open<X>
        - Open.must | fn must(&self)
        + f | pub fn f(a: u8) -> u8
        + m | macro_rules! m
        - tests | mod tests
        - t | pub fn t()
        ");
    }

    #[test]
    fn python() {
        let code = "import os\nfrom typing import Any\nfrom .a import b\nLIMIT: int = 3\n\
            @dataclass\nclass A(Base):\n    name: str\n    def __init__(self, x=1):\n        pass\n    \
            def _hide(self): pass\nif os.name:\n    async def f(a) -> int:\n        def inner(): pass\n";
        insta::assert_snapshot!(listed("p/__init__.py", code), @r"
        + .a | from .a import b
        + LIMIT | LIMIT: int
        + A | class A(Base)
        ! A.name | name: str
        + A.__init__ | def __init__(self, x=1)
        - A._hide | def _hide(self)
        + f | async def f(a) -> int
        ");
    }

    #[test]
    fn go() {
        let code = "package p\nconst (\n A = 1\n b = 2\n)\ntype S[T any] struct { X int; io.Reader }\n\
            type I interface { Do() error }\ntype N int\nfunc (s *S[T]) Get() int { return 1 }\n\
            func (h hidden) Get() {}\n";
        insta::assert_snapshot!(listed("p/p.go", code), @r"
        + A | A
        - b | b
        + S | S[T any] struct
        + S.X | X int
        + S.Reader | io.Reader
        + I | I interface
        ! I.Do | Do() error
        + N | N int
        + S.Get | func (*S[T]) Get() int
        - hidden.Get | func (hidden) Get()
        ");
    }

    #[test]
    fn java() {
        let code = "public class A { private int x = 1; @Deprecated protected A(int x) {}\n\
            public enum E { ONE; public int n() { return 1; } }\n\
            public interface I { void must(); default void may() {} }\n record R(int a) {} }";
        insta::assert_snapshot!(listed("A.java", code), @r"
        + A | public class A
        - A.x | private int x
        + A.A | protected A(int x)
        + A.E | public enum E
        ! E.ONE | ONE
        + E.n | public int n()
        + A.I | public interface I
        ! I.must | void must()
        + I.may | default void may()
        - A.R | record R(int a)
        ");
    }

    #[test]
    fn typescript_and_commonjs() {
        let code = "export * from './a';\nexport const f = async (a: number) => a, n = 1;\n\
            export default class C { x = 1; private y() {} #z() {} get w(): number { return 1 } }\n\
            export interface I { a?: number; b(): void }\nenum E { A }\nfunction g() {}\nexport { g };";
        insta::assert_snapshot!(listed("a.ts", code), @r"
        + export | export * from './a'
        + f | f = async (a: number) =>
        + n | n
        + C | class C
        + C.x | x
        - C.y | private y()
        - C.#z | #z()
        + C.w | get w(): number
        + default | export default
        + I | interface I
        + I.a | a?: number
        ! I.b | b(): void
        - E | enum E
        - E.A | A
        + g | function g()
        + export | export {g}
        ");
        let code = "function A(x) {}\nA.prototype.run = function (y) {};\nfunction b() {}\n\
            module.exports = { A, c(z) {} };\nexports.d = (q) => q;";
        insta::assert_snapshot!(listed("a.js", code), @r"
        + A | function A(x)
        + A.run | A.prototype.run = function (y)
        - b | function b()
        + exports | module.exports
        + exports.A | A
        + exports.c | c(z)
        + d | exports.d = (q) =>
        ");
    }

    #[test]
    fn deep_nesting_does_not_exhaust_the_stack() {
        let code = "mod a {".repeat(20_000) + &"}".repeat(20_000);
        let source = Source::parse("a.rs".into(), code.as_bytes()).unwrap();
        assert_eq!(source.production_code(), code);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn broken_code_gives_definitions_inside_the_file(
            path in r"a\.(rs|py|go|java|ts|js)",
            code in r#"(pub |fn |def |class |func |type |export |const |é|A|b|@c|#\[d\]|[(){}:;=,"\n ]|// é\n|/\*é\*/|# é\n){0,40}"#,
        ) {
            let source = Source::parse(path.as_str().into(), code.as_bytes()).unwrap();
            prop_assert_eq!(source.production_code().len(), code.len());
            for definition in source.definitions(path.as_str().into()) {
                prop_assert!(*definition.lines.end() <= code.split('\n').count());
                prop_assert!(!definition.signature.contains('\n'));
            }
        }
    }
}
