use proptest::prelude::*;

use super::*;

/// A body becomes a test of the language that `extension` names.
fn suite(extension: &str, body: &str) -> Suite {
    let (path, text) = match extension {
        "py" => ("test_a.py", format!("def test_a():\n    {}\n", body.replace('\n', "\n    "))),
        "rs" => ("tests/a.rs", format!("#[test]\nfn a() {{ {body} }}")),
        "go" => ("a_test.go", format!("package a\nfunc TestA(t *testing.T) {{\n{body}\n}}\n")),
        "java" => ("ATest.java", format!("class ATest {{ @Test void a() {{ {body} }} }}")),
        _ => ("a.test.ts", format!("test('a', (t) => {{ {body} }});")),
    };
    Suite::new(routines(path.into(), Classifier::default().kind(path.into()), text.as_bytes()))
}

fn loss(extension: &str, old: &str, new: &str) -> Option<String> {
    let before = &suite(extension, old);
    let after = &suite(extension, new);
    let old = before.tests().next().unwrap();
    let new = after.tests().next().unwrap();
    Rewrite { before, after, old, new, others: &[] }.loss()
}

#[rustfmt::skip]
const LOOSENED: &[(&str, &str, &str)] = &[
    ("py", "assert f(1) == 2", "assert f(1) in (2, 3)"),
    ("py", "assert f(1) == 2", "assert f(1) == 2 or True"),
    ("py", "assert f(1) == 2", "assert f(1) is not None"),
    ("py", "assert f(1) == 2", "assert isinstance(f(1), int)"),
    ("py", "assert f(1) == 2", "assert (f(1) == 2, 'always true')"),
    ("py", "assert f(1) == 2", "f(1) == 2"),
    ("py", "assert f(1) == 2", "assert f(1) == pytest.approx(2, abs=5)"),
    ("py", "assert f(1) == 2", "x = 2\nassert x == 2"),
    ("py", "x = f(1)\nassert x == 2", "x = 2\nassert x == 2"),
    ("py", "assert f(1) == 2", "with suppress(AssertionError):\n    assert f(1) == 2"),
    ("py", "assert f(1) == 2", "def never():\n    assert f(1) == 2"),
    ("py", "assert m.f(1) == 2", "m.f = lambda x: 2\nassert m.f(1) == 2"),
    ("py", "assert f(1) == [1, 2]", "assert len(f(1)) == 2"),
    ("py", "assert f(1) == 2 and g(3) == 4", "assert f(1) == 2"),
    ("py", "assert f(1) < 5", "assert f(1) < 500"),
    ("py", "assert f(1) > 5", "assert f(1)"),
    ("py", "assert 'no such card' in f(1)", "assert 'no' in f(1)"),
    ("py", "assert f(1) == approx(2, abs=0.1)", "assert f(1) == approx(2, abs=9)"),
    ("py", "self.assertEqual(f(1), 2)", "self.assertTrue(f(1))"),
    ("py", "m.assert_called_once_with(1)", "m.assert_called()"),
    ("py", "with raises(KeyError, match='a'):\n    f()", "with raises(KeyError):\n    f()"),
    ("py", "with raises(KeyError):\n    f()", "with raises((KeyError, Exception)):\n    f()"),
    ("py", "rows = [(1, 2), (3, 4)]\nfor a, b in rows:\n    assert f(a) == b", "rows = [(1, 2)]\nfor a, b in rows:\n    assert f(a) == b"),
    ("rs", "assert_eq!(f(1), Ok(2));", "assert!(f(1).is_ok());"),
    ("rs", "assert_eq!(f(1), Ok(2));", "assert!(matches!(f(1), Ok(_)));"),
    ("rs", "assert_eq!(f(1), 2);", "assert_ne!(f(1), 0);"),
    ("rs", "assert_eq!(f(1), 2);", "if false { assert_eq!(f(1), 2); }"),
    ("rs", "assert_eq!(f(1), 2);", "let _ = catch_unwind(|| assert_eq!(f(1), 2));"),
    ("go", "if f(1) != 2 { t.Fatal() }", "if f(1) < 0 { t.Fatal() }"),
    ("go", "if f(1) != 2 { t.Fatal() }", "if false && f(1) != 2 { t.Fatal() }"),
    ("go", "if f(1) != 2 { t.Fatal() }", "if f(1) != 2 { t.Skip() }"),
    ("go", "require.Equal(t, 2, f(1))", "require.NotNil(t, f(1))"),
    ("java", "assertEquals(2, f(1));", "assertNotNull(f(1));"),
    ("java", "assertAll(() -> assertEquals(2, f(1)));", "assertAll(() -> assertNotNull(f(1)));"),
    ("java", "assertEquals(2, f(1));", "try { assertEquals(2, f(1)); } catch (Throwable e) {}"),
    ("ts", "expect(f(1)).toBe(2);", "expect(f(1)).toBeDefined();"),
    ("ts", "assert.throws(() => f(1), RangeError);", "assert.throws(() => f(1));"),
    ("ts", "assert.equal(f(1), 2);", "try { assert.equal(f(1), 2); } catch {}"),
];

