//! The declarations of JavaScript and TypeScript, with ES modules or CommonJS.

use std::collections::HashSet;

use tree_sitter::Node;

use crate::ecosystems::interface::{
    Collector, Declaration, Definitions, Role, Scope, SyntaxTree, children, outermost_nodes,
};

pub static DEFINITIONS: Definitions = Definitions {
    read: |tree, path| {
        let mut collector = Collector::new(tree, path, visit);
        collector.exported = names_exported_by_reference(tree);
        collector.collect(true)
    },
    is_private_to_file: |definition| !definition.public,
};

fn visit<'a>(collector: &mut Collector<'a>, node: Node<'a>, scope: Scope<'a>) {
    let tree = collector.tree;
    let field = |name| node.child_by_field_name(name);
    let name = ["name", "property", "key"].into_iter().find_map(field).unwrap_or(node);
    let name = tree.text_of(name);
    let is_private = |part: &Node| tree.text_of(*part) == "private";
    let hidden = name.starts_with('#') || children(node).iter().any(is_private);
    let public = (scope.open || collector.exported.contains(name)) && !hidden;
    let declared = |role| Declaration::new(node, name, role, public);
    let is_mandatory = !node.children(&mut node.walk()).any(|part| part.kind() == "?");
    match node.kind() {
        "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "method_definition" => {
            collector.add(declared(Role::Function).until(field("body")), scope)
        }
        "method_signature" | "abstract_method_signature" => {
            collector.add(declared(Role::Function).required(is_mandatory), scope);
        }
        "property_signature"
        | "property_identifier"
        | "enum_assignment"
        | "call_signature"
        | "index_signature" => collector.add(declared(Role::Field).required(is_mandatory), scope),
        "type_alias_declaration" => collector.add(declared(Role::Type), scope),
        "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "enum_declaration" => {
            collector.add_with_members(declared(Role::Type).until(field("body")), scope, true);
        }
        "internal_module" | "module" => {
            collector.add_with_members(declared(Role::Type).until(field("body")), scope, false);
        }
        "variable_declarator" if !tree.field(node, "value").starts_with("require(") => {
            add_binding(collector, declared(Role::Value), field("value"), scope);
        }
        "public_field_definition"
        | "field_definition"
        | "pair"
        | "shorthand_property_identifier" => {
            add_binding(collector, declared(Role::Field), field("value"), scope);
        }
        "assignment_expression" => {
            let Some((object, name)) = tree.field(node, "left").rsplit_once('.') else { return };
            let owner = object.split('.').next().filter(|_| !is_commonjs_export(tree, node));
            let public = owner.is_none_or(|owner| collector.exported.contains(owner));
            let binding = Declaration::new(node, name, Role::Field, public);
            add_binding(collector, binding, field("right"), Scope { owner, ..scope });
        }
        "export_statement" if field("declaration").is_some() => {
            let default = node.children(&mut node.walk()).find(|part| part.kind() == "default");
            collector.descend(node, Scope { open: true, ..scope });
            if default.is_some() {
                let link = Declaration::new(node, "default", Role::Link, true);
                collector.add(link.until(field("declaration")), scope);
            }
        }
        "export_statement" if field("value").is_some() => {
            let binding = Declaration::new(node, "default", Role::Link, true);
            add_binding(collector, binding, field("value"), scope);
        }
        "export_statement" => {
            collector.add(Declaration::new(node, "export", Role::Link, true), scope)
        }
        "ambient_declaration" => collector.descend(node, Scope { open: true, ..scope }),
        "lexical_declaration" | "variable_declaration" | "expression_statement" => {
            collector.descend(node, scope);
        }
        _ => {}
    }
}

/// A name that is given a value, which may be a function, a class or an object with members.
fn add_binding<'a>(
    collector: &mut Collector<'a>,
    binding: Declaration<'a>,
    value: Option<Node<'a>>,
    scope: Scope<'a>,
) {
    let body = value.and_then(|value| value.child_by_field_name("body"));
    match value.map(|value| value.kind()) {
        Some("arrow_function" | "function_expression" | "generator_function") => {
            collector.add(Declaration { role: Role::Function, ..binding }.until(body), scope);
        }
        Some("class") => {
            let class = Declaration { role: Role::Type, ..binding };
            collector.add_with_members(class.until(body), scope, true);
        }
        Some("object") if scope.owner.is_none() => {
            collector.add_with_members(binding.until(value), scope, true);
        }
        _ => collector.add(binding.until(value), scope),
    }
}

/// The names in `export { a }`, `export default a` and `module.exports = { a }`.
fn names_exported_by_reference(tree: &SyntaxTree) -> HashSet<&str> {
    let exported_part = |statement: Node<'_>| match statement.kind() {
        "export_statement" => statement.child_by_field_name("declaration").is_none(),
        "expression_statement" => {
            children(statement).iter().any(|it| is_commonjs_export(tree, *it))
        }
        _ => false,
    };
    let is_name =
        |node: &Node| matches!(node.kind(), "identifier" | "shorthand_property_identifier");
    let ends_the_search = |node: Node| is_name(&node) || node.child_by_field_name("body").is_some();
    (children(tree.root()).into_iter().filter(|statement| exported_part(*statement)))
        .flat_map(|statement| outermost_nodes(statement, statement.end_byte(), ends_the_search))
        .filter(is_name)
        .map(|name| tree.text_of(name))
        .collect()
}

fn is_commonjs_export(tree: &SyntaxTree, assignment: Node) -> bool {
    let target = tree.field(assignment, "left");
    target.starts_with("module.exports") || target.split('.').next() == Some("exports")
}
