//! Small faults to put into production code, to see whether tests notice. No mutant moves a line.

use std::ops::{Range, RangeInclusive};

use camino::Utf8Path;
use tree_sitter::Node;

use super::routines::FUNCTIONS;
use super::source::{children, descendants, lines_of};
use super::tokens::{is_number, is_string};
use super::{Language, Source};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutation {
    /// The lines whose behaviour it changes.
    pub lines: RangeInclusive<usize>,
    pub description: String,
    /// It makes a whole function return at once, which nearly any test of that function notices.
    pub is_gutting: bool,
    /// In the decoded text.
    pub bytes: Range<usize>,
    pub replacement: String,
}

const SWAPS: [(&str, &str); 19] = [
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("<", "<="),
    ("<=", "<"),
    (">", ">="),
    (">=", ">"),
    ("+", "-"),
    ("-", "+"),
    ("*", "+"),
    ("/", "*"),
    ("//", "*"),
    ("+=", "-="),
    ("-=", "+="),
    ("&&", "||"),
    ("||", "&&"),
    ("and", "or"),
    ("or", "and"),
];
const OPERATIONS: [&str; 7] = [
    "binary_expression",
    "binary_operator",
    "boolean_operator",
    "comparison_operator",
    "augmented_assignment",
    "augmented_assignment_expression",
    "compound_assignment_expr",
];
/// Changing these gives code that does not build, or that does the same.
const INERT: &str = "attribute_item inner_attribute_item use_declaration import_statement \
    import_from_statement import_declaration type type_annotation array_type field_declaration_list \
    extern_modifier annotation assert_statement";
/// A number that no test expects.
const ODD: &str = "7919";

/// In the order of the text. None for a language without a grammar.
pub fn mutations(path: &Utf8Path, bytes: &[u8]) -> Vec<Mutation> {
    let Some(source) = Source::parse(path, bytes) else { return Vec::new() };
    let tests = source.test_items();
    let is_typescript = path.extension().is_some_and(|extension| extension.contains("ts"));
    let mut found = Vec::new();
    let mut pending = vec![source.root()];
    while let Some(node) = pending.pop() {
        let is_test = |range: &Range<usize>| range.contains(&node.start_byte());
        if node != source.root() && tests.iter().any(|test| is_test(&test.range))
            || INERT.split(' ').any(|kind| kind == node.kind())
            || source.is_docstring(node)
            || source.text_of(node).starts_with("require(")
            || is_module_metadata(&source, node)
        {
            continue;
        }
        found.extend(source.guttings(node, is_typescript));
        found.extend(source.edits(node).into_iter().map(|(target, replacement)| {
            let shown = |code: &str| match code.trim().lines().next().unwrap_or_default() {
                line if line.len() > 60 => format!("{}…", &line[..line.floor_char_boundary(60)]),
                line => line.to_owned(),
            };
            let original = source.text_of(target);
            let description = match replacement.as_str() {
                "" | "pass" | ";" => format!("`{}` is removed", shown(original)),
                _ => format!("`{}` becomes `{}`", shown(original), shown(&replacement)),
            };
            let lost_lines = original.matches('\n').count() - replacement.matches('\n').count();
            Mutation {
                lines: lines_of(target),
                description,
                is_gutting: false,
                bytes: target.byte_range(),
                replacement: replacement + &"\n".repeat(lost_lines),
            }
        }));
        if !is_string(node) {
            pending.extend(children(node).into_iter().rev());
        }
    }
    found
}

/// Python's `__all__` and its like, which no scenario is about.
fn is_module_metadata(source: &Source, node: Node) -> bool {
    let name = if node.kind() == "assignment" { source.field(node, "left") } else { "" };
    name.starts_with("__") && name.ends_with("__")
}

impl Mutation {
    pub fn applied_to(&self, text: &str) -> String {
        [&text[..self.bytes.start], &self.replacement, &text[self.bytes.end..]].concat()
    }
}

