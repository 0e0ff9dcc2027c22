//! Python's declarations.

use tree_sitter::Node;

use crate::ecosystems::interface::{Collector, Declaration, Definitions, Role, Scope};

pub static DEFINITIONS: Definitions = Definitions {
    read: |tree, path| Collector::new(tree, path, visit).collect(!path.iter().any(is_private)),
    is_private_to_file: |_| false,
};

fn visit<'a>(collector: &mut Collector<'a>, node: Node<'a>, scope: Scope<'a>) {
    let tree = collector.tree;
    let declared = |name, role| Declaration::new(node, name, role, !is_private(name));
    let name = tree.field(node, "name");
    let body = node.child_by_field_name("body");
    match node.kind() {
        "function_definition" => {
            let is_abstract = |it: &Node| tree.text_of(*it).contains("abstractmethod");
            let required = collector.attributes.iter().any(is_abstract);
            collector.add(declared(name, Role::Function).until(body).required(required), scope);
        }
        "class_definition" => {
            collector.add_with_members(declared(name, Role::Type).until(body), scope, false);
        }
        "type_alias_statement" => {
            collector.add(declared(tree.field(node, "left"), Role::Type), scope);
        }
        "assignment" => {
            let name = tree.field(node, "left");
            let value = node.child_by_field_name("right");
            if name == "__all__" {
                collector.add(declared(name, Role::Link), scope);
            } else if name.chars().all(|c| c.is_alphanumeric() || c == '_') {
                let role = if scope.owner.is_some() { Role::Field } else { Role::Value };
                let required = scope.owner.is_some() && value.is_none();
                collector.add(declared(name, role).until(value).required(required), scope);
            }
        }
        "import_from_statement" if collector.path.ends_with("__init__.py") => {
            let module = tree.field(node, "module_name");
            let top = module.split('.').next().unwrap_or_default();
            if top.is_empty() || collector.path.iter().any(|folder| folder == top) {
                collector.add(Declaration::new(node, module, Role::Link, true), scope);
            }
        }
        "if_statement" if tree.field(node, "condition").starts_with("__name__") => {}
        "decorated_definition"
        | "expression_statement"
        | "block"
        | "if_statement"
        | "elif_clause"
        | "else_clause"
        | "try_statement"
        | "except_clause" => {
            collector.descend(node, scope);
        }
        _ => {}
    }
}

/// Whether a name, a folder or a file is marked as private.
fn is_private(name: &str) -> bool {
    name.starts_with('_') && !name.trim_end_matches(".py").ends_with("__")
}
