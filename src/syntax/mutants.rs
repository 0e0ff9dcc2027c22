//! Small faults to put into production code, to see whether tests notice. No mutant moves a line.

use std::ops::{Range, RangeInclusive};

use camino::Utf8Path;
use tree_sitter::Node;

use super::SourceFile;
use crate::ecosystems::{ancestors, children, is_kind, lines_of};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutation {
    /// The lines whose behaviour it changes.
    pub lines: RangeInclusive<usize>,
    pub description: String,
    /// Whether it makes a whole function return at once, which nearly any test of that function
    /// notices.
    pub returns_early: bool,
    /// The bytes of the decoded text that it replaces.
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
const OPPOSITES: [(&str, &str); 4] =
    [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];

/// The mutations of a file, in the order of its text. A language without a grammar has none.
pub fn mutations(path: &Utf8Path, bytes: &[u8]) -> Vec<Mutation> {
    let Some(source) = SourceFile::parse(path, bytes) else { return Vec::new() };
    let tests = source.test_ranges();
    let mut found = Vec::new();
    let mut pending = vec![source.root()];
    while let Some(node) = pending.pop() {
        if node != source.root() && tests.iter().any(|test| test.contains(&node.start_byte()))
            || is_kind(node, source.kinds().inert)
            || source.is_lone_string(node)
            || source.language.ecosystem().mutator().is_inert(&source, node)
        {
            continue;
        }
        found.extend(early_returns(&source, path, node));
        found.extend(edits(&source, node));
        if !source.is_text(node) {
            pending.extend(children(node).into_iter().rev());
        }
    }
    found
}

impl Mutation {
    pub fn applied_to(&self, text: &str) -> String {
        [&text[..self.bytes.start], &self.replacement, &text[self.bytes.end..]].concat()
    }

    /// Puts `replacement` in place of `target`, with as many line ends as that had.
    fn replacing(source: &SourceFile, target: Node, replacement: &str) -> Mutation {
        let original = source.text_of(target);
        let lost_lines = original.matches('\n').count() - replacement.matches('\n').count();
        Mutation {
            lines: lines_of(target),
            description: format!("`{}` becomes `{}`", shown(original), shown(replacement)),
            returns_early: false,
            bytes: target.byte_range(),
            replacement: replacement.to_owned() + &"\n".repeat(lost_lines),
        }
    }
}

/// The mutations of one node's operator, condition or literal, and its removal.
fn edits(source: &SourceFile, node: Node) -> Vec<Mutation> {
    let mutator = source.language.ecosystem().mutator();
    let mut edits = Vec::new();
    if is_kind(node, source.kinds().operations) {
        for operator in node.children(&mut node.walk()).filter(|child| !child.is_named()) {
            let swap = SWAPS.iter().find(|(from, _)| operator.kind() == *from);
            edits.extend(swap.map(|(_, to)| Mutation::replacing(source, operator, to)));
        }
    }
    if let Some((condition, negated)) = mutator.negate_condition(source, node) {
        edits.push(Mutation::replacing(source, condition, &negated));
    }
    if let Some(literal) = other_literal(source, node) {
        edits.push(Mutation::replacing(source, node, &literal));
    }
    if let Some(empty_statement) = mutator.remove_statement(source, node)
        && ancestors(node).any(|outer| is_kind(outer, source.kinds().functions))
    {
        let description = format!("`{}` is removed", shown(source.text_of(node)));
        edits.push(Mutation { description, ..Mutation::replacing(source, node, empty_statement) });
    }
    edits
}

/// Another value of the same type, if `node` is a literal.
fn other_literal(source: &SourceFile, node: Node) -> Option<String> {
    let kinds = source.kinds();
    let text = source.text_of(node);
    if is_kind(node, kinds.booleans) {
        OPPOSITES.iter().find(|(from, _)| *from == text).map(|(_, to)| to.to_string())
    } else if is_kind(node, kinds.numbers) {
        next_number(text)
    } else if is_kind(node, kinds.strings) {
        // Never an empty string, which as a path would mean the current folder.
        let at = text.find(['"', '\'', '`'])?;
        let quotes = if text[at..].starts_with(&text[at..=at].repeat(3)) { 3 } else { 1 };
        Some(format!("{}XX{}", &text[..at + quotes], &text[at + quotes..]))
    } else {
        None
    }
}

/// If `function` is one, the mutations that make it return each of its stock values at once.
fn early_returns(source: &SourceFile, path: &Utf8Path, function: Node) -> Vec<Mutation> {
    let body = function.child_by_field_name("body");
    let Some(body) = body.filter(|_| is_kind(function, source.kinds().functions)) else {
        return Vec::new();
    };
    let mutator = source.language.ecosystem().mutator();
    let name = match source.field(function, "name") {
        "" => "the function".to_owned(),
        name => format!("`{name}`"),
    };
    let returning = |value: String| {
        let edit = mutator.return_early(source, path, body, &value)?;
        let description = match value.as_str() {
            "" => format!("{name} does nothing"),
            value => format!("{name} returns `{value}` at once"),
        };
        Some(Mutation {
            lines: lines_of(function),
            description,
            returns_early: true,
            bytes: edit.bytes,
            replacement: edit.replacement,
        })
    };
    mutator.stock_values(source, function).into_iter().filter_map(returning).collect()
}

/// The start of some code, short enough for a message.
fn shown(code: &str) -> String {
    match code.trim().lines().next().unwrap_or_default() {
        line if line.len() > 60 => format!("{}…", &line[..line.floor_char_boundary(60)]),
        line => line.to_owned(),
    }
}

/// The number after this one: `9` gives `10`, `2.5` gives `3.5`, and `7u8` gives `8u8`.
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
