use xtask::world::{Sample, World};

/// A checkout on a new branch, whose base has `files` beside the sample's own.
fn branched(files: &[(&str, &str)]) -> World {
    let world = World::without_runner(env!("CARGO_BIN_EXE_asdlc"), Sample::Python);
    world.write("shop/slug.py", "def slugify(title):\n    return title\n");
    files.iter().for_each(|(path, text)| world.write(path, text));
    world.commit("Add the shop");
    world.git(&["switch", "--quiet", "--create", "work"]);
    world
}

fn edit_the_slug(world: &World) {
    world.write("shop/slug.py", "def slugify(title):\n    return title.lower()\n");
    world.commit("Lower the slug");
}

fn level(world: &World) -> String {
    let json = world.run(&["assess", "--base", "main", "--json"]).success().json();
    json["level"].as_str().unwrap().to_owned()
}

#[test]
fn each_signal_has_its_reason() {
    let world = branched(&[]);
    world.write("shop/slug.py", "def slugify(title, width):\n    return title\n");
    world.write("shop/tidy.py", "def _tidy(db):\n    db.run('DROP TABLE drafts')\n");
    world.write("shop/large.py", "x = 1\n".repeat(200_000));
    world.write("tests/test_slug.py", "def test_slug(): pass\n");
    world.write("README.md", "# Shop\n");
    std::os::unix::fs::symlink("slug.py", world.checkout().join("shop/link")).unwrap();
    world.commit("Do much");
    insta::assert_snapshot!(world.run(&["assess", "--base", "main"]).success().stdout, @r"
    L3: it touches what guards people, money, data or the process
      L3 unreadable: shop/large.py is too large to read, so its effect is unknown
      L3 destructive-sql: shop/tidy.py:2 drops or deletes data
      L2 unreadable: shop/link is a symbolic link or a submodule, so its effect is unknown
      L2 public-api: shop/slug.py:1 changes the signature of the public `slugify`
      L0 docs: README.md changes only documents
      L0 added-tests: tests/test_slug.py only adds to tests
    ");
}

#[test]
fn the_base_says_how_widely_code_is_used() {
    let names = Vec::from_iter((0..10).map(|n| format!("shop/page {n}.py")));
    let users = Vec::from_iter(names.iter().map(|it| (&**it, "from shop.slug import slugify\n")));
    for (users, expected) in [(&users[1..], "L1"), (&users[..], "L2")] {
        let world = branched(users);
        world.git(&["config", "grep.lineNumber", "true"]);
        world.git(&["config", "color.ui", "always"]);
        edit_the_slug(&world);
        assert_eq!(level(&world), expected);
    }
}

#[test]
fn what_is_pub_in_a_rust_program_is_not_public() {
    for (path, expected) in [("src/cli/sort.rs", "L1"), ("src/sort.rs", "L2")] {
        let world = branched(&[
            ("Cargo.toml", "[package]\nname = 'paint'\n"),
            ("src/lib.rs", ""),
            ("src/cli/main.rs", ""),
            (path, "pub fn key() -> i32 { 0 }\n"),
        ]);
        world.write(path, "pub fn key() -> i64 { 0 }\n");
        world.commit("Widen the key");
        assert_eq!(level(&world), expected, "{path}");
    }
}

#[test]
fn a_refusal_is_an_access_rule_unless_it_is_only_caught() {
    for (path, code, expected) in [
        ("shop/load.py", "try:\n    read()\nexcept PermissionError:\n    skip()\n", "L1"),
        ("shop/load.py", "if guest:\n    raise PermissionError()\n", "L3"),
        ("shop/load.js", "if (guest) throw new PermissionError();\n", "L3"),
        ("shop/load.go", "package shop\nfunc load() error { return ErrPermissionDenied }\n", "L3"),
    ] {
        let world = branched(&[]);
        world.write(path, code);
        world.commit("Load it");
        assert_eq!(level(&world), expected, "{code}");
    }
}

#[test]
fn the_policy_of_the_base_adds_paths() {
    let world = branched(&[(".asdlc/policy.toml", "[risk]\nl2_paths = [\"shop/\"]\n")]);
    edit_the_slug(&world);
    assert_eq!(level(&world), "L2");

    let world = branched(&[(".asdlc/policy.toml", "[risk]\nl3_paths = [\"shop/[a\"]\n")]);
    let run = world.run(&["assess", "--base", "main"]);
    assert!(run.exits_with(2).stderr.contains("risk.l3_paths"), "{}", run.stderr);
}

#[test]
fn a_proposal_raises_the_level_and_its_intake_does_not() {
    let world = branched(&[]);
    world.write("openspec/changes/short-slugs/intake/old.sql", "DROP TABLE users;\n");
    world.write("openspec/changes/short-slugs/proposal.md", "## What Changes\n- Slugs are cut.\n");
    world.commit("Propose");
    assert_eq!(level(&world), "L1");

    world.write("openspec/changes/short-slugs/proposal.md", "## What Changes\n- A new endpoint.\n");
    world.commit("Propose more");
    assert_eq!(level(&world), "L2");
    world.run(&["assess", "long-slugs", "--base", "main"]).exits_with(2);
}
