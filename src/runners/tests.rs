use camino::Utf8Path;
use proptest::prelude::*;

use super::Outcome::*;
use super::*;

fn runner(name: &str) -> Runner {
    Runner::named(name).unwrap()
}

fn built_in() -> impl Iterator<Item = Runner> {
    crate::ecosystems::test_runners().map(Runner::BuiltIn)
}

fn junit() -> Runner {
    Runner::Command { command: "check {tests}".into(), junit: vec!["out/*.xml".into()] }
}

fn parse(runner: Runner, code: i32, output: &str, report: &str) -> TestRun {
    let reports: Vec<String> = [report.to_owned()].into_iter().filter(|r| !r.is_empty()).collect();
    let workspace = Utf8Path::new("/w");
    let reports = &reports;
    runner.parse(Finished { code: Some(code), timed_out: false, output, reports, workspace }, &[])
}

#[track_caller]
fn assert_outcomes(run: &TestRun, expected: &[(&str, Outcome)]) {
    let found: Vec<_> = expected.iter().map(|(name, _)| (*name, run.outcome_of(name))).collect();
    assert_eq!(found, expected, "{:#?}", run.results);
}

#[test]
fn messages_name_every_runner() {
    let names = Vec::from_iter(
        crate::ecosystems::runner_names("").split([',', ' ']).filter_map(Runner::named),
    );
    assert_eq!(names, Vec::from_iter(built_in()));
}

#[test]
fn a_stored_run_still_finds_its_tests_by_name() {
    let report = r#"<testsuite><testcase classname="t" name="test_x[1]" file="t.py"/></testsuite>"#;
    let stored = serde_json::to_string(&parse(runner("pytest"), 0, "", report)).unwrap();
    assert!(stored.contains(r#""naming":"Pytest""#), "{stored}");
    let run: TestRun = serde_json::from_str(&stored).unwrap();
    assert_eq!(run.outcome_of("t.py::test_x"), Passed);
}

#[test]
fn vitest_reports_files_that_fail_outside_their_tests() {
    let report = r#"{"testResults":[
        {"name":"/w/a.test.ts","status":"failed","message":"","assertionResults":[
            {"ancestorTitles":["retry"],"title":"waits","status":"passed","failureMessages":null},
            {"ancestorTitles":[],"title":"stops","status":"failed","failureMessages":[
                "AssertionError: expected 1 to be 2\n    at /w/a.test.ts:7:3\n    at file:///w/node_modules/x.js:1:1"]}]},
        {"name":"/w/b.test.ts","status":"failed","message":"Cannot find module","assertionResults":[]},
        {"name":"/w/c.test.ts","status":"failed","message":"","assertionResults":[
            {"ancestorTitles":[],"title":"after a failed hook","status":"skipped","failureMessages":[]}]}]}"#;
    let run = parse(runner("vitest"), 1, "", report);
    assert_outcomes(&run, &[("a.test.ts::retry > waits", Passed), ("b.test.ts::any", DidNotBuild)]);
    assert!(run.broken().eq(["a.test.ts::stops", "c.test.ts (ended abnormally)", "b.test.ts"]));
    let expected = Failure { cause: Cause::Assertion, origin: Some(("a.test.ts".into(), 7)) };
    assert_eq!(run.failure("a.test.ts::stops"), Some(expected));
}

#[test]
fn surefire_3_and_failsafe_reports_lead_to_files() {
    let report = "./a/src/test/java/shop/PayIT.java\n./b/src/test/java/shop/PayIT.java
\u{1}report ./b/target/failsafe-reports/TEST-shop.PayIT.xml
<testsuite><testcase classname='shop.PayIT' name='pays(int, String[])[1]'/>
<testcase classname='when it is down (1.5 s)' name='waits'><flakyFailure/></testcase></testsuite>
\u{1}report ./a/target/failsafe-reports/TEST-shop.PayIT.xml
<testsuite><testcase classname='shop.PayIT' name=''><error type='x.Down'/></testcase></testsuite>";
    let expected = [
        ("b/src/test/java/shop/PayIT.java::PayIT::pays[1]", Passed),
        ("b/src/test/java/shop/PayIT.java::PayIT::WhenDown::waits", Passed),
        ("b/src/test/java/shop/PayIT.java::PayIT::WhenDown::pays", Missing),
        ("a/src/test/java/shop/PayIT.java::PayIT::pays", DidNotBuild),
    ];
    assert_outcomes(&parse(runner("maven"), 0, "", report), &expected);
}

