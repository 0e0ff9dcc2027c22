//! The named parts of a file: its tests, its other functions, and its constants.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use camino::{Utf8Path, Utf8PathBuf};
use tree_sitter::Node;

use super::assertions::Assertion;
use super::claim::{Claim, Strength};
use super::inline::marks_a_test;
use super::source::{children, is_comment, lines_of};
use super::tables::Table;
use super::tokens::is_string;
use super::{Kind, Language, Source, Token};

#[derive(Clone, Debug)]
pub struct Routine {
    pub path: Utf8PathBuf,
    pub name: String,
    /// With the classes, modules or suites around it, as `tasks.md` would name it.
    pub title: String,
    pub purpose: Purpose,
    pub lines: RangeInclusive<usize>,
    /// With its attributes, and without its own name.
    pub tokens: Vec<Token>,
    /// The numbers and strings that it works with. Assertions' messages are not among them.
    pub literals: BTreeSet<Token>,
    pub assertions: Vec<Assertion>,
    pub(super) tables: Vec<Table>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Test,
    /// A function or constant that only tests use.
    Helper,
    Production,
}

pub(super) const FUNCTIONS: [&str; 10] = [
    "function_item",
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "method_declaration",
    "constructor_declaration",
    "method_definition",
    "function_expression",
    "arrow_function",
    "func_literal",
];
const VALUES: [&str; 10] = [
    "const_item",
    "static_item",
    "macro_definition",
    "assignment",
    "assignment_expression",
    "var_spec",
    "const_spec",
    "variable_declarator",
    "pair",
    "field_definition",
];
/// A string after one of these names parameters or a case, and is not data.
const LABELS: &str = "parametrize Run subTest id reason desc description DisplayName";
const JAVA_TEST_MARKS: [&str; 5] = ["Test", "TestFactory", "TestTemplate", "Theory", "Property"];
const SCOPES: [&str; 3] = ["mod_item", "class_definition", "class_declaration"];

/// None for a language without a grammar.
pub fn routines(path: &Utf8Path, kind: Kind, bytes: &[u8]) -> Vec<Routine> {
    let Some(source) = Source::parse(path, bytes) else { return Vec::new() };
    let is_test_file = kind == Kind::Test;
    let test_items = source.test_items();
    let mut found = Vec::new();
    let mut pending = vec![(source.root(), String::new())];
    while let Some((node, mut scope)) = pending.pop() {
        let for_tests =
            is_test_file || test_items.iter().any(|it| it.range.contains(&node.start_byte()));
        match source.part(node, for_tests) {
            Part::Routine(name, is_test) => {
                let purpose = match (for_tests, is_test) {
                    (true, true) => Purpose::Test,
                    (true, false) => Purpose::Helper,
                    (false, _) => Purpose::Production,
                };
                let title = format!("{scope}{name}");
                found.push(source.routine(node, path, (name, title), purpose));
                // `module.exports = { ... }` holds functions that are called by their own names.
                if for_tests || !VALUES.contains(&node.kind()) {
                    continue;
                }
            }
            Part::Scope(prefix) => scope += &prefix,
            Part::Other => {}
        }
        pending.extend(children(node).into_iter().rev().map(|child| (child, scope.clone())));
    }
    found
}

enum Part {
    /// Its name, and whether a runner would take it for a test.
    Routine(String, bool),
    Scope(String),
    Other,
}

impl Source {
    fn part(&self, node: Node, for_tests: bool) -> Part {
        if for_tests && self.language == Language::Script && node.kind() == "call_expression" {
            let arguments = node.child_by_field_name("arguments").map(children).unwrap_or_default();
            let title = arguments.first().filter(|first| is_string(**first));
            let title = title.and_then(|title| match self.tokens(*title).pop()? {
                Token::Text(title) => Some(title.replace('\\', "")),
                _ => None,
            });
            return match (self.callee(node).first().map(String::as_str), title) {
                (Some("describe" | "suite" | "context"), Some(title)) => Part::Scope(title + " > "),
                (Some("test" | "it"), Some(title)) => Part::Routine(title, true),
                _ => Part::Other,
            };
        }
        let name = ["name", "left", "key", "property"].map(|field| self.field(node, field));
        let name = name.into_iter().find(|name| !name.is_empty()).unwrap_or_default();
        if SCOPES.contains(&node.kind()) {
            return Part::Scope(format!("{name}::"));
        }
        let is_function = FUNCTIONS.contains(&node.kind());
        if name.is_empty() || !is_function && !VALUES.contains(&node.kind()) {
            return Part::Other;
        }
        let marks = || marks(node).into_iter().map(|mark| self.text_of(mark));
        let is_test = is_function
            && match self.language {
                Language::Rust => marks().any(marks_a_test),
                Language::Python => {
                    name.starts_with("test") && !marks().any(|it| it.contains("fixture"))
                }
                Language::Go => {
                    name != "TestMain"
                        && ["Test", "Example", "Fuzz"].iter().any(|it| name.starts_with(it))
                }
                Language::Java => {
                    let modifiers = node.named_child(0).filter(|it| it.kind() == "modifiers");
                    modifiers.map(children).unwrap_or_default().into_iter().any(|annotation| {
                        let name = self.field(annotation, "name");
                        JAVA_TEST_MARKS.iter().any(|ending| name.ends_with(ending))
                    })
                }
                Language::Script => false,
            };
        Part::Routine(name.rsplit('.').next().unwrap_or(name).to_owned(), is_test)
    }