impl Source {
    fn edits<'t>(&self, node: Node<'t>) -> Vec<(Node<'t>, String)> {
        let text = self.text_of(node);
        let python = self.language == Language::Python;
        let mut edits = Vec::new();
        if OPERATIONS.contains(&node.kind()) {
            edits.extend(node.children(&mut node.walk()).filter_map(|child| {
                let swap =
                    SWAPS.iter().find(|(from, _)| !child.is_named() && child.kind() == *from);
                Some((child, swap?.1.to_owned()))
            }));
        }
        let is_branch = ["if_", "elif_", "ternary_"].iter().any(|it| node.kind().starts_with(it));
        let condition = match node.kind() {
            "conditional_expression" | "if_clause" => {
                children(node).get(usize::from(node.kind() != "if_clause")).copied()
            }
            _ => node.child_by_field_name("condition").filter(|_| is_branch),
        };
        if let Some(condition) = condition.filter(|it| !it.kind().starts_with("let_")) {
            let text = self.text_of(condition);
            let negated = match condition.kind() {
                _ if python => format!("not ({text})"),
                "parenthesized_expression" => format!("(!{text})"),
                _ => format!("!({text})"),
            };
            edits.push((condition, negated));
        }
        let replacement = match (node.kind(), text) {
            ("true" | "false" | "boolean_literal", "true" | "True") => {
                Some(if python { "False" } else { "false" }.to_owned())
            }
            ("true" | "false" | "boolean_literal", _) => {
                Some(if python { "True" } else { "true" }.to_owned())
            }
            _ if is_number(node) => next_number(text),
            // Never an empty string, which as a path would mean the current folder.
            _ if is_string(node)
                && !node.kind().contains("char")
                && node.kind() != "rune_literal" =>
            {
                let opening = text.find(['"', '\'', '`']).filter(|_| node.kind() != "regex");
                opening.map(|at| {
                    let quotes =
                        if text[at..].starts_with(&text[at..=at].repeat(3)) { 3 } else { 1 };
                    format!("{}XX{}", &text[..at + quotes], &text[at + quotes..])
                })
            }
            _ if self.is_removable(node) => Some(match self.language {
                Language::Python => "pass".to_owned(),
                Language::Go | Language::Rust => String::new(),
                Language::Java | Language::Script => ";".to_owned(),
            }),
            _ => None,
        };
        edits.extend(replacement.map(|replacement| (node, replacement)));
        edits
    }

    /// A statement that is there for its effect.
    fn is_removable(&self, node: Node) -> bool {
        let first = node.named_child(0).map_or("", |first| first.kind());
        let in_function = || {
            std::iter::successors(node.parent(), Node::parent)
                .any(|it| FUNCTIONS.contains(&it.kind()))
        };
        let has_effect = match node.kind() {
            "raise_statement" | "throw_statement" | "assignment_statement" | "inc_statement" => {
                true
            }
            "expression_statement" if first == "assignment" => {
                self.field(children(node)[0], "left").contains(['.', '['])
            }
            "expression_statement" => {
                ["call", "assign", "invocation", "await", "update"]
                    .iter()
                    .any(|it| first.contains(it))
                    && (self.language != Language::Rust || self.text_of(node).ends_with(';'))
            }
            _ => false,
        };
        has_effect && in_function()
    }

    fn guttings(&self, function: Node, is_typescript: bool) -> Vec<Mutation> {
        let body =
            function.child_by_field_name("body").filter(|_| FUNCTIONS.contains(&function.kind()));
        let Some(body) = body else { return Vec::new() };
        let name = match self.field(function, "name") {
            "" => "the function".to_owned(),
            name => format!("`{name}`"),
        };
        let statements = children(body);
        let first = statements.iter().find(|it| !self.is_docstring(**it));
        let Some(first) = first.or((self.language != Language::Python).then_some(&body)) else {
            return Vec::new();
        };
        let after_brace = body.start_byte() + 1..body.start_byte() + 1;
        let gutting = |value: String| {
            let typed = if is_typescript { format!("{value} as any") } else { value.clone() };
            let (bytes, replacement) = match self.language {
                // The rest of the line becomes dead code, unless it opens a block.
                Language::Python if descendants(*first).any(|it| it.kind() == "block") => {
                    let lines = "\n".repeat(self.text_of(*first).matches('\n').count());
                    (first.byte_range(), format!("return {value}{lines}"))
                }
                Language::Python => {
                    (first.start_byte()..first.start_byte(), format!("return {value}; "))
                }
                Language::Rust | Language::Go => {
                    (after_brace.clone(), format!("if true {{ return {value} }};"))
                }
                _ if body.kind().ends_with("block") || body.kind() == "constructor_body" => {
                    (after_brace.clone(), format!("if (true) return {typed};"))
                }
                _ => (body.start_byte()..body.start_byte(), format!("true ? {typed} : ")),
            };
            let description = match value.as_str() {
                "" => format!("{name} does nothing"),
                value => format!("{name} returns `{value}` at once"),
            };
            Mutation {
                lines: lines_of(function),
                description,
                is_gutting: true,
                bytes,
                replacement,
            }
        };
        self.stock_values(function).into_iter().map(gutting).collect()
    }

    /// Values that the function could return without doing its work. Two, where the type has two.
    fn stock_values(&self, function: Node) -> Vec<String> {
        let owned = |values: &[&str]| values.iter().map(ToString::to_string).collect();
        match self.language {
            Language::Python | Language::Script => {
                let nothing = if self.language == Language::Python { "None" } else { "undefined" };
                let gives_a_value = self.text_of(function).contains("return ")
                    || !function
                        .child_by_field_name("body")
                        .is_some_and(|it| it.kind().ends_with("block"));
                owned(&[nothing, ODD][..1 + usize::from(gives_a_value)])
            }
            Language::Rust => rust_values(self.field(function, "return_type")),
            Language::Java => {
                owned(match self.field(function, "type").split('<').next().unwrap_or_default() {
                    "" | "void" => &[""],
                    "boolean" | "Boolean" => &["false", "true"],
                    // With `null`, a caller crashes before any assertion can fail.
                    "Integer" => &["0", "79"],
                    "Long" => &["0L", "79L"],
                    "Double" => &["0.0", "79.0"],
                    "BigDecimal" => &["BigDecimal.ZERO", "BigDecimal.valueOf(79)"],
                    "Optional" => &["Optional.empty()"],
                    "List" | "Collection" | "Iterable" => &["new java.util.ArrayList<>()"],
                    "Set" => &["new java.util.HashSet<>()"],
                    "Map" => &["new java.util.HashMap<>()"],
                    "int" | "long" | "short" | "byte" | "double" | "float" | "char" => &["0", "79"],
                    "String" => &["null", "\"XX\""],
                    _ => &["null"],
                })
            }
            Language::Go => {
                let results = match function.child_by_field_name("result") {
                    Some(list) if list.kind() == "parameter_list" => (children(list).into_iter())
                        .flat_map(|it| vec![self.field(it, "type"); children(it).len().max(2) - 1])
                        .collect(),
                    result => Vec::from_iter(result.map(|it| self.text_of(it))),
                };
                let values = |pick: usize| {
                    let value = |kind: &&str| match *kind {
                        "bool" => ["false", "true"][pick].to_owned(),
                        "string" => ["\"\"", "\"XX\""][pick].to_owned(),
                        "error" => "nil".to_owned(),
                        _ if is_numeric(kind) => ["0", "79"][pick].to_owned(),
                        _ => format!("*new({})", crate::support::text::one_line(kind)),
                    };
                    results.iter().map(value).collect::<Vec<_>>().join(", ")
                };
                let mut both = vec![values(0), values(1)];
                both.dedup();
                both
            }
        }
    }
}

