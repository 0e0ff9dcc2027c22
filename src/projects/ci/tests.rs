//! What is read from CI: its checks, and the options of the test runner.

use proptest::prelude::*;

use crate::config::Layers;
use crate::projects::{Listing, Projects};

type Files<'a> = &'a [(&'a str, &'a str)];

const WORKFLOW: &str = ".github/workflows/ci.yml";
const PYTHON: (&str, &str) = ("pyproject.toml", "[project]\nname = 'shop'");
const RUST: (&str, &str) = ("Cargo.toml", "[package]\nname = 'shop'");

fn saved_as(files: Files, policy: &str, save: fn(&str) -> Vec<u8>) -> Projects {
    let paths = files.iter().map(|(path, _)| path.into()).collect();
    let contents = files.iter().map(|(path, text)| (path.into(), save(text))).collect();
    let settings = Layers::default().with_policy(Some(policy.as_bytes())).unwrap().settings();
    Projects::new(&settings, Listing::new(paths, contents)).unwrap()
}

/// What `look` sees, which must not depend on how the files were saved.
#[track_caller]
fn seen(files: Files, look: fn(&Projects) -> String) -> String {
    let savers: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let all = savers.map(|save| look(&saved_as(files, "", save)));
    assert!(all.iter().all(|it| *it == all[0]), "{all:#?}");
    all[0].clone()
}

#[track_caller]
fn checks(files: Files) -> String {
    seen(files, |it| format!("{}\nnot run: {:?}", it.check_commands(), it.checks.unknown))
}

/// The runner, and the command that an agent is told.
#[track_caller]
fn tests(files: Files) -> String {
    seen(files, |projects| {
        let guide = projects.naming_guide();
        format!("{projects}: {}", guide.split_once("with this instead:\n").unwrap_or_default().1)
    })
}

fn running(script: &str) -> String {
    let step = serde_json::json!({ "run": script });
    format!("on: push\njobs:\n  all:\n    runs-on: ubuntu-latest\n    steps:\n      - {step}\n")
}

