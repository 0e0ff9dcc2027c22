//! A parsed file, together with the ecosystem that knows its language.

use std::ops::{Deref, Range};

use camino::Utf8Path;
use tree_sitter::Node;

use crate::ecosystems::{
    self, Definition, Ecosystem, InlineTest, LoneString, SyntaxTree, TestSyntax, is_comment,
    outermost_nodes,
};
use crate::support::text;

/// A language that has a grammar here. Languages whose trees have the same shape are one.
#[derive(Clone, Copy)]
pub struct Language(&'static dyn Ecosystem);

pub struct SourceFile {
    pub language: Language,
    tree: SyntaxTree,
}

impl Language {
    pub fn of(path: &Utf8Path) -> Option<Language> {
        let ecosystem = ecosystems::of_source(path)?;
        (ecosystem.grammar().parser)(path.extension()?).map(|_| Language(ecosystem))
    }

    pub fn ecosystem(self) -> &'static dyn Ecosystem {
        self.0
    }

    pub fn test_syntax(self) -> &'static dyn TestSyntax {
        self.0.test_syntax()
    }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.0.name() == other.0.name()
    }
}

impl SourceFile {
    /// `None` for a language without a grammar. Broken code still gives a tree.
    pub fn parse(path: &Utf8Path, bytes: &[u8]) -> Option<SourceFile> {
        let language = Language::of(path)?;
        let text = text::decode(bytes).into_owned();
        let tree = SyntaxTree::parse(language.0.grammar(), path.extension()?, text)?;
        Some(SourceFile { language, tree })
    }

    /// What the file defines, in its order, and each type before its members.
    pub fn definitions(&self, path: &Utf8Path) -> Vec<Definition> {
        (self.language.0.definitions().read)(&self.tree, path)
    }

    pub fn inline_tests(&self) -> Vec<InlineTest> {
        let inline = self.language.test_syntax().inline_tests();
        inline.map(|inline| (inline.find)(&self.tree)).unwrap_or_default()
    }

    /// The bytes of the inline tests.
    pub fn test_ranges(&self) -> Vec<Range<usize>> {
        self.inline_tests().into_iter().map(|test| test.range).collect()
    }

    /// The text with comments, docstrings and inline tests blanked. Each line keeps its number.
    pub fn production_code(&self) -> String {
        let has_docstrings = self.grammar.lone_string == LoneString::Documentation;
        let is_directive = |node| {
            let mut starts = self.grammar.directives.iter().chain(&["#!"]);
            starts.any(|start| self.text_of(node).starts_with(start))
        };
        let is_prose = |node| {
            is_comment(node) && !is_directive(node) || has_docstrings && self.is_lone_string(node)
        };
        let prose = outermost_nodes(self.root(), self.text.len(), is_prose);
        let mut bytes = self.text.clone().into_bytes();
        for range in prose.iter().map(Node::byte_range).chain(self.test_ranges()) {
            bytes[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Deref for SourceFile {
    type Target = SyntaxTree;

    fn deref(&self) -> &SyntaxTree {
        &self.tree
    }
}
