//! The tests that Rust keeps inside its source files.

use tree_sitter::Node;

use crate::ecosystems::interface::{
    InlineTest, InlineTests, MAX_DEPTH, SyntaxTree, children, is_comment,
};

pub static INLINE_TESTS: InlineTests = InlineTests { find, insert };

pub fn find(tree: &SyntaxTree) -> Vec<InlineTest> {
    let mut found = Vec::new();
    collect(tree, tree.root(), &[], &mut found);
    found
}

fn collect(tree: &SyntaxTree, body: Node, modules: &[String], found: &mut Vec<InlineTest>) {
    let mut start = None;
    let mut for_tests = false;
    for node in body.named_children(&mut body.walk()) {
        if node.kind() == "inner_attribute_item" && is_for_tests(tree.text_of(node)) {
            let whole = body.parent().map_or(0..tree.text.len(), |_| {
                node.start_byte()..body.end_byte().saturating_sub(1).max(node.end_byte())
            });
            found.retain(|item| item.range.end <= whole.start);
            found.push(InlineTest { range: whole, modules: modules.to_vec() });
            return;
        }
        if tree.text_of(node).starts_with("//!") {
            continue;
        }
        let item_start = *start.get_or_insert(node.start_byte());
        if node.kind() == "attribute_item" {
            for_tests |= is_for_tests(tree.text_of(node));
        } else if !is_comment(node) {
            if for_tests {
                let range = item_start..node.end_byte();
                found.push(InlineTest { range, modules: modules.to_vec() });
            } else if node.kind() == "mod_item"
                && let Some(inner) = node.child_by_field_name("body")
                && modules.len() < MAX_DEPTH
            {
                let name = tree.field(node, "name").to_owned();
                collect(tree, inner, &[modules, &[name]].concat(), found);
            }
            start = None;
            for_tests = false;
        }
    }
}

fn insert(tree: &SyntaxTree, modules: &[String], item: &str) -> String {
    let (end, missing) = end_of_module(tree, tree.root(), modules);
    let opening: String = missing.iter().map(|name| format!("mod {name} {{\n")).collect();
    let closing = "}\n".repeat(missing.len());
    let mut text = tree.text.clone();
    text.insert_str(end, &format!("\n{opening}{item}\n{closing}"));
    text
}

/// Where the innermost of `modules` that exists ends, and the modules that do not exist.
fn end_of_module<'a>(
    tree: &SyntaxTree,
    body: Node,
    modules: &'a [String],
) -> (usize, &'a [String]) {
    let inner = modules.first().and_then(|name| {
        let is_it = |item: &Node| item.kind() == "mod_item" && tree.field(*item, "name") == name;
        children(body).into_iter().find(is_it)?.child_by_field_name("body")
    });
    match inner {
        Some(inner) => end_of_module(tree, inner, &modules[1..]),
        None if body.parent().is_none() => (tree.text.len(), modules),
        None => (tree.text[..body.end_byte()].rfind('}').unwrap_or(body.end_byte()), modules),
    }
}

fn is_for_tests(attribute: &str) -> bool {
    let attribute: String = attribute.split_whitespace().collect();
    let attribute = attribute.trim_start_matches(['#', '!', '[']);
    let needs_test = attribute.starts_with("cfg(all(")
        && ["(test,", ",test,", ",test)"].iter().any(|place| attribute.contains(place));
    attribute == "cfg(test)]" || needs_test || marks_a_test(attribute)
}

/// Whether an attribute is `#[test]`, `#[tokio::test]`, `#[rstest]` or their like.
pub fn marks_a_test(attribute: &str) -> bool {
    let path = attribute.trim_start_matches(['#', '[']).split(['(', ']']).next();
    let name = path.and_then(|path| path.rsplit("::").next()).unwrap_or_default();
    ["test", "rstest", "test_case", "quickcheck", "proptest"].contains(&name.trim())
}
