//! What each language defines, and which of it is public.

use proptest::prelude::*;

use super::{Definition, SourceFile};

/// `+` marks what is public, and `!` what is required too.
fn listed(path: &str, code: &str) -> String {
    let source = SourceFile::parse(path.into(), code.as_bytes()).unwrap();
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
    let source = SourceFile::parse("a.rs".into(), code.as_bytes()).unwrap();
    assert_eq!(source.production_code(), code);
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn broken_code_gives_definitions_inside_the_file(
        path in r"a\.(rs|py|go|java|ts|js)",
        code in r#"(pub |fn |def |class |func |type |export |const |é|A|b|@c|#\[d\]|[(){}:;=,"\n ]|// é\n|/\*é\*/|# é\n){0,40}"#,
    ) {
        let source = SourceFile::parse(path.as_str().into(), code.as_bytes()).unwrap();
        prop_assert_eq!(source.production_code().len(), code.len());
        for definition in source.definitions(path.as_str().into()) {
            prop_assert!(*definition.lines.end() <= code.split('\n').count());
            prop_assert!(!definition.signature.contains('\n'));
        }
    }
}