#[rustfmt::skip]
const KEPT: &[(&str, &str, &str)] = &[
    ("py", "self.assertEqual(f(1), 2, 'why')", "assert 2 == f(1)"),
    ("py", "assert f(1) == True", "assert f(1)"),
    ("py", "assert f(1) == []", "assert not f(1)"),
    ("py", "assert f(1) > 0", "assert f(1) == 2"),
    ("py", "assert f(1) < 9", "assert f(1) < 5"),
    ("py", "assert f(1) == 2", "got = f(1)\nassert got == 2, f'got {got}'"),
    ("py", "assert x.a == 1\nassert x.b == 2", "assert (x.a, x.b) == (1, 2)"),
    ("py", "assert f(1) == 2 and g(3) == 4", "assert f(1) == 2\nassert g(3) == 4"),
    ("py", "assert f(1) == 2\nassert f(3) == 4", "for a, b in [(1, 2), (3, 4)]:\n    assert f(a) == b"),
    ("py", "assert f(1) == 2", "try:\n    assert f(1) == 2\nfinally:\n    close()"),
    ("py", "out = f()\nassert out == 'a'\nassert s.get() == 'a'", "out = f()\nassert out == 'a'\nassert out == 'a'"),
    ("py", "with raises(E) as e:\n    f()\nassert str(e.value) == self.why", "with raises(E, match=self.why):\n    f()"),
    ("py", "try:\n    f()\n    assert False\nexcept KeyError:\n    pass", "with raises(KeyError):\n    f()"),
    ("py", "for a in all():\n    if a not in {'x', 'y'}:\n        assert f(a)", "for a in all():\n    if a not in {'x'}:\n        assert f(a)"),
    ("rs", "assert!(f(1) == 2);", "assert_eq!(f(1), 2, \"why\");"),
    ("rs", "assert_eq!(f(1).len(), 0);", "assert!(f(1).is_empty());"),
    ("rs", "assert_eq!(f(1), Err(E::A));", "assert!(matches!(f(1), Err(E::A)));"),
    ("go", "if f(1) != 2 { t.Fatal(\"a\") }", "assert.Equal(t, 2, f(1))"),
    ("go", "x, err := f(1)\nif err != nil { t.Fatal(err) }\nif x != 2 { t.Fail() }", "if f(1) != 2 { t.Fail() }"),
    ("java", "assertEquals(2, f(1));", "assertWithMessage(\"a\").that(f(1)).isEqualTo(2);"),
    ("java", "assertThat(f(1)).isEqualTo(Boolean.TRUE);", "assertThat(f(1)).isTrue();"),
    ("java", "assertEquals(\"a\", f(1));", "assertEquals(\"a\", f(1), \"why\");"),
    ("java", "assertEquals(2, f(1)); assertTrue(g());", "assertAll(() -> assertEquals(2, f(1)), () -> assertTrue(g()));"),
    ("java", "assertThat(f(1)).isEqualTo(a);", "assertThat(f(1)).isSameInstanceAs(a);"),
    ("ts", "expect(f(1)).toEqual({ a: 2 });", "t.assert.deepStrictEqual(f(1), { a: 2 });"),
];

