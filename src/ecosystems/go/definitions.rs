//! Go's declarations.

use camino::Utf8Path;
use tree_sitter::Node;

use crate::ecosystems::interface::{
    Collector, Declaration, Definitions, Role, Scope, SyntaxTree, children,
};

pub static DEFINITIONS: Definitions = Definitions {
    read: |tree, path| Collector::new(tree, path, visit).collect(is_importable(tree, path)),
    is_private_to_file: |_| false,
};

fn visit<'a>(collector: &mut Collector<'a>, node: Node<'a>, scope: Scope<'a>) {
    let tree = collector.tree;
    let declared = |name, role| Declaration::new(node, name, role, is_exported(name));
    let name = tree.field(node, "name");
    let body = node.child_by_field_name("body");
    match node.kind() {
        "function_declaration" => collector.add(declared(name, Role::Function).until(body), scope),
        "method_declaration" => {
            let receiver = node.child_by_field_name("receiver").and_then(|it| it.named_child(0));
            let owner = plain_type(receiver.map_or("", |it| tree.field(it, "type")));
            let noise = receiver.and_then(|it| it.child_by_field_name("name"));
            let public = scope.public && is_exported(owner);
            let method = Declaration { noise, ..declared(name, Role::Function).until(body) };
            collector.add(method, Scope { owner: Some(owner), public, open: false });
        }
        "type_spec" | "type_alias" => {
            let shape = node.child_by_field_name("type");
            let shape = shape.filter(|it| matches!(it.kind(), "struct_type" | "interface_type"));
            let declaration = declared(name, Role::Type);
            let public = scope.public && declaration.public;
            collector.add(declaration.until(shape.and_then(|shape| shape.child(1))), scope);
            if let Some(shape) = shape {
                collector.descend(shape, Scope { owner: Some(name), public, open: false });
            }
        }
        "field_declaration" if name.is_empty() => {
            collector.add(declared(plain_type(tree.field(node, "type")), Role::Field), scope);
        }
        "field_declaration" => collector.add(declared(name, Role::Field), scope),
        "method_elem" => collector.add(declared(name, Role::Function).required(true), scope),
        "type_elem" => {
            let embedded = Declaration::new(node, tree.text_of(node), Role::Link, true);
            collector.add(embedded.required(true), scope);
        }
        "const_spec" | "var_spec" => {
            let value = node.child_by_field_name("value");
            collector.add(declared(name, Role::Value).until(value), scope);
        }
        "type_declaration"
        | "const_declaration"
        | "var_declaration"
        | "var_spec_list"
        | "field_declaration_list" => collector.descend(node, scope),
        _ => {}
    }
}

fn is_importable(tree: &SyntaxTree, path: &Utf8Path) -> bool {
    let is_main = |node: &Node| {
        node.kind() == "package_clause"
            && tree.text_of(*node).split_whitespace().last() == Some("main")
    };
    !path.iter().any(|folder| folder == "internal") && !children(tree.root()).iter().any(is_main)
}

fn is_exported(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

/// `Queue`, of `*list.Queue[T]`.
fn plain_type(text: &str) -> &str {
    text.split('[').next().and_then(|it| it.rsplit(['*', '.']).next()).unwrap_or_default()
}
