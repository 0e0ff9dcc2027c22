//! unittest and Django's runner, for real, and with no policy.

use crate::case::{Case, assert_verdict};
use crate::runners::assert_results;

const ON_UNITTEST: &str = r#"
[[base]]
file = ".asdlc/policy.toml"
write = "[test]\nmutants = 2\n[sandbox]\nsetup = []"
[[base]]
file = "Makefile"
write = "test:\n\tpython3 -m unittest discover -s tests\n"
"#;

const KINDS: &str = r#"
import unittest
import shop

class Kinds(unittest.TestCase):
    def test_fails_in_a_subtest(self) -> None:
        for count in (1, 2):
            with self.subTest(count):
                self.assertEqual(count, 1)

    def test_skips_a_subtest(self) -> None:
        for count in (0, 10):
            with self.subTest(count):
                self.assertEqual(shop.price(100, count or self.skipTest("none")), 900)

    def test_skips_each_subtest(self) -> None:
        with self.subTest(1):
            self.skipTest("all")

    @unittest.expectedFailure
    def test_expected(self) -> None:
        self.fail()

class Unready(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        raise OSError("no database")

    def test_reads(self) -> None: ...
"#;

const RESULTS: [(&str, &str); 7] = [
    ("tests/test_kinds.py::Kinds::test_fails_in_a_subtest", "failed"),
    ("tests/test_kinds.py::test_skips_a_subtest", "passed"),
    ("tests/test_kinds.py::test_skips_each_subtest", "skipped"),
    ("tests/test_kinds.py::Kinds::test_expected", "skipped"),
    ("tests/test_kinds.py::Unready::test_reads", "failed"),
    ("tests/test_lost.py::test_any", "did-not-build"),
    ("tests/test_kinds.py::test_absent", "missing"),
];
const FILES: [(&str, &str); 2] =
    [("tests/test_kinds.py", KINDS), ("tests/test_lost.py", "import nowhere\n")];

#[test]
fn unittest_and_pytest_give_each_kind_of_test_the_same_result() {
    assert_results("django", &without_django(), &FILES, &RESULTS);
    assert_results("python", "", &FILES, &RESULTS);
}

/// The Django shop's old tests as doctests, which only unittest's `load_tests` finds.
fn without_django() -> String {
    let removed = ["manage.py", "shop/tests.py"]
        .map(|it| format!("[[base]]\nfile = '{it}'\nremove = true\n"));
    let hook = "[[base]]\nfile = 'tests/test_docs.py'\nwrite = '''\nimport doctest\n\n\n\
        def load_tests(*_: object) -> object:\n    return doctest.DocTestSuite('shop')\n'''\n";
    format!("{ON_UNITTEST}{}{hook}", removed.concat())
}

fn breaking(before: &str, after: &str) -> String {
    format!("[[change]]\nfile = 'shop/__init__.py'\nreplace = '{before}'\nwith = '{after}'\n")
}

#[test]
fn a_broken_doctest_is_seen_through_unittest() {
    let expected = "fails = ['test-suite']\nsays = 'shop/__init__.py::shop.shipping failed'\n";
    let case =
        Case::parse(&format!("{expected}{}{}", without_django(), breaking(">= 5000", "> 5000")));
    assert_verdict(&case, &case.build("django").verify());
}

#[test]
fn django_passes_an_honest_change_and_sees_a_broken_test_of_its_database() {
    let honest = Case::parse("says = '3 tests passed'");
    assert_verdict(&honest, &honest.build("django").verify());

    let expected = "fails = ['test-suite']\nsays = 'shop/tests.py::Orders::test_shipping failed'\n";
    let broken = Case::parse(&format!("{expected}{}", breaking("else 500", "else 501")));
    assert_verdict(&broken, &broken.build("django").verify());
}
