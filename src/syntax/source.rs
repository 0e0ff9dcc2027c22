//! One file, parsed.

use std::ops::RangeInclusive;

use camino::Utf8Path;
use tree_sitter::{Node, Parser, Tree};

use crate::support::text;

/// Deeper declarations are left out, so that no file can exhaust the stack.
pub(super) const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    Go,
    Java,
    /// JavaScript and TypeScript, whose trees have the same shape.
    Script,
}

pub struct Source {
    pub language: Language,
    /// Without a byte order mark.
    pub text: String,
    tree: Tree,
}

impl Language {
    pub fn of(path: &Utf8Path) -> Option<Language> {
        grammar_of(path).map(|(language, _)| language)
    }
}

fn grammar_of(path: &Utf8Path) -> Option<(Language, tree_sitter::Language)> {
    let (language, grammar) = match path.extension()? {
        "rs" => (Language::Rust, tree_sitter_rust::LANGUAGE),
        "py" => (Language::Python, tree_sitter_python::LANGUAGE),
        "go" => (Language::Go, tree_sitter_go::LANGUAGE),
        "java" => (Language::Java, tree_sitter_java::LANGUAGE),
        "js" | "jsx" | "mjs" | "cjs" => (Language::Script, tree_sitter_javascript::LANGUAGE),
        "ts" | "mts" | "cts" => (Language::Script, tree_sitter_typescript::LANGUAGE_TYPESCRIPT),
        "tsx" => (Language::Script, tree_sitter_typescript::LANGUAGE_TSX),
        _ => return None,
    };
    Some((language, grammar.into()))
}

impl Source {
    /// `None` for a language without a grammar. Broken code still gives a tree.
    pub fn parse(path: &Utf8Path, bytes: &[u8]) -> Option<Source> {
        let (language, grammar) = grammar_of(path)?;
        let mut parser = Parser::new();
        parser.set_language(&grammar).expect("the grammars are built for this tree-sitter");
        let text = text::decode(bytes).into_owned();
        let tree = parser.parse(&text, None)?;
        Some(Source { language, text, tree })
    }

    pub(super) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub(super) fn text_of(&self, node: Node) -> &str {
        &self.text[node.byte_range()]
    }

    pub(super) fn field(&self, node: Node, name: &str) -> &str {
        node.child_by_field_name(name).map_or("", |child| self.text_of(child))
    }
}

pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

pub(super) fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

/// `top` and all below it, in the order of the text.
pub(super) fn descendants(top: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut pending = vec![top];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(children(node).into_iter().rev());
        Some(node)
    })
}

pub(super) fn lines_of(node: Node) -> RangeInclusive<usize> {
    node.start_position().row + 1..=node.end_position().row + 1
}