#[test]
#[cfg(unix)]
fn maven_deletes_its_own_output_and_nothing_else() {
    let kept = "pom.xml built/pom.xml new/pom.xml new/target/draft.txt tracked/pom.xml \
        tracked/target/Aim.java tracked/target/notes.txt linked/pom.xml elsewhere/notes.txt";
    let gone = "built/target/app.jar new/target/classes/A.class tracked/target/classes/old.txt \
        tracked/target/surefire-reports/TEST-A.xml";
    let folder = tempfile::tempdir().unwrap();
    let sh = xshell::Shell::new().unwrap();
    sh.change_dir(folder.path());
    for path in kept.split(' ').chain(gone.split(' ')).chain(["mvnw"]) {
        sh.write_file(path, "").unwrap();
    }
    sh.write_file(".gitignore", "target\n!/new/target\n").unwrap();
    std::os::unix::fs::symlink("../elsewhere", folder.path().join("linked/target")).unwrap();
    let run = |argv: &[&str]| {
        let path = std::env::var_os("PATH").unwrap();
        let command = sh.cmd(argv[0]);
        command.args(&argv[1..]).env_clear().env("PATH", path).quiet().run().unwrap();
    };
    run(&["git", "init", "--quiet"]);
    run(&["git", "add", "--force", "tracked/target/Aim.java", "tracked/target/surefire-reports"]);

    let argv = runner("maven").invocations(&Selection::All, &[], &[], ".".into()).remove(0).argv;
    run(&Vec::from_iter(argv.iter().map(String::as_str)));
    let all = kept.split(' ').chain(gone.split(' '));
    assert_eq!(Vec::from_iter(all.filter(|path| sh.path_exists(path))).join(" "), kept);
    assert!(sh.path_exists("linked/target/notes.txt"));
}

#[test]
fn a_build_that_fails_blames_the_code_only_if_it_got_that_far() {
    let status = |runner, output| parse(runner, 1, output, "./src/test/java/ATest.java").status;
    assert_eq!(status(runner("maven"), "[ERROR] COMPILATION ERROR"), Status::DidNotBuild);
    assert_eq!(
        status(runner("maven"), "[ERROR] Plugin a could not be resolved"),
        Status::CouldNotStart
    );
    assert_eq!(
        status(runner("gradle"), "Execution failed for task ':compileJava'"),
        Status::DidNotBuild
    );
    assert_eq!(status(runner("gradle"), "java.net.UnknownHostException"), Status::CouldNotStart);
}

#[test]
fn gradle_names_are_methods() {
    let report = r#"./a/src/test/kotlin/PayTest.kt
{"folder":"/w/a","class":"shop.PayTest$Late","method":"pays twice(int)[2]","result":"FAILURE","message":"org.opentest4j.AssertionFailedError\n\tat app//org.junit.A.fail(A.java:1)\n\tat app//shop.PayTest$Late.pays twice(PayTest.kt:9)"}"#;
    let run = parse(runner("gradle"), 0, "", report);
    let origin = Some(("a/src/test/kotlin/PayTest.kt".into(), 9));
    let failure = run.failure("a/src/test/kotlin/PayTest.kt::PayTest::Late::pays twice[2]");
    assert_eq!(failure, Some(Failure { cause: Cause::Assertion, origin }));
}

#[test]
fn pytest_names_cover_parameters_and_an_import_error_stays_in_its_file() {
    let report = r#"<testsuite>
        <testcase classname="" name="t.test_b" file="t/test_b.py"><error message="collection failure"/></testcase>
        <testcase classname="t.test_a" name="test_x[1]" file="t/test_a.py"/>
        <testcase classname="t.test_a" name="test_x[a::b]" file="t/test_a.py"><failure message="assert 0"/></testcase>
        <testcase classname="t.test_a.TestC" name="test_y" file="t/base.py"/>
        <testcase classname="t.test_a" name="test_z" file="t/test_a.py"><skipped type="pytest.xfail"/></testcase>
    </testsuite>"#;
    let expected = [
        ("t/test_a.py::test_x", Failed),
        ("./t/test_a.py::test_x[1]", Passed),
        ("t/test_a.py::TestC::test_y", Passed),
        ("test_z", Skipped),
        ("t/test_a.py::test", Missing),
        ("t/test_b.py::test_x", DidNotBuild),
    ];
    assert_outcomes(&parse(runner("pytest"), 1, "", report), &expected);
}