fn rust_values(kind: &str) -> Vec<String> {
    let (outer, inner) = kind.split_once('<').unwrap_or((kind, ""));
    let first_argument =
        inner.strip_suffix('>').unwrap_or(inner).split(',').next().unwrap_or_default();
    let wrapped = |wrapper: &'static str| {
        let values = if first_argument.is_empty() { "()" } else { first_argument.trim() };
        rust_values(values).into_iter().map(move |value| format!("{wrapper}({value})"))
    };
    let values: &[&str] = match outer.rsplit("::").next().unwrap_or(outer).trim() {
        "Result" => return wrapped("Ok").collect(),
        "Option" => {
            return ["None".to_owned()].into_iter().chain(wrapped("Some").take(1)).collect();
        }
        "" => &[""],
        "()" => &["()"],
        "bool" => &["false", "true"],
        "f32" | "f64" => &["0.0", "79.0"],
        "String" => &["String::new()", "\"XX\".to_owned()"],
        name if name.ends_with(" str") || name == "&str" => &["\"\"", "\"XX\""],
        name if is_numeric(name) => &["0", "79"],
        name if name.starts_with("impl ") || name == "!" => &[],
        _ => &["Default::default()"],
    };
    values.iter().map(ToString::to_string).collect()
}

fn is_numeric(kind: &str) -> bool {
    let stem = kind.trim_end_matches(|c: char| c.is_ascii_digit());
    ["i", "u", "isize", "usize", "int", "uint", "float"].contains(&stem)
}

/// `9` gives `10`, `2.5` gives `3.5`, and `7u8` gives `8u8`.
fn next_number(text: &str) -> Option<String> {
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '_').unwrap_or(text.len());
    let number: u64 = text[..end].replace('_', "").parse().ok()?;
    let has_radix = text[end..].starts_with(['x', 'X', 'o', 'b']);
    Some(if has_radix {
        "1".to_owned()
    } else {
        format!("{}{}", number.checked_add(1)?, &text[end..])
    })
}
