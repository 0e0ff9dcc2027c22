use proptest::prelude::*;

use anyhow::Result;

use super::manifests::ManifestFile;
use super::*;
use crate::config::Layers;
use crate::runners::Selection;

type Files<'a> = &'a [(&'a str, &'a str)];

fn listing(files: Files) -> Listing {
    let paths = files.iter().map(|(path, _)| path.into()).collect();
    Listing::new(paths, files.iter().map(|(path, text)| (path.into(), (*text).into())).collect())
}

fn projects(policy: &str, base: Listing) -> Result<Projects> {
    Projects::new(&Layers::default().with_policy(Some(policy.as_bytes()))?.settings(), base)
}

fn scope(projects: Projects, changed: &str) -> Scope {
    let mut scope = Scope::new(projects);
    scope.follow(&changed.split(' ').map(Into::into).collect::<Vec<_>>());
    scope
}

/// The projects that run when the files in `changed` do, however the manifests were saved.
#[track_caller]
fn affected(policy: &str, files: Files, changed: &str) -> String {
    let savers: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let all = savers.map(|saved| {
        let paths = files.iter().map(|(path, _)| path.into()).collect();
        let manifests = files.iter().map(|(path, text)| (path.into(), saved(text))).collect();
        scope(projects(policy, Listing::new(paths, manifests)).unwrap(), changed).to_string()
    });
    assert!(all.iter().all(|it| *it == all[0]), "{all:?}");
    all[0].clone()
}

/// Each start of a runner, as its folder and the end of its arguments.
fn launches(files: Files, changed: &str) -> Vec<(String, String)> {
    let scope = scope(projects("", listing(files)).unwrap(), changed);
    let all = scope.launches(&Selection::All, || Ok(listing(files))).unwrap();
    let words = |launch: &Launch| launch.invocations("/s".into())[0].argv.join(" ");
    all.iter().map(|launch| (launch.folder.to_string(), words(launch))).collect()
}

