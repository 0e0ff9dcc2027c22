//! Code as a row of tokens, so that layout, comments and the style of quotes make no difference.

use camino::Utf8Path;
use tree_sitter::Node;

use super::source::is_comment;
use super::{Language, Source};

pub(super) const FUNCTION_WORDS: &str = "def fn func function => lambda";

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Token {
    /// A name or a keyword.
    Word(String),
    Number(String),
    /// Without its quotes.
    Text(String),
    Symbol(String),
}

impl Token {
    /// Empty for a string, whose content is data and never syntax.
    pub fn code(&self) -> &str {
        match self {
            Token::Word(code) | Token::Number(code) | Token::Symbol(code) => code,
            Token::Text(_) => "",
        }
    }

    pub fn word(&self) -> Option<&str> {
        if let Token::Word(word) = self { Some(word) } else { None }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Token::Number(_) | Token::Text(_))
    }

    pub(super) fn is_any(&self, list: &str) -> bool {
        list.split(' ').any(|code| code == self.code())
    }
}

/// Whether two versions of a file differ in more than layout and comments.
pub fn code_differs(path: &Utf8Path, old: &[u8], new: &[u8]) -> bool {
    let tokens = |bytes| Source::parse(path, bytes).map(|source| source.production_tokens());
    match (tokens(old), tokens(new)) {
        (Some(old), Some(new)) => !essence(&old).eq(essence(&new)),
        _ => old != new,
    }
}

/// Without what formatters add and remove.
pub(super) fn essence(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    tokens.iter().filter(|token| !token.is_any(", ;"))
}

/// The parts between the separators that stand outside all brackets.
pub(super) fn split<'t>(tokens: &'t [Token], separators: &str) -> Vec<&'t [Token]> {
    let mut parts = Vec::new();
    let mut start = 0;
    for at in outermost(tokens).filter(|at| tokens[*at].is_any(separators)) {
        parts.push(&tokens[start..at]);
        start = at + 1;
    }
    parts.push(&tokens[start..]);
    parts.retain(|part| !part.is_empty());
    parts
}

/// The positions outside all brackets, the outer brackets' own included.
pub(super) fn outermost(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..tokens.len()).filter(move |at| {
        depth -= i32::from(tokens[*at].is_any(") ] }"));
        let is_outside = depth <= 0;
        depth += i32::from(tokens[*at].is_any("( [ {"));
        is_outside
    })
}

impl Source {
    pub(super) fn tokens(&self, node: Node) -> Vec<Token> {
        self.tokens_except(node, &|_| false)
    }

    fn production_tokens(&self) -> Vec<Token> {
        let tests = self.test_items();
        let in_test = |node: Node| {
            let range = node.byte_range();
            node != self.root()
                && tests.iter().any(|it| it.range.start <= range.start && range.end <= it.range.end)
        };
        self.tokens_except(self.root(), &in_test)
    }

    pub(super) fn tokens_except(&self, top: Node, skip: &dyn Fn(Node) -> bool) -> Vec<Token> {
        let mut tokens = Vec::new();
        let mut pending = vec![Some(top)];
        while let Some(next) = pending.pop() {
            let Some(node) = next else {
                tokens.push(Token::Symbol("dedent".into()));
                continue;
            };
            let text = self.text_of(node);
            if is_comment(node) || self.is_docstring(node) || skip(node) || text.trim().is_empty() {
                continue;
            } else if is_string(node) {
                let quoted = text.trim_start_matches(char::is_alphabetic).trim_matches('#');
                tokens.push(Token::Text(quoted.trim_matches(['"', '\'', '`']).replace('\r', "")));
            } else if node.child_count() > 0 {
                if self.language == Language::Python && node.kind() == "block" {
                    pending.push(None);
                }
                let first = pending.len();
                pending.extend(node.children(&mut node.walk()).map(Some));
                pending[first..].reverse();
            } else if is_number(node) {
                tokens.push(Token::Number(text.replace('_', "")));
            } else if text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$') {
                tokens.push(Token::Word(text.to_owned()));
            } else {
                tokens.push(Token::Symbol(text.to_owned()));
            }
        }
        tokens
    }

    /// Also JavaScript's `"use strict"`.
    pub(super) fn is_docstring(&self, node: Node) -> bool {
        self.language != Language::Rust
            && node.kind() == "expression_statement"
            && node.named_child_count() == 1
            && node.named_child(0).is_some_and(is_string)
    }
}

pub(super) fn is_string(node: Node) -> bool {
    let kind = node.kind();
    node.is_named()
        && (kind.ends_with("string_literal")
            || ["string", "template_string", "regex"].contains(&kind)
            || ["char_literal", "rune_literal", "character_literal"].contains(&kind))
}

pub(super) fn is_number(node: Node) -> bool {
    let kind = node.kind();
    node.is_named()
        && (["integer", "float", "number", "int_literal", "float_literal"].contains(&kind)
            || kind.ends_with("integer_literal")
            || kind.ends_with("point_literal"))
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
