use proptest::prelude::*;

use camino::Utf8Path;

use super::Classifier;
use crate::config::Layers;
use crate::git::{Edit, Oid, Repo};
use crate::syntax::Kind::{self, *};

const PY_TEST: &str = "def test_a():\n    assert 1 + 1 == 2\n";
const JS_TEST: &str = "it('adds', () => { expect(1 + 1).toBe(2); });\n";

/// For a base that holds `files`. Each entry gives one text to all the paths that it names.
fn classifier(files: &[(&str, &str)]) -> Classifier {
    let folder = tempfile::tempdir().unwrap();
    let root = Utf8Path::from_path(folder.path()).unwrap();
    let made = std::process::Command::new("git").args(["init", "-q", root.as_str()]).status();
    assert!(made.unwrap().success());
    let repo = Repo::discover(root).unwrap().unwrap();
    let empty = Oid::try_from(repo.git(["write-tree"]).unwrap().line().unwrap()).unwrap();
    let writes = files.iter().flat_map(|(paths, text)| {
        paths.split_whitespace().map(|path| Edit::Write(path.into(), text.as_bytes().to_vec()))
    });
    Classifier::of_tree(&repo, &repo.edit(&empty, writes).unwrap()).unwrap()
}

#[track_caller]
fn assert_kind(classifier: &Classifier, kind: Kind, paths: &str) {
    for path in paths.split_whitespace() {
        assert_eq!(classifier.kind(path.into()), kind, "{path}");
    }
}

#[test]
fn names_decide_for_what_the_base_lacks() {
    let cases = [
        (Test, "tests/data/a.md conftest.py a/b_test.go src/a.spec.ts src/a/tests.rs"),
        (Test, "src/test/java/A.java pay/testdata/a.json src/__snapshots__/a.snap"),
        (Test, "tests/helpers.py shop/tests/data/a.json test/util.js fixtures/a.js e2e/pages.ts"),
        (Test, "spec/helper.js src/snapshots/a.snap app/fixtures/a.json cypress/e2e/a.cy.ts"),
        (Support, "README.md openspec/changes/x/tests/a.py a/Cargo.toml uv.lock docs/test.rst"),
        (Support, "requirements-dev.txt .gitignore docs/conf.py jest.config.js examples/a/b.go"),
        (Support, "mvnw a/pom.xml gradle/libs.versions.toml web/vite.config.ts"),
        (Production, "a/src/main/java/shop/fixtures/SpeedTest.java numpy/testing/utils.py"),
        (Production, "src/contest.py src/requirements.py a/fixtures/load.go rates.json"),
        (Production, "shop/snapshots/a.py app/fixtures/loader.py src/e2e/crypto.ts doc/man.go"),
        (Production, "src/snapshots/mod.rs snapshots/a.js lib/constraints.rb db/constraints.sql"),
    ];
    for (kind, paths) in cases {
        assert_kind(&Classifier::default(), kind, paths);
    }
}

#[test]
fn python_packages_are_product_code_whatever_they_are_called() {
    let base = classifier(&[
        ("web/__init__.py web/test/__init__.py web/test/client.py web/setup.py", ""),
        ("spec/__init__.py spec/parser.py fixtures/__init__.py docs/__init__.py", ""),
        ("web/snapshots/store.py web/tests/__init__.py web/tests/factories.py", ""),
        ("net/__init__.py net/test/__init__.py net/test/util.py web/db/__init__.py", ""),
        ("net/test/http_test.py spec/tests/test_parser.py net/dns_test.py", PY_TEST),
        ("lib/ab_test.py net/test.py", "def bucket(user):\n    return user % 2\n"),
        ("web/db/fixtures/users.py", "import pytest\n@pytest.fixture\ndef user(): pass\n"),
    ]);
    assert_kind(
        &base,
        Production,
        "web/test/client.py web/test/new.py web/setup.py spec/parser.py",
    );
    assert_kind(&base, Production, "fixtures/new.py docs/views.py web/snapshots/schema.json");
    assert_kind(&base, Production, "lib/ab_test.py net/test.py");
    assert_kind(&base, Test, "web/tests/factories.py net/test/util.py net/dns_test.py");
    assert_kind(&base, Test, "web/test/test_new.py web/snapshots/a.snap web/db/fixtures/users.py");
    assert_kind(&base, Support, "docs/index.md setup.py");
}

