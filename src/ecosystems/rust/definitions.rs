//! Rust's declarations.

use std::collections::HashSet;

use camino::Utf8Path;
use tree_sitter::Node;

use super::test_items;
use crate::ecosystems::interface::{
    Collector, Declaration, Definition, Definitions, Role, Scope, SyntaxTree, children,
};

pub static DEFINITIONS: Definitions = Definitions { read, is_private_to_file: |_| false };

fn read(tree: &SyntaxTree, path: &Utf8Path) -> Vec<Definition> {
    let is_binary = path.ends_with("main.rs") || path.as_str().contains("src/bin/");
    let mut collector = Collector::new(tree, path, visit);
    collector.tests = test_items::find(tree).into_iter().map(|test| test.range).collect();
    let mut found = collector.collect(!is_binary);

    // Methods are declared apart from their type, and are no more public than it is.
    let is_hidden = |it: &&Definition| it.role == Role::Type && !it.public && !it.for_tests;
    let hidden: HashSet<String> =
        found.iter().filter(is_hidden).map(|it| it.name.clone()).collect();
    for definition in &mut found {
        definition.public &= !definition.owner.as_ref().is_some_and(|it| hidden.contains(it));
    }
    found
}

fn visit<'a>(collector: &mut Collector<'a>, node: Node<'a>, scope: Scope<'a>) {
    let tree = collector.tree;
    let name = tree.field(node, "name");
    let body = node.child_by_field_name("body");
    let is_pub = |part: &Node| part.kind() == "visibility_modifier" && tree.text_of(*part) == "pub";
    let public = scope.open || children(node).iter().any(is_pub);
    let declared = |role| Declaration::new(node, name, role, public);
    let declaration = match node.kind() {
        "function_item" => declared(Role::Function).until(body),
        "function_signature_item" => declared(Role::Function).required(scope.open),
        "const_item" | "static_item" => {
            declared(Role::Value).until(node.child_by_field_name("value"))
        }
        "type_item" => declared(Role::Type),
        "associated_type" | "field_declaration" | "enum_variant" => {
            declared(Role::Field).required(true)
        }
        "struct_item" | "union_item" => {
            let fields = body.filter(|body| body.kind() == "field_declaration_list");
            return collector.add_with_members(declared(Role::Type).until(fields), scope, false);
        }
        "enum_item" | "trait_item" => {
            return collector.add_with_members(declared(Role::Type).until(body), scope, true);
        }
        "macro_definition" => {
            let exported = |it: &Node| tree.text_of(*it).contains("macro_export");
            let public = collector.attributes.iter().any(exported);
            let rules = node.child_by_field_name("name").and_then(|name| name.next_sibling());
            Declaration::new(node, name, Role::Function, public).until(rules)
        }
        "use_declaration" if public => {
            Declaration::new(node, tree.field(node, "argument"), Role::Link, true)
        }
        "mod_item" | "foreign_mod_item" => {
            // A private module's `pub` items may be re-exported.
            collector.add(declared(Role::Link).until(body), scope);
            return body.into_iter().for_each(|body| collector.descend(body, scope));
        }
        "impl_item" => {
            let plain = tree.field(node, "type").split('<').next().unwrap_or_default();
            let scope = Scope { owner: plain.rsplit([':', ' ', '&']).next(), ..scope };
            let implemented = Declaration::new(node, tree.field(node, "trait"), Role::Link, true);
            collector.add(implemented.until(body), scope);
            return body.into_iter().for_each(|body| collector.descend(body, scope));
        }
        _ => return,
    };
    collector.add(declaration, scope);
}
