//! What a file defines: names, signatures, and which of them other packages can use.
//!
//! Only declarations are visited, never the bodies of functions, so no query has to be compiled.

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};

use camino::Utf8Path;
use tree_sitter::Node;

use super::{MAX_DEPTH, SyntaxTree, children, is_comment, is_kind, outermost_nodes};
use crate::support::text;

/// How to read a language's definitions.
pub struct Definitions {
    /// Gives the definitions of a file, in its order, and each type before its members. See
    /// [`Collector`].
    pub read: fn(&SyntaxTree, &Utf8Path) -> Vec<Definition>,
    /// Whether no other file can name the definition.
    pub is_private_to_file: fn(&Definition) -> bool,
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// The type that it belongs to.
    pub owner: Option<String>,
    pub role: Role,
    /// The declaration on one line, without comments, attributes, a body or a value.
    pub signature: String,
    /// The text of its attributes, decorators or annotations.
    pub attributes: String,
    /// The lines that it spans with its attributes, counted from 1.
    pub lines: RangeInclusive<usize>,
    /// Whether code in another package can use it.
    pub public: bool,
    /// Whether whoever implements, builds or matches its owner has to name it.
    pub required: bool,
    /// Whether it is part of a file's inline tests.
    pub for_tests: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Function,
    Type,
    Value,
    /// A field, or a variant of an enum.
    Field,
    /// What offers things that are defined elsewhere, such as a re-export or a module.
    Link,
}

impl Definition {
    pub fn full_name(&self) -> String {
        match &self.owner {
            Some(owner) => format!("{owner}.{}", self.name),
            None => self.name.clone(),
        }
    }
}

/// The place in a file where a declaration stands.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub owner: Option<&'a str>,
    /// Whether anything in here can be public.
    pub public: bool,
    /// Whether what is in here is public without saying so, as in an interface.
    pub open: bool,
}

/// What a language reads from one node.
pub struct Declaration<'a> {
    pub node: Node<'a>,
    pub name: &'a str,
    pub role: Role,
    /// Where the signature stops, if that is before the end of the node.
    pub body: Option<Node<'a>>,
    /// A part of the signature that means nothing to a caller.
    pub noise: Option<Node<'a>>,
    pub public: bool,
    pub required: bool,
}

impl<'a> Declaration<'a> {
    pub fn new(node: Node<'a>, name: &'a str, role: Role, public: bool) -> Self {
        Declaration { node, name, role, body: None, noise: None, public, required: false }
    }

    pub fn until(self, body: Option<Node<'a>>) -> Self {
        Declaration { body, ..self }
    }

    pub fn required(self, required: bool) -> Self {
        Declaration { required, ..self }
    }
}

/// Adds what one node declares to the collector, and descends into what holds more.
pub type Visitor<'a> = fn(&mut Collector<'a>, Node<'a>, Scope<'a>);

/// Walks a file with a language's [`Visitor`], and makes a definition of each declaration.
pub struct Collector<'a> {
    pub tree: &'a SyntaxTree,
    pub path: &'a Utf8Path,
    /// The bytes of the file's inline tests.
    pub tests: Vec<Range<usize>>,
    /// The names that the file exports somewhere else than where it declares them.
    pub exported: HashSet<&'a str>,
    /// The attributes that stand before the node being visited.
    pub attributes: Vec<Node<'a>>,
    visit: Visitor<'a>,
    depth: usize,
    found: Vec<Definition>,
}

impl<'a> Collector<'a> {
    pub fn new(tree: &'a SyntaxTree, path: &'a Utf8Path, visit: Visitor<'a>) -> Self {
        Collector {
            tree,
            path,
            tests: Vec::new(),
            exported: HashSet::new(),
            attributes: Vec::new(),
            visit,
            depth: 0,
            found: Vec::new(),
        }
    }

    /// Walks the whole file. `is_importable` says whether another package can use any of it.
    pub fn collect(mut self, is_importable: bool) -> Vec<Definition> {
        self.descend(self.tree.root(), Scope { owner: None, public: is_importable, open: false });
        self.found
    }

    /// Visits the children of `parent`.
    pub fn descend(&mut self, parent: Node<'a>, scope: Scope<'a>) {
        if self.depth == MAX_DEPTH {
            return;
        }
        self.depth += 1;
        for node in children(parent) {
            if self.is_attribute(node) {
                self.attributes.push(node);
                continue;
            }
            (self.visit)(self, node, scope);
            self.attributes.clear();
        }
        self.depth -= 1;
    }

    /// Adds a type, and then the members that its body holds.
    pub fn add_with_members(&mut self, declaration: Declaration<'a>, scope: Scope<'a>, open: bool) {
        let Declaration { name, body, public, .. } = declaration;
        self.add(declaration, scope);
        if let Some(body) = body {
            self.descend(body, Scope { owner: Some(name), public: scope.public && public, open });
        }
    }

    pub fn add(&mut self, declaration: Declaration<'a>, scope: Scope<'a>) {
        let Declaration { node, name, role, body, noise, public, required } = declaration;
        let mut attributes = std::mem::take(&mut self.attributes);
        if name.is_empty() {
            return;
        }
        let first_row = attributes.first().unwrap_or(&node).start_position().row;
        let end = body.map_or(node.end_byte(), |body| body.start_byte());
        let mut header = String::new();
        let mut from = node.start_byte();
        let is_left_out = |part| is_comment(part) || self.is_attribute(part) || Some(part) == noise;
        for part in outermost_nodes(node, end, is_left_out) {
            header += &self.tree.text[from..part.start_byte()];
            header.push(' ');
            from = part.end_byte().min(end);
            if self.is_attribute(part) {
                attributes.push(part);
            }
        }
        header += &self.tree.text[from..end];
        let attributes = Vec::from_iter(attributes.iter().map(|it| self.tree.text_of(*it)));
        let for_tests = self.tests.iter().any(|range| range.contains(&node.start_byte()));
        self.found.push(Definition {
            name: on_one_line(name),
            owner: scope.owner.map(str::to_owned),
            role,
            signature: on_one_line(&header),
            attributes: attributes.join(" "),
            lines: first_row + 1..=node.end_position().row + 1,
            public: public && scope.public && !for_tests,
            required,
            for_tests,
        });
    }

    fn is_attribute(&self, node: Node) -> bool {
        is_kind(node, self.tree.kinds().attributes)
    }
}

/// The same text, however a formatter wrapped it.
fn on_one_line(code: &str) -> String {
    let mut line = text::one_line(code);
    let tidy = [("( ", "("), (" )", ")"), (",)", ")"), ("{ ", "{"), (" }", "}"), (",}", "}")];
    for (loose, tight) in tidy {
        line = line.replace(loose, tight);
    }
    line.trim_end_matches([' ', ':', ';', ',', '=']).to_owned()
}
