use camino::Utf8Path;

use super::*;
use crate::config::{Layers, POLICY_PATH};
use crate::git::{Edit, Repo};
use crate::sandbox::Isolation;

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/// Gives `look` the recipe that a container would have for a tree of these files.
fn with_recipe<T>(files: &[(&str, &str)], look: impl FnOnce(&Recipe, &ProjectTree) -> T) -> T {
    let dir = tempfile::tempdir().unwrap();
    let repo = Repo::mirror(&Utf8Path::from_path(dir.path()).unwrap().join("r"), "none").unwrap();
    let edits = files.iter().map(|(path, text)| Edit::Write(path.into(), text.as_bytes().into()));
    let tree = repo.edit(&EMPTY_TREE.parse().unwrap(), edits).unwrap();
    let policy = repo.read(&tree, POLICY_PATH.as_ref()).unwrap();
    let settings = Layers::default().with_policy(policy.as_deref()).unwrap().settings();
    let project = ProjectTree::new(&repo, &tree).unwrap();
    look(&Recipe::new(&settings, Isolation::Container, &project), &project)
}

fn detected(files: &[(&str, &str)]) -> String {
    with_recipe(files, |recipe, project| {
        let commands = recipe.commands(project).unwrap();
        Vec::from_iter(commands.into_iter().map(|command| command.text)).join("\n")
    })
}

#[test]
fn each_project_is_installed_in_its_folder_and_a_workspace_only_once() {
    let needs = r#"{"dependencies": {"a": "1"}}"#;
    let files = [
        ("api/requirements.txt", "flask"),
        ("api/app.py", ""),
        ("engine/go.mod", ""),
        ("engine/go.sum", ""),
        ("web/package.json", r#"{"workspaces": ["*"]}"#),
        ("web/package-lock.json", ""),
        ("web/ui/package.json", needs),
        ("web/ui/a.test.js", ""),
    ];
    let commands = detected(&files);
    let with = |words: &str| Vec::from_iter(commands.lines().filter(|it| it.contains(words)));
    assert_eq!(with("npm"), ["cd './web' || exit 127; npm ci --no-audit --no-fund"]);
    assert_eq!(with("go mod"), ["cd './engine' || exit 127; go mod download"]);
    assert!(
        with("-r 'req")[0].starts_with("cd './api' || exit 127; export ASDLC_VENV=\"$PWD/.venv")
    );

    let policy = "[[projects]]\npath = 'api'\n[[projects]]\npath = 'engine'\nsetup = ['make deps']";
    let commands = detected(&[&files[..], &[(POLICY_PATH, policy)]].concat());
    assert!(commands.ends_with("pytest\ncd './engine' || exit 127; make deps"), "{commands}");
    assert!(!commands.contains("go mod") && !commands.contains("npm"), "{commands}");

    let (inputs, tools) = with_recipe(&files[..4], |recipe, project| {
        (
            recipe.inputs(project).unwrap(),
            recipe.toolchains.iter().map(|it| it.program).collect::<Vec<_>>(),
        )
    });
    assert!(inputs.contains("api/requirements.txt") && inputs.contains("engine/go.sum"));
    assert!(!inputs.contains("app.py"));
    assert!(tools.contains(&"python3") && tools.contains(&"go"), "{tools:?}");
}

#[test]
fn a_project_without_dependencies_needs_no_setup() {
    for files in [
        &[("tests/test_a.py", ""), ("pyproject.toml", "[tool.ruff]\n[project]\nname = 'a'")][..],
        &[("package.json", r#"{"dependencies": {}}"#), ("package-lock.json", "{}")],
        &[("Cargo.toml", ""), ("Cargo.lock", "[[package]]\nname = \"a\"")],
        &[("go.mod", "module a")],
    ] {
        assert_eq!(detected(files), "", "{files:?}");
    }
}

#[test]
fn the_lock_file_chooses_the_package_manager() {
    let package = ("package.json", "\u{feff}{\"devDependencies\": {\"a\": \"1\"}}\r\n");
    for (files, command) in [
        ([package, ("package-lock.json", "")], "npm ci"),
        ([package, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile"),
        ([package, ("yarn.lock", "__metadata:")], "yarn install --immutable"),
        ([("pyproject.toml", "[dependency-groups]\ntest = []"), ("uv.lock", "")], "--group test"),
        ([("pyproject.toml", ""), ("poetry.lock", "")], "poetry install"),
        ([("Cargo.toml", ""), ("Cargo.lock", "source = \"x\"")], "cargo fetch"),
        ([("go.mod", ""), ("go.sum", "")], "go mod download"),
        ([("pyproject.toml", "[project]\nname = 'a'"), ("src/a/b.py", "")], "-e '.[test,"),
    ] {
        assert!(detected(&files).contains(command), "{command}: {}", detected(&files));
    }
}

#[test]
fn pip_gets_what_the_tests_need_and_the_projects_words_stay_words() {
    let commands = detected(&[
        ("requirements.txt", ""),
        ("requirements-dev.txt", ""),
        ("requirements-docs.txt", ""),
        ("docs/requirements.txt", ""),
        ("pyproject.toml", "[project]\ndependencies = [\"a>1; os_name=='$(b)'\", '--target=/x']"),
    ]);
    let installs = commands.lines().filter_map(|line| Some(line.split_once("--no-user ")?.1));
    assert_eq!(
        Vec::from_iter(installs),
        [
            "-r 'requirements-dev.txt'",
            "-r 'requirements.txt'",
            r"'a>1; os_name=='\''$(b)'\'''",
            "pytest"
        ]
    );
}
