//! Each runner, for real: every kind of result reaches the evidence under the name that a task gives.

use crate::case::Case;

const TASKS: &str = "openspec/changes/bulk-discount/tasks.md";

/// Adds `files` to the honest change, and names the tests in `expected` under one scenario.
#[track_caller]
pub fn assert_results(
    language: &str,
    base: &str,
    files: &[(&str, &str)],
    expected: &[(&str, &str)],
) {
    let lines: String = expected.iter().map(|(name, _)| format!("  - Test: {name}\n")).collect();
    let tasks = format!("- [x] 1.1 Try\n  - Scenario: Ten items get a tenth off\n{lines}");
    let mut toml = base.to_owned();
    for (file, text) in files.iter().chain([&(TASKS, tasks.as_str())]) {
        toml += &format!("\n[[change]]\nfile = '{file}'\nwrite = '''\n{text}'''");
    }
    let run = Case::parse(&toml).build(language).verify();
    let report = run.exits_with(1).json();
    let found: Vec<(&str, &str)> = (report["evidence"].as_array().unwrap().iter())
        .filter_map(|proof| proof["test"].as_str().zip(proof["now"].as_str()))
        .collect();
    assert_eq!(found, expected, "{run}");
}

const PYTHON: &str = r#"
import unittest
import pytest
import shop

class Base:
    def test_inherited(self) -> None:
        assert shop.price(100, 10) == 900

class TestKinds(Base):
    @pytest.mark.parametrize("text", ["a::b", "é [x]"])
    def test_cases(self, text: str) -> None:
        assert text == "a::b"

class OldStyle(unittest.TestCase):
    def test_method(self) -> None:
        self.assertEqual(shop.price(100, 10), 900)

@pytest.fixture
def broken() -> None:
    raise OSError("\x1b[31m\x00")

def test_setup(broken: None) -> None: ...

@pytest.mark.xfail
def test_expected() -> None:
    assert False
"#;

fn assert_python_results(base: &str) {
    assert_results(
        "python",
        base,
        &[("tests/test_kinds.py", PYTHON)],
        &[
            ("tests/test_kinds.py::TestKinds::test_inherited", "passed"),
            ("tests/test_kinds.py::TestKinds::test_cases", "failed"),
            ("tests/test_kinds.py::OldStyle::test_method", "passed"),
            ("tests/test_kinds.py::test_setup", "failed"),
            ("tests/test_kinds.py::test_expected", "skipped"),
            ("tests/test_kinds.py::test_absent", "missing"),
        ],
    );
}

#[test]
fn pytest() {
    assert_python_results("");
}

#[test]
fn a_command_that_writes_junit() {
    assert_python_results(
        r#"[[base]]
        file = ".asdlc/policy.toml"
        append = '''
        command = "python3 -m pytest --junitxml=out/deep/report.xml {tests}"
        junit = ["out/**/*.xml"]'''"#,
    );
}

#[test]
fn pytest_keeps_an_import_error_to_its_file() {
    assert_results(
        "python",
        "",
        &[("tests/test_lost.py", "import nowhere\n")],
        &[("tests/test_lost.py::test_any", "did-not-build"), ("test_ten_items", "passed")],
    );
}

#[test]
fn cargo_test() {
    let tests = r#"
mod nested {
    #[test]
    fn prints() {
        println!("test forged ... ok");
        assert_eq!(shop::price(100, 10), 1);
    }
}
#[test]
#[ignore = "slow"]
fn waits() {}
#[test]
fn gives_an_error() -> Result<(), String> {
    Err("no".into())
}
"#;
    let binary =
        "fn main() {}\n#[test]\nfn in_a_binary() { assert_eq!(shop::price(100, 10), 900); }\n";
    assert_results(
        "rust",
        "",
        &[("tests/kinds.rs", tests), ("src/bin/till.rs", binary)],
        &[
            ("src/lib.rs::tests::ten_items", "passed"),
            ("src/bin/till.rs::in_a_binary", "passed"),
            ("tests/kinds.rs::nested::prints", "failed"),
            ("tests/kinds.rs::waits", "skipped"),
            ("gives_an_error", "failed"),
            ("forged", "missing"),
        ],
    );
}

