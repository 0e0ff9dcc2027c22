//! Looks into a docx's XML. Elements are known by their local names, which the strict and the
//! transitional format share.

use std::collections::HashMap;

pub type Node<'a> = roxmltree::Node<'a, 'a>;
/// Elements by their id.
pub type Nodes<'a> = HashMap<&'a str, Node<'a>>;

pub fn tag(node: Node<'_>) -> &str {
    node.tag_name().name()
}

pub fn attribute<'a>(node: Node<'a>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

pub fn path<'a>(node: Node<'a>, names: &[&str]) -> Option<Node<'a>> {
    names.iter().try_fold(node, |node, name| node.children().find(|child| tag(*child) == *name))
}

pub fn value<'a>(node: Node<'a>, names: &[&str]) -> Option<&'a str> {
    attribute(path(node, names)?, "val")
}

pub fn number(node: Node, names: &[&str]) -> Option<usize> {
    value(node, names)?.parse::<u32>().ok().map(|it| it as usize)
}

/// A switch is on by being there, unless its value says otherwise.
pub fn is_on(switch: Node) -> bool {
    !matches!(attribute(switch, "val"), Some("0" | "false" | "off"))
}

/// The `wanted` elements in `node`, and not those within them. Content controls may lie between.
pub fn outermost<'a>(node: Node<'a>, wanted: &str) -> Vec<Node<'a>> {
    let within = |child| if tag(child) == wanted { vec![child] } else { outermost(child, wanted) };
    node.children().flat_map(within).collect()
}

pub fn by_attribute<'a>(root: Option<Node<'a>>, element: &str, key: &str) -> Nodes<'a> {
    let elements = root.iter().flat_map(Node::children).filter(|node| tag(*node) == element);
    elements.filter_map(|node| Some((attribute(node, key)?, node))).collect()
}
