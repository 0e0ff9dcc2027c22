//! Whether two versions of a file differ only as a formatter would make them.

use camino::Utf8Path;
use tree_sitter::Node;

use super::SourceFile;
use super::vocabulary::IMPORT_KEYWORDS;
use crate::ecosystems::is_comment;

/// What formatters add and remove. The shape of the tree still shows what each one meant.
const PUNCTUATION: [&str; 4] = [",", ";", "(", ")"];
/// The kinds of node that are only a pair of brackets around their content.
const BRACKETS: [&str; 2] = ["parenthesized_expression", "formal_parameters"];

/// False for a language without a grammar, and for code that does not parse.
pub fn is_only_reformatted(path: &Utf8Path, old: &[u8], new: &[u8]) -> bool {
    let outline = |bytes| {
        let source = SourceFile::parse(path, bytes).filter(|it| !it.root().has_error())?;
        Some(statements(&source))
    };
    outline(old).is_some_and(|old| Some(old) == outline(new))
}

/// The shape of each statement at the top. Imports that stand together are one, in any order.
fn statements(source: &SourceFile) -> Vec<Vec<String>> {
    let mut all: Vec<Vec<String>> = Vec::new();
    let mut imports = Vec::new();
    for statement in source.root().children(&mut source.root().walk()) {
        let first_word = source.text_of(statement).split_whitespace().next().unwrap_or_default();
        let mut shape = shape_of(source, statement);
        if IMPORT_KEYWORDS.contains(first_word) {
            shape.sort();
            imports.push(shape);
            continue;
        }
        imports.sort();
        all.append(&mut imports);
        all.push(shape);
    }
    imports.sort();
    all.append(&mut imports);
    all
}

/// The kinds of the nodes below `top` as they open and close, and the text of the leaves.
fn shape_of(source: &SourceFile, top: Node) -> Vec<String> {
    let mut shape = Vec::new();
    // `None` stands for the end of a node.
    let mut pending = vec![Some(top)];
    while let Some(next) = pending.pop() {
        let Some(node) = next else {
            shape.push(String::new());
            continue;
        };
        let text = source.text_of(node);
        if is_comment(node) || source.is_lone_string(node) {
            // A comment or a docstring may hold a directive, or a test.
            shape.push(text.replace('\'', "\"").split_whitespace().collect());
        } else if source.is_text(node) {
            shape.push(text.replace("\\'", "'").replace("\\\"", "\"").replace('\'', "\""));
        } else if node.child_count() == 0 {
            shape.extend(
                (!PUNCTUATION.contains(&text) && text.trim() != "\\").then(|| text.to_owned()),
            );
        } else {
            if !BRACKETS.contains(&node.kind()) {
                shape.push(node.kind().to_owned());
                pending.push(None);
            }
            let first = pending.len();
            pending.extend(node.children(&mut node.walk()).map(Some));
            pending[first..].reverse();
        }
    }
    shape
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_formatting(path: &str, old: &str, new: &str) -> bool {
        is_only_reformatted(path.into(), old.as_bytes(), new.as_bytes())
    }

    #[test]
    fn layout_quotes_brackets_and_the_order_of_imports_are_formatting() {
        let old =
            "import sys\nfrom a import c, b\ndef test(x):  #why\n  assert f('a', [1,2])==(x+1)*2\n";
        let new = "from a import b, c\nimport sys\n\n\ndef test(x):  # why\r\n    assert (\n        \
                   f(\"a\", [1, 2,],) == (x + 1) * 2\n    )\n";
        assert!(is_formatting("a.py", old, new));
        assert!(is_formatting(
            "a.js",
            "it('a', x => {f(x)})",
            "it(\"a\", (x) => {\n  f(x);\n});\n"
        ));
        assert!(is_formatting(
            "a.rs",
            "#[test] fn a(){assert_eq!(f(),1,);}",
            "#[test]\nfn a() {\n    assert_eq!(f(), 1);\n}\n"
        ));
    }

    #[test]
    fn any_change_of_meaning_is_not() {
        let old = "def test(x):\n    '>>> 1'\n    if x:\n        g(f'{x} a')\n    assert (x + 1) * 2, 'no'\n";
        for (before, after) in [
            ("(x + 1) * 2", "x + 1 * 2"),
            ("(x + 1) * 2, 'no'", "((x + 1) * 2, 'no')"),
            ("    assert", "        assert"),
            (">>> 1", ">>> 2"),
            ("f'{x}", "'{x}"),
            (" a'", "  a'"),
            ("x):", "x"),
        ] {
            assert!(!is_formatting("a.py", old, &old.replace(before, after)), "{after}");
        }
        assert!(!is_formatting("a_test.go", "package a\n", "//go:build never\npackage a\n"));
        assert!(!is_formatting("a.rb", "a", "a\n"));
    }
}