    fn routine(
        &self,
        node: Node,
        path: &Utf8Path,
        named: (String, String),
        purpose: Purpose,
    ) -> Routine {
        let (name, title) = named;
        let own_name = node.child_by_field_name("name");
        let own_name = own_name.or_else(|| node.child_by_field_name("arguments")?.named_child(0));
        // A test that a loop repeats works on that loop's data.
        let around =
            std::iter::successors(node.parent().filter(|_| purpose == Purpose::Test), Node::parent);
        let looped = around.filter_map(|outer| match outer.kind() {
            "for_in_statement" => outer.child_by_field_name("right"),
            _ => outer
                .child_by_field_name("function")
                .filter(|it| self.field(*it, "property") == "forEach"),
        });
        let parts = [marks(node), vec![node], looped.collect()].concat();
        let tokens_except = |skip: &dyn Fn(Node) -> bool| -> Vec<Token> {
            let skip = |node: Node| Some(node) == own_name || skip(node);
            parts.iter().flat_map(|part| self.tokens_except(*part, &skip)).collect()
        };
        let tokens = tokens_except(&|_| false);
        let mut assertions = Vec::new();
        let mut literals = BTreeSet::new();
        let mut tables = Vec::new();
        if purpose != Purpose::Production {
            assertions = self.assertions(node);
            tables = self.tables(node);
            self.apply_marks(node, &tokens, &mut assertions);
            let outside =
                tokens_except(&|it| assertions.iter().any(|a| a.bytes == it.byte_range()));
            let asserted = assertions.iter().filter(|assertion| !assertion.is_plain_call);
            let asserted = asserted.flat_map(|assertion| assertion.claim.operands.iter().cloned());
            let is_label = |at: usize| {
                at > 1 && outside[at - 2].is_any(LABELS) && outside[at - 1].is_any("( : =")
            };
            let data = (0..outside.len()).filter(|at| !is_label(*at)).map(|at| outside[at].clone());
            literals = data.chain(asserted).filter(Token::is_literal).collect();
        }
        let lines = parts[0].start_position().row + 1..=*lines_of(node).end();
        Routine {
            path: path.to_owned(),
            name,
            title,
            purpose,
            lines,
            tokens,
            literals,
            assertions,
            tables,
        }
    }

    /// Some attributes turn a test's failure into its success, and some are assertions.
    fn apply_marks(&self, node: Node, tokens: &[Token], assertions: &mut Vec<Assertion>) {
        let whole = |claim, text: &str| Assertion {
            claim,
            lines: lines_of(node),
            text: text.to_owned(),
            via: None,
            is_plain_call: false,
            is_disarmed: false,
            is_optional: false,
            is_incidental: false,
            bytes: 0..0,
        };
        let is_asserting = |token: &Token| token.code().contains("assert") || token.is_any("panic");
        if node.kind() == "macro_definition" && tokens.iter().any(is_asserting) {
            assertions.push(whole(Claim::new(Strength::Exact, &[]), "macro_rules!"));
        }
        // Jest's `it.failing` and Vitest's `test.fails`.
        if node.kind() == "call_expression"
            && self.callee(node).iter().any(|word| ["failing", "fails"].contains(&word.as_str()))
        {
            assertions.iter_mut().for_each(|it| it.is_disarmed = true);
        }
        for mark in marks(node) {
            let text = self.text_of(mark);
            let tokens = self.tokens(mark);
            let after =
                |name| tokens.iter().position(|it| it.is_any(name)).map(|at| &tokens[at + 1..]);
            if let Some(arguments) =
                after("xfail expectedFailure").filter(|_| !text.contains("param"))
            {
                let has_condition =
                    arguments.get(1).is_some_and(|it| !it.is_any(") True reason strict raises"));
                assertions.iter_mut().for_each(|it| it.is_disarmed |= !has_condition);
            } else if let Some(arguments) = after("should_panic") {
                let last = node.child_by_field_name("body").and_then(|body| children(body).pop());
                let is_last = |it: &&mut Assertion| {
                    !it.is_plain_call
                        && last.is_some_and(|last| last.start_byte() == it.bytes.start)
                };
                match assertions.iter_mut().find(is_last) {
                    Some(assertion) => assertion.is_disarmed = true,
                    None if arguments.len() > 1 => {
                        assertions.push(whole(Claim::new(Strength::Exact, arguments), text));
                    }
                    None => assertions.push(whole(Claim::new(Strength::Presence, &[]), text)),
                }
            }
        }
    }
}

/// A function's attributes or decorators.
fn marks(function: Node<'_>) -> Vec<Node<'_>> {
    let before = std::iter::successors(function.prev_named_sibling(), Node::prev_named_sibling);
    let before = before.filter(|node| !is_comment(*node));
    let mut marks: Vec<Node> =
        before.take_while(|node| ["attribute_item", "decorator"].contains(&node.kind())).collect();
    marks.reverse();
    marks
}

impl Routine {
    pub fn mentions(&self) -> impl Iterator<Item = &str> {
        self.tokens.iter().filter_map(Token::word)
    }

    /// Whether it differs from `other` in more than its name, layout and comments.
    pub fn differs_from(&self, other: &Routine) -> bool {
        !super::tokens::essence(&self.tokens).eq(super::tokens::essence(&other.tokens))
    }
}