#[test]
fn a_build_script_that_writes_beside_the_sources_runs_again() {
    let is_touched = |script: &str| {
        let files = [("Cargo.toml", "[package]\nname = 'a'"), ("build.rs", script)];
        launches(&files, "src/lib.rs")[0].1.contains("touch -c ./build.rs; ")
    };
    assert!(is_touched(r#"fs::write("src/table.rs", table)"#));
    assert!(!is_touched(r#"fs::write(var("OUT_DIR"), table)"#));
}

const NPM: Files = &[
    ("package.json", r#"{"workspaces": {"packages": ["./apps/*", "libs/**", "!libs/old"]}}"#),
    ("apps/shop/package.json", r#"{"name": "shop", "dependencies": {"ui": "workspace:@a/ui@*"}}"#),
    ("apps/shop/test/a.test.js", ""),
    (
        "libs/deep/ui/package.json",
        r#"{"name": "@a/ui", "devDependencies": {"x": "file:../../core"}}"#,
    ),
    ("libs/deep/ui/a.test.js", ""),
    ("libs/core/package.json", r#"{"name": "core"}"#),
    ("libs/old/package.json", r#"{"name": "old"}"#),
    ("shared/rates.js", ""),
];

#[test]
fn a_change_reaches_its_dependants_and_a_shared_file_reaches_all() {
    let all = "apps/shop, libs/core, libs/deep/ui";
    for (changed, expected) in [
        ("apps/shop/a.js README.md", "apps/shop"),
        ("libs/deep/ui/a.js", "apps/shop, libs/deep/ui"),
        ("libs/core/a.js", all),
        ("package-lock.json", all),
        ("libs/old/a.js", all),
    ] {
        assert_eq!(affected("", NPM, changed), expected, "{changed}");
    }
    let pnpm = [
        ("package.json", "{}"),
        ("pnpm-workspace.yaml", "packages:\n  - 'apps/*'\n  - libs/deep/*\n"),
    ];
    let pnpm = [&NPM[1..], &pnpm].concat();
    assert_eq!(affected("", &pnpm, "libs/deep/ui/a.js"), "apps/shop, libs/deep/ui");
    assert_eq!(affected("[test]\nrunner = 'node'", NPM, "apps/shop/a.js"), "`node`");
}

#[test]
fn a_branch_can_add_projects_and_dependencies_and_take_none_away() {
    let after = |edits: Files, changed: &str| {
        let mut files = NPM.to_vec();
        files.retain(|(path, _)| edits.iter().all(|(edited, _)| edited != path));
        let change = listing(&[&files, edits].concat());
        scope(projects("", listing(NPM)).unwrap().joined_with(&change), changed).to_string()
    };
    let cut =
        [("apps/shop/package.json", "{}"), ("package.json", r#"{"workspaces": ["libs/core"]}"#)];
    assert_eq!(after(&cut, "libs/deep/ui/a.js"), "., apps/shop, libs/deep/ui");
    assert_eq!(after(&[("apps/new/package.json", "{}")], "apps/new/package.json"), "apps/new");
    let inside = [("libs/deep/ui/part/package.json", "{}")];
    assert_eq!(
        after(&inside, "libs/deep/ui/part/a.js"),
        "apps/shop, libs/deep/ui, libs/deep/ui/part"
    );
    let old_tests =
        [("apps/shop/test/package.json", "{}"), ("package.json", r#"{"workspaces": ["**"]}"#)];
    assert_eq!(after(&old_tests, "apps/shop/test/b.js"), "apps/shop", "they keep their runner");
    let claimed =
        [("package.json", r#"{"workspaces": ["shared"]}"#), ("shared/package.json", "{}")];
    assert_eq!(after(&claimed, "shared/rates.js"), "., apps/shop, libs/core, libs/deep/ui, shared");
}

#[test]
fn cargo_and_maven_start_once_in_their_workspace() {
    let root = "[package]\nname = 'cli'\n[dependencies]\nshort.workspace = true\n[workspace]\n\
        members = ['crates/*']\nexclude = ['crates/old']\n\
        [workspace.dependencies]\nshort = { package = 'pay', path = 'crates/pay' }\n";
    let cargo = [
        ("Cargo.toml", root),
        ("src/main.rs", ""),
        (
            "crates/pay/Cargo.toml",
            "[package]\nname = 'pay'\n[target.'cfg(unix)'.dev-dependencies]\nmoney = '1'\n",
        ),
        ("crates/pay/src/lib.rs", ""),
        ("crates/money/Cargo.toml", "[package]\nname = 'money'\n"),
        ("crates/money/src/lib.rs", ""),
        ("crates/old/Cargo.toml", "[package]\nname = 'old'\n"),
    ];
    assert_eq!(affected("", &cargo, "src/main.rs"), ".");
    assert_eq!(affected("", &cargo, "crates/money/src/lib.rs"), "., crates/money, crates/pay");
    assert_eq!(affected("", &cargo, "Cargo.lock"), "., crates/money, crates/pay");
    let [(folder, words)] = &launches(&cargo, "crates/pay/src/lib.rs")[..] else { panic!() };
    assert!(folder.is_empty() && words.ends_with("diagnostics --exclude=money --"), "{words}");

    let pom = |name: &str, rest: &str| {
        format!(
            "<?xml version='1.0'?>\n<project xmlns='urn:pom'>\n<artifactId>{name}</artifactId>{rest}</project>"
        )
    };
    let needs = |name: &str| {
        format!(
            "<dependencies><dependency><artifactId>{name}</artifactId></dependency></dependencies>"
        )
    };
    let parent = "<parent><artifactId>shop</artifactId></parent>";
    let managed = format!("<dependencyManagement>{}</dependencyManagement>", needs("shop-web"));
    let poms = [
        pom(
            "shop",
            &format!("<modules><module>libs</module><module>web/</module></modules>{managed}"),
        ),
        pom("libs", "<modules><module>\n pay </module><module>tax</module></modules>"),
        pom("shop-pay", parent),
        pom("shop-tax", parent),
        pom("shop-web", &(needs("${prefix}-pay") + parent)),
    ];
    let paths = ["pom.xml", "libs/pom.xml", "libs/pay/pom.xml", "libs/tax/pom.xml", "web/pom.xml"];
    let mut maven: Vec<(&str, &str)> = paths.into_iter().zip(poms.iter().map(|it| &**it)).collect();
    maven.extend([("libs/pay/src/main/java/A.java", ""), ("web/src/main/java/B.java", "")]);
    assert_eq!(affected("", &maven, "web/src/main/java/B.java"), "web");
    assert_eq!(affected("", &maven, "libs/pom.xml"), "libs/pay, libs/tax, web");
    let [(_, words)] = &launches(&maven, "libs/pay/src/main/java/A.java")[..] else { panic!() };
    assert!(words.ends_with("--also-make --projects ./libs/pay,./web"), "{words}");

    let in_profile =
        "<profiles><profile><modules><module>web</module></modules></profile></profiles>";
    let root = pom("shop", &format!("<modules><module>libs</module></modules>{in_profile}"));
    maven[0].1 = &root;
    let [(_, words)] = &launches(&maven, "libs/pay/src/main/java/A.java")[..] else { panic!() };
    assert!(!words.contains("--projects"), "{words}");
}

#[test]
fn jest_starts_where_its_settings_are() {
    let root = r#"{"workspaces": ["p/*"], "devDependencies": {"jest": "1"}}"#;
    let files = [
        ("package.json", root),
        ("jest.config.js", ""),
        ("test/whole.test.js", ""),
        ("p/a/package.json", "{}"),
        ("p/a/a.test.js", ""),
        ("p/b/package.json", "{}"),
        ("p/b/b.test.js", ""),
        ("p/own/package.json", "{}"),
        ("p/own/jest.config.ts", ""),
        ("p/own/c.test.js", ""),
    ];
    let [(root, shared), (own, _)] = &launches(&files, "p/a/a.js p/own/c.js")[..] else { panic!() };
    assert_eq!((root.as_str(), own.as_str()), ("", "p/own"));
    assert!(shared.ends_with(r"jest.json /test/whole\.test\.js /p/a/"), "{shared}");
}

const FOLDERS: Files = &[
    ("package.json", r#"{"devDependencies": {"husky": "9"}}"#),
    ("backend/requirements.txt", "flask\n-e ../lib\n"),
    ("backend/tests/test_a.py", ""),
    ("docs/package.json", "{}"),
    ("engine/go.mod", "// This module prices orders.\nmodule example.test/engine\n"),
    ("frontend/package.json", r#"{"scripts": {"test": "vitest"}}"#),
    ("lib/pyproject.toml", "[project]\nname = 'Shop_Lib'\n"),
    ("lib/src/shop/a.py", ""),
    ("proto/shop.proto", ""),
    ("tool/go.mod", "module example.test/tool\nrequire example.test/engine v0.0.0\n"),
    ("worker/pyproject.toml", "[project]\ndependencies = ['shop-lib>=1']\n"),
];

#[test]
fn folders_with_manifests_are_projects_unless_the_root_has_tests() {
    assert_eq!(
        projects("", listing(FOLDERS)).unwrap().to_string(),
        "backend (pytest), engine (go), frontend (vitest), lib (pytest), tool (go), worker (pytest)"
    );
    assert_eq!(affected("", FOLDERS, "lib/src/shop/a.py"), "backend, lib, worker");
    assert_eq!(affected("", FOLDERS, "engine/a.go"), "engine, tool");
    assert!(launches(FOLDERS, "backend/a.py")[0].1.contains("PYTHONPATH=\"$PWD\"/'lib/src'"));
    for root in [("pyproject.toml", ""), ("test/a.test.js", "")] {
        let found = projects("", listing(&[FOLDERS, &[root]].concat())).unwrap();
        assert!(found.sole_runner().is_some(), "{found}");
    }
}

#[test]
fn the_policy_adds_dependencies_and_its_mistakes_are_errors() {
    let policy = "[[projects]]\npath = './backend/'\n[[projects]]\npath = 'lib'\n\
        [[projects]]\npath = 'proto'\n[[projects]]\npath = 'frontend'\n\
        depends_on = ['backend', 'proto/shop.proto', 'docs']\n";
    assert_eq!(affected(policy, FOLDERS, "lib/a.py"), "backend, frontend, lib");
    assert_eq!(affected(policy, FOLDERS, "proto/shop.proto"), "frontend, proto");
    assert_eq!(affected(policy, FOLDERS, "docs/api.md"), "frontend");
    for (lines, words) in [
        ("path = '../a'", "not one path"),
        ("path = 'apps/*'", "not one path"),
        ("path = 'lib'\ndepends_on = ['libs']", "the nearest project is `lib`"),
        ("path = 'lib'\n[[projects]]\npath = 'lib/'", "listed twice"),
        ("path = 'lib'\nrunner = 'nose'", "not a test runner"),
        ("path = 'lib'\ncommand = 'make'", "without `projects.junit`"),
        ("path = 'lib'\n[[projects]]\npath = 'gem'", "`gem`, which use Ruby"),
    ] {
        let files = listing(&[FOLDERS, &[("gem/spec/a_spec.rb", "")]].concat());
        let error = projects(&format!("[[projects]]\n{lines}"), files).err().expect(lines);
        assert!(format!("{error:#}").contains(words), "{error:#}");
    }
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn no_text_in_a_manifest_is_fatal(
        name in "package\\.json|Cargo\\.toml|pom\\.xml|go\\.mod|pyproject\\.toml|pnpm-workspace\\.yaml",
        word in r"(\.\./|[*\[{}!é/.]|\$\{|a){0,6}",
        junk in r"\PC{0,20}",
    ) {
        let texts = [
            format!(r#"{{"name": "{word}", "workspaces": ["{word}"], "dependencies": {{"a": "{word}"}}}}"#),
            format!("[workspace]\nmembers = ['{word}']\nexclude = ['{word}']"),
            format!("<project><module>{word}</module><a><artifactId>{word}</artifactId></a></project>"),
            format!("module {word}{junk}"),
        ];
        for text in &texts {
            let inner = format!("a/{name}");
            prop_assert!(ManifestFile::tool_of(inner.as_ref()).is_some());
            let files = [(&*name, &**text), (&*inner, &**text), ("a/tests/test_a.py", "")];
            let found = projects("", listing(&files)).unwrap();
            prop_assert!(scope(found, "a/tests/test_a.py").iter().next().is_some());
        }
    }
}
