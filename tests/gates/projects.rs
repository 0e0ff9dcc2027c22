//! Three projects in two languages: `api` (pytest), `web` (node) and `ui` (node), which `web`
//! needs. Each has a test that notes in a file that it ran.

use serde_json::Value;
use xtask::world::World;

use crate::case::{Case, Shop, assert_verdict};

const TASKS: &str = "openspec/changes/bulk-discount/tasks.md";
const PRICE: &str = "exports.price = (unit, count) => {\n  return unit * count;\n};\n";
const HEAD: &str =
    "const { test } = require('node:test');\nconst assert = require('node:assert');\n";

/// Checked out on the change's branch, which is still empty.
fn monorepo(policy: &str) -> Shop {
    let shop = Case { alone: true, ..Case::default() }.build("python");
    let world = &shop.world;
    world.git(&["switch", "main"]);
    std::fs::create_dir(world.checkout().join("api")).unwrap();
    world.git(&["mv", "shop", "tests", "pytest.ini", "api"]);
    world.write(
        "api/tests/test_note.py",
        "import os\n\n\ndef test_note() -> None:\n    print('api', file=open(os.environ['RAN'], 'a'))\n",
    );
    for (name, code) in [("ui", PRICE), ("web", "exports.price = require('../ui').price;\n")] {
        // Setup has nothing to install for a peer.
        let needs = if name == "web" { r#", "peerDependencies": {"ui": "*"}"# } else { "" };
        world.write(
            &format!("{name}/package.json"),
            format!("\u{feff}{{\"name\": \"{name}\"{needs}}}\r\n"),
        );
        world.write(&format!("{name}/index.js"), code);
        world.write(
            &format!("{name}/old.test.js"),
            format!(
                "{HEAD}test('two cost double', () => {{\n  require('node:fs').appendFileSync(process.env.RAN, '{name}\\n');\n  \
                 assert.equal(require('.').price(3, 2), 6);\n}});\n"
            ),
        );
    }
    let log = world.root().join("ran");
    world.write(".asdlc/policy.toml", format!("[test]\nmutants = 1\nenv.RAN = '{log}'\n{policy}"));
    world.commit("Split the shop");
    world.git(&["switch", "--force-create", "impl/bulk-discount"]);
    shop
}

fn name_tests(world: &World, ten: &str, nine: &str) {
    world.write(
        TASKS,
        format!(
            "- [x] 1.1 Discount\n  - Scenario: Ten items get a tenth off\n  - Test: {ten}\n\
             - [x] 1.2 No discount\n  - Scenario: Nine items pay in full\n  - Test: {nine}\n"
        ),
    );
}

fn discount_in(world: &World, project: &str) {
    let discount = "  if (count >= 10) return (unit * count * 9) / 10;\n  return";
    world.write(&format!("{project}/index.js"), PRICE.replace("  return", discount));
    let test = |title: &str, count: u32| {
        format!(
            "test('{title}', () => {{\n  assert.equal(require('.').price(100, {count}), 900);\n}});\n"
        )
    };
    let file = format!("{project}/bulk.test.js");
    world.write(&file, [HEAD, &test("ten", 10), &test("nine", 9)].concat());
    name_tests(world, &format!("{file}::ten"), &format!("{file}::nine"));
}

/// Commits and verifies. Gives the report, and the projects whose tests really ran.
#[track_caller]
fn verdict(shop: &Shop, fails: &[&str], says: &str) -> (Value, String) {
    let log = shop.world.root().join("ran");
    std::fs::write(&log, "").unwrap();
    shop.world.commit("Make the change");
    let run = shop.verify();
    let fails = fails.iter().map(ToString::to_string).collect();
    assert_verdict(&Case { fails, says: says.into(), ..Case::default() }, &run);
    let noted = std::fs::read_to_string(log).unwrap();
    let ran = std::collections::BTreeSet::from_iter(noted.lines());
    (run.json(), Vec::from_iter(ran).join(" "))
}

#[test]
fn a_change_runs_its_project_and_the_dependant_even_if_the_branch_cuts_the_tie() {
    let shop = monorepo("");
    discount_in(&shop.world, "ui");
    shop.world.write("CHANGELOG.md", "Ten items cost less.\n");
    let (report, ran) = verdict(&shop, &[], "2 of 2 named tests caught a fault");
    assert_eq!(ran, "ui web");
    assert_eq!(
        report["projects"],
        serde_json::json!([
            {"path": "api", "runner": "pytest", "ran": false, "reason": "the change does not affect it"},
            {"path": "ui", "runner": "node", "ran": true, "reason": "it changed"},
            {"path": "web", "runner": "node", "ran": true, "reason": "it depends on ui"},
        ])
    );

    shop.world.git(&["rm", "web/package.json"]);
    shop.world.write(
        "ui/index.js",
        shop.world.read("ui/index.js").replace("{\n", "{\n  if (unit < 5) return 0;\n"),
    );
    shop.world.write("ui/old.test.js", shop.world.read("ui/old.test.js").replace("2), 6", "2), 0"));
    verdict(&shop, &["test-suite", "test-weakening"], "web/old.test.js::two cost double failed");
}

#[test]
fn the_policy_ties_languages_together_and_gives_a_project_its_own_checks() {
    let check =
        |file: &str| format!("checks = [{{ name = 'lint', command = '! grep -r TODO {file}' }}]");
    let shop = monorepo(&format!(
        "[[projects]]\npath = 'api'\n{}\n[[projects]]\npath = 'ui'\n{}\n\
         [[projects]]\npath = 'web'\ndepends_on = ['api']\n",
        check("shop"),
        check("index.js"),
    ));
    let world = &shop.world;
    let code = "api/shop/__init__.py";
    let discount =
        "    if count >= 10:  # TODO\n        return unit * count * 9 // 10\n    return unit";
    world.write(code, world.read(code).replace("    return unit", discount));
    let test = |name: &str, count: u32| {
        format!("\n\ndef test_{name}() -> None:\n    assert shop.price(100, {count}) == 900\n")
    };
    world.write(
        "api/tests/test_bulk.py",
        ["import shop\n", &test("ten", 10), &test("nine", 9)].concat(),
    );
    name_tests(world, "api/tests/test_bulk.py::test_ten", "test_nine");
    let (report, ran) = verdict(&shop, &["project-checks"], "`api: lint` exited with code 1");
    assert_eq!(ran, "api web");
    assert_eq!(report["evidence"][0]["before"], "failed");
    assert!(report.to_string().contains("0 of 1 check passed"), "{report}");
}

#[test]
fn a_new_project_is_tested_and_a_removed_one_is_missed() {
    let shop = monorepo("");
    shop.world.write("kiosk/package.json", "{}");
    discount_in(&shop.world, "kiosk");
    let (_, ran) = verdict(&shop, &[], "on the base's code: 2 failed");
    assert_eq!(ran, "");

    shop.world.git(&["rm", "-r", "web"]);
    let (_, ran) = verdict(&shop, &["test-weakening"], "`two cost double` is gone");
    assert_eq!(ran, "web");
}