#[test]
fn a_check_is_found_behind_each_launcher_and_changes_no_file() {
    let workflow = "on: [pull_request]\nenv: {SOURCES: src tests}\njobs:\n  lint:\n    \
        strategy: {matrix: {os: [ubuntu-latest, windows-latest], tool: [pylint]}}\n    \
        runs-on: ${{ matrix.os }}\n    steps:\n      \
        - run: uv run --group lint python -m black $SOURCES\n      \
        - run: ${{ matrix.tool }} $(git ls-files '*.py')\n      \
        - {run: pyflakes ., if: \"matrix.os == 'windows-latest'\"}\n      \
        - {run: bandit -r ., continue-on-error: true}\n      \
        - run: flake8 --exit-zero; make types; tox -e style; ./scripts/lint.sh\n      \
        - {uses: ./.github/actions/spell, with: {folder: docs}}\n      \
        - {uses: astral-sh/ruff-action@v3, with: {args: check --fix}}\n      \
        - {name: Lint the links, run: pip install linkcheck && linkcheck docs}\n      \
        - run: pydocstyle ${{ steps.changed.outputs.files }}\n";
    let files = [
        PYTHON,
        (WORKFLOW, workflow),
        (".github/workflows/nightly.yml", &running("yapf .").replace("push", "schedule")),
        (
            ".github/actions/spell/action.yml",
            "runs: {steps: [run: 'codespell -w ${{ inputs.folder }}']}",
        ),
        (
            "Makefile",
            "PACKAGE := shop\ntypes: tools\n\t@mypy \\\n  $(PACKAGE)\ntools:\n\t-pyright\n",
        ),
        ("tox.ini", "[testenv:style]\ncommands = isort {posargs:shop}\n"),
        ("scripts/lint.sh", "cd \"$(dirname \"$0\")/..\"\ncd web\n${PREFIX:-}ruff format .\n"),
    ];
    insta::assert_snapshot!(checks(&files), @r#"
    black --check src tests
    git ls-files -z -cod --exclude-standard -- '*.py' ':!openspec' | sort -z | uniq -zu | xargs -0 pylint
    mypy shop
    isort --check-only shop
    (cd './web' || exit 127; ruff format --check .)
    codespell docs
    ruff check --no-fix .
    not run: ["linkcheck docs", "pydocstyle"]
    "#);
}

#[test]
fn an_action_for_several_tools_gives_those_that_are_not_turned_off() {
    let workflow = running("pytest").trim_end().to_owned()
        + "\n      - uses: ricardochaves/python-lint@v1\n        with: {python-root-list: shop, \
           use-pylint: false, use-pycodestyle: false, use-mypy: false, use-isort: false, \
           extra-flake8-options: --select=E9}\n";
    let found = checks(&[PYTHON, (WORKFLOW, &workflow)]);
    assert!(found.starts_with("flake8 --select=E9 shop\nblack --check shop\nnot run"), "{found}");
}

#[test]
fn an_unknown_program_in_a_checking_mode_is_listed_as_not_run() {
    let workflow = running("python manage.py makemigrations --check; schema --check; schema load");
    let found = checks(&[PYTHON, (WORKFLOW, &workflow)]);
    assert_eq!(found, "python3 manage.py makemigrations --check\nnot run: [\"schema\"]");
}

#[test]
fn a_script_gets_its_arguments() {
    let workflow = running("sh scripts/check.sh src");
    let files = [PYTHON, (WORKFLOW, &workflow), ("scripts/check.sh", "TOP=$1; flake8 \"$TOP\"")];
    assert!(checks(&files).contains("flake8 src"), "{}", checks(&files));
}

#[test]
fn a_hook_gets_the_files_that_pre_commit_would_give_it() {
    let config = "exclude: |\n  (?x)^(\n    old/  # retired\n    |vendor/\n  )\nrepos:\n\
        - {repo: a, rev: v0.6.1, hooks: [{id: ruff, args: [--fix], files: ^src/}, {id: end-of-file-fixer}]}\n\
        - {repo: b, rev: v1.0, hooks: [{id: mypy, stages: [manual]}]}\n\
        - {repo: local, hooks: [{id: t, entry: poetry run mypy shop, pass_filenames: false}]}\n";
    insta::assert_snapshot!(checks(&[PYTHON, (".pre-commit-config.yaml", config)]), @r#"
    git ls-files -z -cod --exclude-standard -- '*.py' ':!openspec' | sort -z | uniq -zu | grep -zP -e '^src/' | grep -zvP -e '(?x)^(old/|vendor/)' | xargs -0 ruff check --no-fix --force-exclude
    mypy shop
    not run: ["end-of-file-fixer"]
    "#);
}

#[test]
fn each_ecosystem_knows_its_own_checkers() {
    let gitlab = "variables: {RUSTFLAGS: -D warnings}\nlint:\n  before_script: [!reference [.a, b]]\n  \
        script: [cargo +nightly fmt --all, cargo lint, just node go, ./mvnw -B spotless:check verify]\n";
    let files = [
        RUST,
        (".gitlab-ci.yml", gitlab),
        (".cargo/config.toml", "[alias]\nlint = 'clippy --all-targets --fix'"),
        ("justfile", "node:\n    npm run lint -- --quiet\ngo:\n    test -z \"$(gofmt -l .)\"\n"),
        (
            "package.json",
            r#"{"scripts": {"lint": "prettier --write . && tsc && eslint 'src/**'"}}"#,
        ),
    ];
    insta::assert_snapshot!(checks(&files), @r#"
    cargo fmt --check --all
    cargo clippy --all-targets -- -Dwarnings
    npx --no -- prettier --check .
    npx --no -- tsc --noEmit
    npx --no -- eslint 'src/**' --quiet
    found=$(gofmt -l .) && echo "$found" && [ -z "$found" ]
    mvn spotless:check
    not run: []
    "#);
}

#[test]
fn the_policys_checks_replace_those_of_ci() {
    let files = [PYTHON, (WORKFLOW, &running("ruff check ."))];
    let with = |policy| saved_as(&files, policy, |text| text.into()).check_commands();
    assert_eq!(with("[test]\nrunner = 'pytest'"), "ruff check --no-fix .");
    assert_eq!(with("checks = []"), "");
    assert_eq!(with("[[checks]]\nname = 'a'\ncommand = 'make lint'"), "make lint");
}

#[test]
fn python_tests_run_as_in_ci() {
    let with = |script: &str| {
        let tests = [("tests/test_a.py", ""), ("shop/cart.py", ""), ("requirements.txt", "django")];
        tests_of(script, &[&[PYTHON, ("README.md", "")], &tests[..]].concat())
    };
    assert_eq!(with("pytest tests/unit; pytest -m 'not slow'"), "pytest: ");
    assert!(with("pytest tests/test_a.py shop/cart.py").ends_with("*_test.py shop/cart.py'"));
    assert_eq!(with("pytest -m 'not network'"), "pytest: python3 -m pytest '-m=not network'");
    assert_eq!(
        with("pytest --doctest-modules shop; python -m doctest README.md"),
        "pytest: python3 -m pytest --doctest-modules --doctest-glob=README.md ./README.md ./shop ./tests"
    );
    assert_eq!(
        with("coverage run --source shop -m unittest discover -f -s tests"),
        "unittest: python3 -m unittest discover -s tests"
    );
    assert_eq!(
        with(
            "DJANGO_SETTINGS_MODULE=shop.ci SECRET=1 python site/manage.py test --parallel 4 shop"
        ),
        "django: DJANGO_SETTINGS_MODULE=shop.ci python3 site/manage.py test shop"
    );
}

fn tests_of(script: &str, files: Files) -> String {
    tests(&[files, &[(WORKFLOW, &running(script))]].concat())
}

#[test]
fn cargo_gets_the_widest_features_of_a_stable_job() {
    let workflow = "on: push\njobs:\n  test:\n    strategy:\n      matrix:\n        include:\n          \
        - {rust: stable, features: serde rayon}\n          - {rust: stable, features: std}\n          \
        - {rust: nightly, features: a b unstable}\n    steps:\n      \
        - {uses: dtolnay/rust-toolchain@master, with: {toolchain: '${{ matrix.rust }}'}}\n      \
        - run: cargo test --features \"${{ matrix.features }}\"\n      \
        - run: cargo +nightly test --all-features\n";
    let expected = "cargo: cargo test --workspace --features=serde,rayon";
    assert_eq!(tests(&[RUST, (WORKFLOW, workflow)]), expected);
    let expected = "cargo: cargo test --workspace --all-features";
    assert_eq!(tests_of("cargo nextest run --all-features", &[RUST]), expected);
}

#[test]
fn the_job_that_tests_says_which_system_packages_are_needed() {
    let workflow = "on: push\njobs:\n  docs:\n    steps:\n      - run: sudo apt install texlive\n  \
        test:\n    steps:\n      - run: |\n          \
        sudo apt-get -o Retries=3 install -y libpq-dev git- 'a;b' $(cat apt.txt)\n          tox\n";
    let files = [
        PYTHON,
        (WORKFLOW, workflow),
        ("apt.txt", "xvfb\nlibdbus-1-dev\n"),
        ("setup.cfg", "[tox:tox]\nenvlist = py\n[testenv]\ncommands = pytest"),
    ];
    let packages = seen(&files, |projects| super::system_packages(&projects.ci).join(" "));
    assert_eq!(packages, "libpq-dev xvfb libdbus-1-dev");
}

#[test]
fn go_gets_the_tags_that_only_add_tests() {
    let files = [
        ("go.mod", "module shop"),
        ("store_test.go", "//go:build integration && !lite\n"),
        ("lite_test.go", "//go:build lite\n"),
    ];
    let script = "go test -tags lite ./...; go test -tags=integration,unused ./...";
    assert_eq!(tests_of(script, &files), "go: go test -tags=integration ./...");
}

#[test]
fn launchers_that_call_themselves_come_to_an_end() {
    let files = [
        PYTHON,
        (WORKFLOW, &running("make a")),
        ("Makefile", "A = $(A) $(A)\na: a\n\tmake a; make a; sh test.sh $(A)\n\truff check\n"),
        ("test.sh", "sh test.sh; sh test.sh"),
    ];
    assert_eq!(checks(&files), "ruff check --no-fix\nnot run: []");
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn any_script_is_read(
        script in r#"(make |tox |hatch |run |uvx |python |-m |npm |cargo |ruff |@|-e |\$\{\{|\}\}|==|é|[ :;'=(]){0,10}"#
    ) {
        checks(&[PYTHON, (WORKFLOW, &running(&script)), ("Makefile", &format!("a:\n\t{script}"))]);
    }
}

#[test]
fn the_services_are_those_of_the_first_test_job_whose_ports_a_sandbox_can_have() {
    let workflow = "on: push
jobs:
  a_moved:
    services: { db: { image: mysql, ports: ['3307:3306'] } }
    steps: [{ run: pytest }]
  b_inside:
    container: python
    services: { db: { image: mariadb, ports: ['3306:3306'] } }
    steps: [{ run: pytest }]
  c_plain:
    strategy: { matrix: { pg: [17] } }
    env: { KEY: '${{ secrets.KEY }}' }
    services:
      db: { image: 'postgres:${{ matrix.pg }}', env: { POSTGRES_DB: shop }, ports: ['5432:5432'] }
    steps: [{ run: 'export DATABASE_URL=postgres://localhost/shop; pytest' }]
";
    let found = seen(&[PYTHON, (WORKFLOW, workflow)], |projects| {
        super::service_settings(&projects.ci).unwrap().to_string()
    });
    let expected = serde_json::json!({
        "services": [{ "image": "postgres:17", "env": { "POSTGRES_DB": "shop" } }],
        "test": { "env": { "DATABASE_URL": "postgres://localhost/shop" } },
    });
    assert_eq!(found, expected.to_string());
}

#[test]
fn a_service_of_compose_is_reached_at_its_own_port() {
    let workflow = running(
        "docker compose run -d -p 7777:5432 --name old db; \
         DATABASE_URL=postgres://localhost:7777/shop PGPORT=7777 SEED=7777 pytest",
    );
    let compose = "services:
  db: { image: 'postgres:15', ports: ['127.0.0.1:7777:5432'], environment: [POSTGRES_DB=shop] }
  mail: { image: mailpit, ports: ['1025:1025'] }
  web: { build: ., ports: ['8000:8000'] }
";
    let settings = |workflow: &str| {
        seen(&[PYTHON, (WORKFLOW, workflow), ("docker-compose.yml", compose)], |projects| {
            super::service_settings(&projects.ci).unwrap().to_string()
        })
    };
    let expected = serde_json::json!({
        "services": [{ "image": "postgres:15", "env": { "POSTGRES_DB": "shop" } }],
        "test": { "env": {
            "DATABASE_URL": "postgres://localhost:5432/shop", "PGPORT": "5432", "SEED": "7777",
        } },
    });
    assert_eq!(settings(&workflow), expected.to_string());

    let all = settings(&running("docker-compose up -d; PGPORT=7777 pytest"));
    assert_eq!((all.contains("mailpit"), all.matches("image").count()), (true, 2));
}

#[test]
fn packages_that_are_installed_after_the_tests_are_left_out() {
    let workflow = running("apt-get install -y libpq-dev; pytest; apt-get install -y mingw-w64");
    let found = seen(&[PYTHON, (WORKFLOW, &workflow)], |projects| {
        super::system_packages(&projects.ci).join(" ")
    });
    assert_eq!(found, "libpq-dev");
}
