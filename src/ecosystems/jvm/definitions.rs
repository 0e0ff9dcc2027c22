//! Java's declarations.

use tree_sitter::Node;

use crate::ecosystems::interface::{
    Collector, Declaration, Definitions, Role, Scope, children, identifiers,
};

pub static DEFINITIONS: Definitions = Definitions {
    read: |tree, path| Collector::new(tree, path, visit).collect(true),
    is_private_to_file: |it| identifiers(&it.signature).any(|word| word == "private"),
};

fn visit<'a>(collector: &mut Collector<'a>, node: Node<'a>, scope: Scope<'a>) {
    let tree = collector.tree;
    let modifiers = children(node).into_iter().find(|part| part.kind() == "modifiers");
    let says = |word| {
        modifiers.is_some_and(|list| list.children(&mut list.walk()).any(|it| it.kind() == word))
    };
    let public = says("public") || says("protected") || scope.open && !says("private");
    let name = tree.field(node, "name");
    let body = node.child_by_field_name("body");
    let declared = |role| Declaration::new(node, name, role, public).until(body);
    match node.kind() {
        "class_declaration" | "enum_declaration" | "record_declaration" => {
            collector.add_with_members(declared(Role::Type), scope, false);
        }
        "interface_declaration" | "annotation_type_declaration" => {
            collector.add_with_members(declared(Role::Type), scope, true);
        }
        "method_declaration"
        | "constructor_declaration"
        | "annotation_type_element_declaration" => {
            collector.add(declared(Role::Function).required(body.is_none()), scope);
        }
        "field_declaration" | "constant_declaration" => {
            let Some(first) = node.child_by_field_name("declarator") else { return };
            let field = Declaration::new(node, tree.field(first, "name"), Role::Field, public);
            collector.add(field.until(first.child_by_field_name("value")), scope);
        }
        "enum_constant" => {
            let rest = node.child_by_field_name("arguments").or(body);
            let constant = Declaration::new(node, name, Role::Field, true);
            collector.add(constant.until(rest).required(true), scope);
        }
        "enum_body_declarations" => collector.descend(node, scope),
        _ => {}
    }
}