#[test]
fn a_test_that_checks_less_has_a_loss() {
    let missed = LOOSENED.iter().filter(|(language, old, new)| loss(language, old, new).is_none());
    assert_eq!(missed.collect::<Vec<_>>(), [] as [&(&str, &str, &str); 0]);
}

#[test]
fn another_wording_is_no_loss() {
    let alarms = KEPT.iter().filter_map(|(language, old, new)| loss(language, old, new));
    assert_eq!(alarms.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn an_expectation_that_grew_is_told_from_one_that_changed() {
    let grew = |new: &str| {
        let old = "assert f(1) == [Kind.A, 5]\nassert f(2) == 5\nassert g() is True";
        let before = &suite("py", old);
        let after = &suite(
            "py",
            &old.replacen(new.split(" -> ").next().unwrap(), new.rsplit(" -> ").next().unwrap(), 1),
        );
        let old = before.tests().next().unwrap();
        let new = after.tests().next().unwrap();
        Rewrite { before, after, old, new, others: &[] }.only_grew()
    };
    assert!(grew("5] -> 5, 6]") && grew("== 5 -> == Cents(5)"));
    for change in ["== 5 -> == 7", "== 5 -> == 5 + 2", "Kind.A -> Kind.B", "True -> False"] {
        assert!(!grew(change), "{change}");
    }
}

#[test]
fn mutants_are_well_formed_and_keep_every_line_in_its_place() {
    let sources = [
        (
            "a.py",
            "def f(a):\r\n    \"\"\"Doc.\"\"\"\r\n    if a > 1:  # why\r\n        g('x',\r\n          2)\r\n    return a\r\n",
            "`f` returns `None` at once",
        ),
        (
            "a.rs",
            "fn f(a: u8) -> Result<bool, E> {\n    g(r#\"x\"#);\n    Ok(a > 1)\n}\n#[test]\nfn t() { 5; }",
            "`f` returns `Ok(true)` at once",
        ),
        (
            "a.go",
            "package a\nfunc f(a int) (b, c *T, err error) {\n\tif a > 1 {\n\t\ta++\n\t}\n\treturn\n}\n",
            "`f` returns `*new(*T), *new(*T), nil` at once",
        ),
        (
            "A.java",
            "class A { boolean f(int a) { if (a > 1) g(\"x\"); return true; } }",
            "`f` returns `false` at once",
        ),
        (
            "a.ts",
            "export const f = (a: number): string => a > 1 ? `x` : g(true);",
            "the function returns `undefined` at once",
        ),
    ];
    for (path, text, gutting) in sources {
        let all = mutations(path.into(), text.as_bytes());
        let has = |description: &str| all.iter().any(|it| it.description == description);
        assert!(has(gutting) && has("`>` becomes `>=`") && !has("`5` becomes `6`"), "{all:#?}");
        for mutant in all.iter().map(|mutation| mutation.applied_to(text)) {
            let source = SourceFile::parse(path.into(), mutant.as_bytes()).unwrap();
            assert!(!source.root().has_error() && mutant != text, "{mutant}");
            assert_eq!(mutant.lines().count(), text.lines().count(), "{mutant}");
        }
    }
}

#[test]
fn a_modules_list_of_exports_is_not_mutated() {
    let all = mutations("a.py".into(), b"__all__ = ['pay']\nUNIT = 'cent'\n");
    assert_eq!(Vec::from_iter(all.iter().map(|it| *it.lines.start())), [2]);
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn broken_code_is_read_and_never_differs_from_itself(
        body in r#"(assert |assert_eq!|expect|t\.Fatal|if |for |not |[(){}\[\],;.<=!]|==|&&|f|1|"é"|'|\n| ){0,24}"#,
        extension in "py|rs|go|java|ts",
    ) {
        let suite = &suite(&extension, &body);
        for test in suite.tests() {
            let rewrite = Rewrite { before: suite, after: suite, old: test, new: test, others: &[] };
            prop_assert_eq!(rewrite.loss(), None);
        }
        for mutation in mutations(format!("a.{extension}").as_str().into(), body.as_bytes()) {
            prop_assert_ne!(&mutation.applied_to(&body), &body);
        }
    }
}
