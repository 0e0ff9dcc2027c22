//! What the syntax of `setup.py` says about its packages. The file is never run.

use tree_sitter::{Node, Parser, Tree};

use super::selection::Choice;
use crate::ecosystems::interface::{children, descendants};

/// Each of these arguments of `setup()` keeps discovery away from the root.
const OWN_CHOICES: [&str; 5] = ["packages", "py_modules", "package_dir", "configuration", "pbr"];
/// So does this one, unless `pyproject.toml` has settings.
const EXTENSIONS: &str = "ext_modules";
const FINDER: &str = "find_namespace_packages";
/// In the finder's order.
const PARAMETERS: [&str; 3] = ["where", "exclude", "include"];

pub struct SetupPy {
    text: String,
    tree: Tree,
}

impl SetupPy {
    pub fn parse(text: &str) -> SetupPy {
        let mut parser = Parser::new();
        let python = tree_sitter_python::LANGUAGE.into();
        parser.set_language(&python).expect("the grammar is built for this tree-sitter");
        let tree = parser.parse(text, None).expect("the parser has a language, and no timeout");
        SetupPy { text: text.to_owned(), tree }
    }

    pub fn calls_setup(&self) -> bool {
        self.arguments_of("setup").is_some()
    }

    /// Whether `setup()` gets `**arguments`, which may come from anywhere.
    pub fn has_hidden_arguments(&self) -> bool {
        let arguments = self.arguments_of("setup").map(children).unwrap_or_default();
        arguments.iter().any(|node| node.kind() == "dictionary_splat")
    }

    pub fn choice(&self, is_beside_pyproject: bool) -> Choice {
        if self.arguments_of(FINDER).is_some() {
            let list =
                |name: &str| self.argument(name).map_or(Some(Vec::new()), |it| self.list(it));
            // An `exclude` that is computed can still be added to.
            let exclude = list("exclude").unwrap_or_else(|| self.strings_within("exclude"));
            return match (list("where"), list("include")) {
                (Some(places), Some(include)) => Choice::of_finder(&places, &include, &exclude),
                _ => Choice::Unaffected,
            };
        }
        let is_choice =
            |name: &str| OWN_CHOICES.contains(&name) || name == EXTENSIONS && !is_beside_pyproject;
        // An argument may be a keyword, or a key of a dictionary.
        let mut names = self.nodes().filter_map(|node| match node.kind() {
            "keyword_argument" => node.child_by_field_name("name"),
            "string_content" => Some(node),
            _ => None,
        });
        if names.any(|name| is_choice(self.text_of(name))) {
            Choice::Unaffected
        } else {
            Choice::Open
        }
    }

    /// The text, with `patterns` added to the finder's `exclude`.
    pub fn excluding(&self, patterns: &[String]) -> Option<String> {
        let quoted = Vec::from_iter(patterns.iter().map(|it| format!("\"{it}\""))).join(", ");
        let mut text = self.text.clone();
        let mut append = |brackets: Node, item: &str| match children(brackets).last() {
            Some(last) => text.insert_str(last.end_byte(), &format!(", {item}")),
            None => text.insert_str(brackets.start_byte() + 1, item),
        };
        match self.argument("exclude") {
            None => append(self.arguments_of(FINDER)?, &format!("exclude=[{quoted}]")),
            Some(list) if matches!(list.kind(), "list" | "tuple") => append(list, &quoted),
            Some(other) => {
                let wrapped = format!("[*({}), {quoted}]", self.text_of(other));
                text.replace_range(other.byte_range(), &wrapped);
            }
        }
        Some(text)
    }

    /// An argument of the finder, given by its name or by its position.
    fn argument(&self, name: &str) -> Option<Node<'_>> {
        let given = children(self.arguments_of(FINDER)?);
        given.into_iter().enumerate().find_map(|(position, node)| {
            if node.kind() != "keyword_argument" {
                let is_splat = node.kind().ends_with("splat");
                return (is_splat || PARAMETERS.get(position) == Some(&name)).then_some(node);
            }
            let keyword = self.text_of(node.child_by_field_name("name")?);
            node.child_by_field_name("value").filter(|_| keyword == name)
        })
    }

    /// `None` unless `node` is a string, or a list of them.
    fn list(&self, node: Node) -> Option<Vec<String>> {
        let items =
            if matches!(node.kind(), "list" | "tuple") { children(node) } else { vec![node] };
        items.into_iter().map(|item| self.string(item)).collect()
    }

    fn strings_within(&self, name: &str) -> Vec<String> {
        let nodes = self.argument(name).into_iter().flat_map(descendants);
        nodes.filter_map(|node| self.string(node)).collect()
    }

    fn string(&self, node: Node) -> Option<String> {
        (node.kind() == "string").then(|| self.text_of(node).trim_matches(['"', '\'']).to_owned())
    }

    /// The brackets of the first call of `function`.
    fn arguments_of(&self, function: &str) -> Option<Node<'_>> {
        self.nodes().filter(|node| node.kind() == "call").find_map(|call| {
            let called = self.text_of(call.child_by_field_name("function")?);
            let is_it = called.rsplit('.').next() == Some(function);
            call.child_by_field_name("arguments").filter(|_| is_it)
        })
    }

    fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        descendants(self.tree.root_node())
    }

    fn text_of(&self, node: Node) -> &str {
        &self.text[node.byte_range()]
    }
}