#[test]
fn what_product_code_imports_is_product_code() {
    let base = classifier(&[
        ("shop/__init__.py shop/test/clock.py shop/test/helpers.py shop/test_mode.py", ""),
        ("shop/cli.py", "from .test.server import serve\r\nimport os, shop.test_mode as mode\r\n"),
        ("shop/test/server.py", "from . import (\n    clock,\n)\n"),
        ("shop/main.py", "from shop import tests\n"),
        ("shop/test/test_cli.py shop/tests.py", PY_TEST),
        ("scripts/seed.py", "from shop.test import helpers\n"),
        (
            "src/index.ts",
            "export { a } from './test/index.js';\nconst b = require('../examples/b');",
        ),
        ("src/Button.stories.ts", "import { user } from '@/tests/users';\n"),
        ("src/test/index.ts src/tests/users.ts examples/b.js docs/render.js docs/site.css", ""),
        ("test/render.test.js", "import a from '../docs/render';\nimport '../examples/c';\n"),
        ("examples/c.js examples/d.js", ""),
        (
            "kit/src/lib.rs",
            "pub mod test;\nmod ab_test;\n#[cfg(test)]\n// Shared.\nmod fixtures;\n",
        ),
        ("kit/src/test/mod.rs", "pub fn start() {}\n#[cfg(test)]\nmod t { #[test] fn a() {} }\n"),
        ("kit/src/ab_test.rs kit/src/fixtures/mod.rs", ""),
    ]);
    assert_kind(&base, Production, "shop/test/server.py shop/test/clock.py shop/test_mode.py");
    assert_kind(
        &base,
        Production,
        "src/test/index.ts src/test/new.ts examples/b.js docs/render.js",
    );
    assert_kind(&base, Production, "kit/src/test/mod.rs kit/src/ab_test.rs examples/c.js");
    assert_kind(&base, Test, "shop/test/helpers.py shop/tests.py src/tests/users.ts");
    assert_kind(&base, Test, "kit/src/fixtures/mod.rs");
    assert_kind(&base, Support, "docs/site.css examples/d.js");
}

#[test]
fn a_test_beside_code_does_not_make_that_code_a_test() {
    let base = classifier(&[
        ("src/e2e/crypto.ts spec/parser.js packages/test/src/index.ts", ""),
        ("src/e2e/crypto.test.ts spec/parser.test.js web/spec/cart.js web/e2e/a.spec.ts", JS_TEST),
        ("web/package.json packages/test/package.json api/package.json", "{}"),
        ("web/e2e/pages.ts api/spec/openapi.yaml", ""),
    ]);
    assert_kind(&base, Production, "src/e2e/crypto.ts spec/parser.js packages/test/src/index.ts");
    assert_kind(&base, Production, "api/spec/openapi.yaml");
    assert_kind(&base, Test, "src/e2e/crypto.test.ts web/spec/cart.js web/e2e/pages.ts");
}

#[test]
fn the_policy_has_the_last_word() {
    let policy = "[test]\npaths = ['checks/', 'shop/*']\nproduct_paths = ['shop/tests', '*.yaml']";
    let settings = Layers::default().with_policy(Some(policy.as_bytes())).unwrap().settings();
    let classifier = Classifier::default().with_policy(&settings);
    assert_kind(&classifier, Test, "checks/a.py shop/a.py");
    assert_kind(&classifier, Production, "shop/tests/test_a.py");
    assert_kind(&classifier, Support, "openspec/config.yaml");
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn imports_stay_inside_the_repository(
        file in r"(src/|a/){0,2}b\.(py|ts|rs)",
        text in r#"(from |import |require\(|mod |\.\./|\./|@/|\.|['"();,\n]|é|a){0,14}"#,
    ) {
        let imports = super::names::imports_of(file.as_ref()).unwrap();
        for import in (imports.read)(file.as_ref(), &text, &|_| false) {
            prop_assert!(import.path.iter().all(|part| part != ".." && part != "/"));
        }
    }
}
