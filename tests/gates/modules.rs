//! The real Maven on a reactor of several modules, started as the gates start it.

use std::fs;

use asdlc::internal::runners::{Cause, Finished, Outcome, Runner, Selection, Status, TestRun};
use camino::Utf8PathBuf;
use xtask::world::World;

use crate::case::Case;

const CORE_TEST: &str = r#"package shop;
import org.junit.*;
import org.junit.runners.Parameterized;
@org.junit.runner.RunWith(Parameterized.class)
public class CoreTest {
    @Parameterized.Parameters(name = "of {0}") public static Object[] counts() { return new Object[] {1, 2}; }
    @Parameterized.Parameter public int count;
    @Test public void counts1() { Assert.assertEquals(1, count); }
    @Test public void crashes() { Core.share(0); }
    @Test @Ignore public void waits() {}
}"#;
const APP_TEST: &str = r#"package shop;
public class AppTest {
    @org.junit.Test public void shares() { org.junit.Assert.assertEquals(3, Core.share(2)); }
}"#;
const CORE: &str =
    "package shop;\npublic class Core { public static int share(int n) { return 6 / n; } }";

/// `app` needs `core`, and `late` needs `lost`, which does not compile. The wrapper cannot work.
fn reactor() -> World {
    let world = Case::default().build("maven").world;
    world.git(&["rm", "-r", "src"]);
    let modules = [("lost", None), ("late", Some("lost")), ("core", None), ("app", Some("core"))];
    let listed: String = modules.iter().map(|it| format!("<module>{}</module>", it.0)).collect();
    let pom = (world.read("pom.xml"))
        .replace(
            "<properties>",
            &format!("<packaging>pom</packaging><modules>{listed}</modules><properties>"),
        )
        .replace("org.junit.jupiter", "junit")
        .replace("junit-jupiter", "junit")
        .replace("debian", "4.x");
    world.write("pom.xml", pom);
    let named = |name| {
        format!(
            "<groupId>test.example</groupId><artifactId>{name}</artifactId><version>1</version>"
        )
    };
    for (name, needed) in modules {
        let needs = needed.map(|it| format!("<dependency>{}</dependency>", named(it)));
        let pom = format!(
            "<project><modelVersion>4.0.0</modelVersion><parent>{}</parent>{}\
             <dependencies>{}</dependencies></project>",
            named("shop"),
            named(name),
            needs.unwrap_or_default()
        );
        world.write(&format!("{name}/pom.xml"), pom);
    }
    world.write("lost/src/main/java/Lost.java", "class Lost extends Nowhere {}");
    world.write("late/src/test/java/LateTest.java", "class LateTest {}");
    world.write("core/src/main/java/shop/Core.java", CORE);
    world.write("core/src/test/java/shop/CoreTest.java", CORE_TEST);
    world.write("app/src/test/java/shop/AppTest.java", APP_TEST);
    world.write("mvnw", "echo cannot download Maven; exit 1");
    world
}

fn run(world: &World, modules: &[Utf8PathBuf]) -> TestRun {
    let runner = Runner::named("maven").unwrap();
    let invocations = runner.invocations(&Selection::All, &[], modules, &world.root().join("tmp"));
    let mut runs = invocations.iter().map(|invocation| {
        let mut command = world.program(&invocation.argv[0]);
        let ended = command.args(&invocation.argv[1..]).output().unwrap();
        runner.parse(
            Finished {
                code: ended.status.code(),
                timed_out: false,
                output: &String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()),
                reports: &[fs::read_to_string(&invocation.reports[0]).unwrap()],
                workspace: &world.checkout(),
            },
            modules,
        )
    });
    runs.find(|run| run.status != Status::CouldNotStart).expect("Maven starts")
}

#[test]
fn no_module_hides_another_and_only_those_asked_for_are_tested() {
    let world = reactor();
    let core = |test| format!("core/src/test/java/shop/CoreTest.java::CoreTest::{test}");
    let app = "app/src/test/java/shop/AppTest.java::AppTest::shares";
    let all = run(&world, &[]);
    for (name, outcome) in [
        (app, Outcome::Passed),
        (&core("counts1[of 1]"), Outcome::Passed),
        (&core("counts1"), Outcome::Failed),
        (&core("waits"), Outcome::Skipped),
        (&core("absent"), Outcome::Missing),
        ("late/src/test/java/LateTest.java::LateTest::any", Outcome::DidNotBuild),
    ] {
        assert_eq!(all.outcome_of(name), outcome, "{name}: {all:#?}");
    }
    let why = |test| {
        let failure = all.failure(&core(test)).unwrap();
        let (file, line) = failure.origin.unwrap();
        (failure.cause, file.as_str(), line)
    };
    assert_eq!(
        why("counts1[of 2]"),
        (Cause::Assertion, "core/src/test/java/shop/CoreTest.java", 8)
    );
    assert_eq!(why("crashes[of 1]"), (Cause::Crash, "core/src/main/java/shop/Core.java", 2));

    // A mutant of the same size and time as the source that was compiled.
    let source = world.checkout().join("core/src/main/java/shop/Core.java");
    let written = source.metadata().unwrap().modified().unwrap();
    fs::write(&source, CORE.replace('6', "8")).unwrap();
    fs::File::open(source).unwrap().set_modified(written).unwrap();
    let only_app = run(&world, &["app".into()]);
    assert_eq!(only_app.results, [(app.to_owned(), Outcome::Failed)].into(), "{}", only_app.output);
    assert_eq!(only_app.exit_code, Some(1));
}
