use proptest::prelude::*;

use super::*;

const PROJECT: &str = "[project]\nname = \"shop\"\n";
const PACKAGE: &str = "shop/__init__.py tests/test_cart.py docs/index.md openspec/config.yaml";
const INCLUDE: &str = "\n[tool.setuptools.packages.find]\ninclude = [\"shop\", \"shop.*\"]\n";
const INCLUDE_IN_CFG: &str =
    "[options]\npackages = find_namespace:\n\n[options.packages.find]\ninclude = shop, shop.*\n";

fn fixes(files: &[(&str, &str)], paths: &str) -> Vec<Fix> {
    let files = files.iter().map(|(name, text)| (name.into(), text.as_bytes().to_vec()));
    let list = || Ok(paths.split(' ').map(String::from).collect());
    build::fixes_of(files.collect(), &list).unwrap()
}

/// The file that is edited and its new text, which must need no second edit.
#[track_caller]
fn edited(files: &[(&str, &str)], paths: &str) -> (&'static str, String) {
    let [fix] = <[Fix; 1]>::try_from(fixes(files, paths)).unwrap();
    let after = [files, &[(fix.path, &fix.content)]].concat();
    assert!(fixes(&after, paths).is_empty(), "{}", fix.content);
    (fix.path, fix.content)
}

#[test]
fn discovery_is_replaced_by_what_it_found() {
    let added = |paths: &str| {
        let (_, text) = edited(&[("pyproject.toml", PROJECT)], paths);
        text.strip_prefix(PROJECT).unwrap().to_owned()
    };
    assert_eq!(added(PACKAGE), INCLUDE);
    assert_eq!(added("shop/cart.py helper.py _build/a my-tools/b.py .ci/c"), INCLUDE);
    assert_eq!(added("shop/a.py shop/v1.0/b.py"), INCLUDE);
    assert_eq!(
        added("shop/a.py shop/web/old-ui/b.py shop/2x/c.py"),
        format!("{INCLUDE}exclude = [\"shop.*-*\", \"shop.2x\", \"shop.2x.*\"]\n")
    );
    assert!(added("shop/a.py shop-stubs/a.pyi").contains("\"shop-stubs\", \"shop-stubs.*\""));
    assert_eq!(
        added("shop.py conftest.py noxfile.py tests/a.py"),
        "\n[tool.setuptools]\npy-modules = [\"shop\"]\n"
    );
}

#[test]
fn a_build_that_the_folder_cannot_affect_is_left_alone() {
    for paths in ["src/shop/a.py", "shop/a.py web/a.js", "a.py b.py", "openspec/__init__.py a.py"] {
        assert!(fixes(&[("pyproject.toml", PROJECT)], paths).is_empty(), "{paths}");
    }
    for (name, text) in [
        ("pyproject.toml", "[build-system]\nbuild-backend = 'hatchling.build'"),
        ("pyproject.toml", "[tool.setuptools]\npackages = ['shop']"),
        ("pyproject.toml", "[tool.setuptools]\npy-modules = []"),
        ("pyproject.toml", "[tool.setuptools]\npackage-dir = { '' = 'lib' }"),
        ("pyproject.toml", "[tool.setuptools.packages.find]\nnamespaces = false"),
        ("pyproject.toml", "[tool.setuptools.packages.find]\ninclude = ['shop*']"),
        ("pyproject.toml", "[tool.setuptools.packages.find]\nexclude = ['openspec*']"),
        ("pyproject.toml", "not TOML"),
        ("setup.cfg", "[options]\npackages = find:"),
        ("setup.cfg", "[options]\npackage-dir =\n  =lib"),
        ("setup.py", "setup(packages=find_packages())"),
        ("setup.py", "given = {'py_modules': ['a']}\nsetup(**given)"),
        ("setup.py", "setup(packages=find_namespace_packages('lib'))"),
    ] {
        let text = if name == "pyproject.toml" { format!("{PROJECT}{text}") } else { text.into() };
        assert!(fixes(&[("pyproject.toml", PROJECT), (name, &text)], PACKAGE).is_empty(), "{text}");
    }
    let tools = [("pyproject.toml", "[tool.black]\n"), ("setup.cfg", "[flake8]\n")];
    assert!(fixes(&tools, PACKAGE).is_empty());
    assert!(fixes(&[("setup.py", "setup(ext_modules=[a])")], PACKAGE).is_empty());
}

