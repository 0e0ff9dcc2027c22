//! Comparing and splitting rows of tokens.

use camino::Utf8Path;
use tree_sitter::Node;

use super::SourceFile;
use crate::ecosystems::{Token, outside_brackets};

/// Whether two versions of a file differ in more than layout, comments and inline tests.
pub fn code_differs(path: &Utf8Path, old: &[u8], new: &[u8]) -> bool {
    let tokens = |bytes| SourceFile::parse(path, bytes).map(|source| production_tokens(&source));
    match tokens(old).zip(tokens(new)) {
        Some((old, new)) => !significant(&old).eq(significant(&new)),
        None => old != new,
    }
}

fn production_tokens(source: &SourceFile) -> Vec<Token> {
    let tests = source.test_ranges();
    let is_in_test = |node: Node| {
        node != source.root()
            && tests.iter().any(|it| it.start <= node.start_byte() && node.end_byte() <= it.end)
    };
    source.tokens_except(source.root(), &is_in_test)
}

/// The tokens without those that formatters add and remove.
pub(super) fn significant(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    tokens.iter().filter(|token| !token.is_any(&[",", ";"]))
}

/// The parts between the separators that stand outside all brackets.
pub(super) fn split<'t>(tokens: &'t [Token], separators: &[&str]) -> Vec<&'t [Token]> {
    let mut parts = Vec::new();
    let mut start = 0;
    for at in outside_brackets(tokens).filter(|at| tokens[*at].is_any(separators)) {
        parts.push(&tokens[start..at]);
        start = at + 1;
    }
    parts.push(&tokens[start..]);
    parts.retain(|part| !part.is_empty());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_of_meaning_is_a_difference() {
        let differs = |path: &str, old: &str, new: &str| {
            code_differs(path.into(), old.as_bytes(), new.as_bytes())
        };
        let old = "def f(a):\n    if a:\n        g('x')\n    h()\n";
        let restyled =
            "def f(a,):\r\n  \"\"\"Doc.\"\"\"\r\n  if a:  # why\r\n    g(\"x\")\r\n  h()\r\n";
        assert!(!differs("a.py", old, restyled));
        assert!(differs("a.py", old, &old.replace("    h()", "        h()")));
        assert!(!differs("a.rs", "fn a() {}", "/// Doc.\nfn a() {}\n#[test]\nfn b() {}"));
        assert!(differs("a.sh", "echo a", "echo b"));
    }
}