#[test]
fn an_early_exit_or_a_contradicted_report_is_not_green() {
    let passing = r#"<testsuite><testcase classname="a" name="b"/></testsuite>"#;
    let cargo = "     Running tests/a.rs (t/a-1)\n\nrunning 2 tests\ntest a ... ok\n";
    for run in [
        parse(runner("pytest"), 0, "", ""),
        parse(runner("pytest"), 0, "!!! _pytest.outcomes.Exit: done !!!", passing),
        parse(junit(), 1, "", passing),
        parse(junit(), 0, "", "<testsuite><testcase"),
        parse(runner("cargo"), 0, cargo, ""),
        parse(runner("jest"), 0, "", ""),
        parse(runner("gradle"), 0, "", "ended early"),
        parse(runner("maven"), 0, "[ERROR] a.SurefireBooterForkException: b", ""),
        parse(runner("go"), 0, r#"{"Action":"run","Package":"m","Test":"TestA"}"#, ""),
    ] {
        assert_eq!(run.broken().count(), 1, "{run:?}");
    }
    assert_eq!(parse(junit(), 127, "sh: check: not found", "").status, Status::CouldNotStart);
}

#[test]
fn cargo_names_find_tests_in_a_workspace() {
    let output = r#"{"reason":"compiler-artifact","target":{"src_path":"/w/pay/src/lib.rs"},"executable":"/w/t/pay-1"}
     Running unittests src/lib.rs (t/pay-1)

running 3 tests
test retry::tests::waits ... noise
ok
test retry::tests::stops - should panic ... FAILED
test tests::waits ... ignored, slow

failures:

---- retry::tests::stops stdout ----
test forged ... ok

failures:
    retry::tests::stops

test result: FAILED. 1 passed; 1 failed; 1 ignored
   Doc-tests pay

running 1 test
test pay/src/lib.rs - retry (line 3) ... ok

test result: ok. 1 passed; 0 failed"#;
    let run = parse(runner("cargo"), 101, &output.replace('\n', "\r\n"), "");
    let expected = [
        ("pay/src/retry.rs::tests::waits", Passed),
        ("pay/src/lib.rs::tests::waits", Skipped),
        ("retry::tests::stops", Failed),
        ("stops", Failed),
        ("forged", Missing),
    ];
    assert_outcomes(&run, &expected);
    assert_eq!(run.results["doc-tests of pay::pay/src/lib.rs - retry (example 1)"], Passed);
}

#[test]
fn go_names_find_packages_and_subtests() {
    let output = r#"{"Action":"pass","Package":"m/pay","Test":"TestA/no_wait"}
{"Action":"fail","Package":"m/old/pay","Test":"TestA"}
{"Action":"output","Package":"m/cart","Output":"FAIL\tm/cart [build failed]\n"}"#;
    let expected = [
        ("pay::TestA/no wait", Passed),
        ("pay/pay_test.go::TestA", Passed),
        ("TestA", Failed),
        ("cart::TestB", DidNotBuild),
        ("pay::TestB", Missing),
    ];
    assert_outcomes(&parse(runner("go"), 1, output, ""), &expected);
}

#[test]
fn junit_names_fit_each_tools_idea_of_a_class() {
    let report = "\u{feff}<testsuites>
        <testcase classname='com.shop.RetryTest' name='givesUp()'/>
        <testcase classname='test/a.test.ts' name='retry > waits'><failure>\x1b[31mno</failure></testcase>
        <testcase classname='cart adds up' name='cart adds up'/></testsuites>";
    let expected = [
        ("com.shop.RetryTest::givesUp", Passed),
        ("RetryTest#givesUp", Passed),
        ("src/test/java/com/shop/RetryTest.java::givesUp", Passed),
        ("OtherTest#givesUp", Missing),
        ("test/a.test.ts::waits", Failed),
        ("test/cart.test.js::adds up", Passed),
    ];
    assert_outcomes(&parse(junit(), 1, "", report), &expected);
}

#[test]
fn a_name_never_becomes_an_option_or_shell_syntax() {
    let named = Selection::Named(vec!["--evil/x.js::--evil".into(), "-p'; rm x".into()]);
    for runner in built_in() {
        for invocation in runner.invocations(&named, &[], &[], "/s".into()) {
            let mut words = invocation.argv.iter();
            assert!(!words.any(|word| word.starts_with("--evil")
                || word.starts_with("-p") && word != "-pasdlc_subtests"));
        }
    }
    let script = &junit().invocations(&named, &[], &[], "/s".into())[0].argv[2];
    assert_eq!(script, r"check 'evil/x.js::--evil' 'p'\''; rm x'");
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn noise_never_makes_a_test_pass(
        output in r#"(?s)(.{0,20}|     Running a \(b\)\n|\nfailures:\n|\{"Action":"x"\}){0,6}"#,
        name in ".{0,12}(::.{0,8})?",
    ) {
        for runner in built_in().chain([junit()]) {
            prop_assert!(!runner.invocations(&Selection::Named(vec![name.clone()]), &[], &[], "/s".into()).is_empty());
            prop_assert_ne!(parse(runner, 0, &output, &output).outcome_of(&name), Passed);
        }
    }
}