#[test]
fn setup_cfg_takes_the_edit_where_pyproject_would_change_more() {
    let tools = ("pyproject.toml", "[tool.black]\n");
    let expected = ("setup.cfg", INCLUDE_IN_CFG.to_owned());
    assert_eq!(edited(&[tools, ("setup.py", "setuptools.setup(name='a')")], PACKAGE), expected);
    assert_eq!(
        edited(&[("pyproject.toml", PROJECT), ("setup.py", "setup(**a)")], PACKAGE),
        expected
    );
    assert_eq!(
        edited(
            &[("setup.cfg", "[options]\ninstall_requires =\n  a\n\n# Lint\n[flake8]\n")],
            "a.py"
        )
        .1,
        "[options]\npy_modules = a\ninstall_requires =\n  a\n\n# Lint\n[flake8]\n"
    );
}

#[test]
fn a_finder_of_namespace_packages_gets_an_exclusion() {
    let cfg = "[options]\npackages = find_namespace:\n[options.packages.find]\nexclude =";
    let toml = "[tool.setuptools.packages.find]\nexclude = ";
    let inline = "[tool.setuptools]\npackages = ";
    let call = "setup(packages=find_namespace_packages";
    for (name, start, before, after) in [
        ("setup.cfg", cfg, " tests\n", " tests, @@\n"),
        ("setup.cfg", cfg, "\n\ttests\n", "\n\ttests\n\topenspec\n\topenspec.*\n"),
        ("pyproject.toml", toml, "['a']\n", "['a', @]\n"),
        (
            "pyproject.toml",
            toml,
            "[\n  'a',\n]\n",
            "[\n  'a',\n  \"openspec\",\n  \"openspec.*\",\n]\n",
        ),
        ("pyproject.toml", inline, "{ find = {} }\n", "{ find = { exclude = [@] } }\n"),
        ("setup.py", call, "())", "(exclude=[@]))"),
        ("setup.py", call, "('.', ('a',)))", "('.', ('a', @,)))"),
        ("setup.py", call, "(exclude=OTHERS))", "(exclude=[*(OTHERS), @]))"),
    ] {
        let after = after.replace("@@", "openspec, openspec.*");
        let after = after.replace('@', "\"openspec\", \"openspec.*\"");
        let text = format!("{start}{before}");
        assert_eq!(edited(&[(name, &text)], PACKAGE), (name, format!("{start}{after}")));
    }
}

#[test]
fn a_cargo_workspace_of_every_folder_excludes_it() {
    let all = "[workspace]\nmembers = [\"*\"]\nexclude = [\"target\"]\n";
    let (_, text) = edited(&[("Cargo.toml", all)], "a/Cargo.toml");
    assert_eq!(text, all.replace("\"target\"", "\"target\", \"openspec\""));
    assert!(fixes(&[("Cargo.toml", "[workspace]\nmembers = ['crates/*']")], "a").is_empty());
}

#[test]
fn other_lines_keep_their_bytes() {
    let original = "\u{feff}[project]\r\nname = 'shop'\nversion = '1'\r\n";
    let (_, text) = edited(&[("pyproject.toml", original)], PACKAGE);
    assert_eq!(text, format!("{original}{}", INCLUDE.replace('\n', "\r\n")));

    let fix = ignore::fix(b".*\r\n*.md".into()).unwrap();
    assert!(fix.content.starts_with(".*\r\n*.md\r\n\r\n# "), "{:?}", fix.content);
    assert!(ignore::fix(fix.content.into_bytes()).is_none());
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn an_edit_of_any_setup_cfg_is_the_last(lines in prop::collection::vec(prop::sample::select(vec![
        "[options]", "[metadata]", "[options.packages.find]", "packages = find_namespace:", "",
        "exclude =", "exclude = a,", "  tests", "\tb", "# c", "zip_safe: no", "é",
    ]), 0..9)) {
        let text = lines.join("\r\n");
        for fix in fixes(&[("setup.cfg", &text)], PACKAGE) {
            prop_assert!(fixes(&[("setup.cfg", &fix.content)], PACKAGE).is_empty(), "{fix:?}");
        }
    }
}