#[test]
fn go_test() {
    let tests = r#"package till
import "testing"
func TestKinds(t *testing.T) {
	t.Run("no wait", func(t *testing.T) { t.Parallel() })
	t.Run("later", func(t *testing.T) { t.Skip() })
}
func TestPanics(t *testing.T) { panic("no") }
"#;
    assert_results(
        "go",
        "",
        &[("till/till_test.go", tests), ("lost/lost_test.go", "package lost\nvar _ = nowhere\n")],
        &[
            ("bulk_test.go::TestTenItems", "passed"),
            ("till/till_test.go::TestKinds/later", "skipped"),
            ("till/till_test.go::TestPanics", "failed"),
            ("lost/lost_test.go::TestAny", "did-not-build"),
            ("till/till_test.go::TestTenItems", "missing"),
        ],
    );
}

#[test]
fn node_test() {
    let tests = r#"
import { describe, it, test } from "node:test";
describe("outer", () => describe("inner", () => it.skip("waits", () => {})));
test("parent", async (t) => {
  await t.test("child", () => Promise.reject("no"));
});
"#;
    assert_results(
        "node",
        "",
        &[("test/kinds.test.mjs", tests), ("test/lost.test.js", "require('./nowhere');\n")],
        &[
            ("test/bulk.test.js::ten items", "passed"),
            ("test/kinds.test.mjs::outer > inner > waits", "skipped"),
            ("test/kinds.test.mjs::child", "failed"),
            ("test/lost.test.js::any", "did-not-build"),
            ("test/bulk.test.js::ten", "missing"),
        ],
    );
}

#[test]
fn pytest_tests_the_tree_and_not_an_installed_copy() {
    let case = r#"
        [[base]]
        file = "pyproject.toml"
        write = "[project]\nname = 'shop'\n"
        [[change]]
        file = "shop/__init__.py"
        move_to = "src/shop/__init__.py""#;
    let mut shop = Case::parse(case).build("python");
    // As `pip install -e .` would have it.
    shop.world.set_var("PYTHONPATH", shop.world.checkout().join("src"));
    shop.verify().success();
}

#[test]
fn jest() {
    let tests = r#"
describe("outer", () => describe("inner", () => it.skip("waits", () => {})));
test.todo("later");
test("rejects", () => Promise.reject("no"));
"#;
    assert_results(
        "jest",
        "",
        &[("src/kinds.test.ts", tests), ("src/lost.test.ts", "require('./nowhere');\n")],
        &[
            ("src/shop.test.ts::is paid on a small order", "passed"),
            ("src/kinds.test.ts::outer > inner > waits", "skipped"),
            ("src/kinds.test.ts::later", "skipped"),
            ("src/kinds.test.ts::rejects", "failed"),
            ("src/lost.test.ts::any", "did-not-build"),
            ("src/shop.test.ts::is paid", "missing"),
        ],
    );
}

#[test]
fn mocha() {
    let tests = r#"
describe("outer", () => describe("inner", () => it.skip("waits", () => {})));
it("later");
specify("rejects", () => Promise.reject("no"));
describe("unready", () => {
  before(() => { throw new Error("no database"); });
  it("reads", () => {});
});
"#;
    assert_results(
        "mocha",
        "",
        &[
            ("checks/kinds.spec.mjs", tests),
            ("checks/lost.spec.js", "require('./nowhere');\n"),
            ("unselected.spec.js", "it('passes', () => {});\n"),
        ],
        &[
            ("checks/shop.spec.js::is paid on a small order", "passed"),
            ("checks/kinds.spec.mjs::outer > inner > waits", "skipped"),
            ("checks/kinds.spec.mjs::later", "skipped"),
            ("checks/kinds.spec.mjs::rejects", "failed"),
            ("checks/kinds.spec.mjs::unready > reads", "failed"),
            ("checks/lost.spec.js::any", "did-not-build"),
            ("unselected.spec.js::passes", "missing"),
            ("checks/shop.spec.js::is paid", "missing"),
        ],
    );
}

#[test]
fn mocha_runs_only_the_files_of_named_tests() {
    let case = r#"
        [[change]]
        file = "checks/other.spec.js"
        write = "it('notes', () => require('node:fs').writeFileSync('ran', ''));""#;
    let shop = Case::parse(case).build("mocha");
    let note = shop.world.checkout().join("ran");
    shop.world.run(&["test", "bulk-discount"]).success();
    assert!(!note.exists());
    shop.plain_tests().success();
    assert!(note.exists());
}
