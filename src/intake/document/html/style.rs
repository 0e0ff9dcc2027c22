//! The few CSS properties that decide whether text shows, and what it means.

use htmd::node::Node;
use simplecss::{AttributeOperator, PseudoClass, StyleSheet};

const PROPERTIES: [&str; 9] = [
    "display",
    "visibility",
    "opacity",
    "font-size",
    "vertical-align",
    "text-decoration",
    "text-decoration-line",
    "list-style",
    "list-style-type",
];

/// The rules of a page's own `<style>` elements. Linked sheets are not fetched.
pub struct Sheet<'a>(StyleSheet<'a>);

/// An element's declarations in lower case, the strongest last.
pub struct Style(Vec<(String, String)>);

impl<'a> Sheet<'a> {
    pub fn parse(css: &'a str) -> Sheet<'a> {
        let mut sheet = StyleSheet::parse(css);
        for rule in &mut sheet.rules {
            rule.declarations.retain(|it| PROPERTIES.contains(&it.name.to_lowercase().as_str()));
        }
        sheet.rules.retain(|rule| !rule.declarations.is_empty());
        Sheet(sheet)
    }

    pub fn style_of(&self, node: &Node) -> Style {
        let element = Element(node.clone());
        let rules = self.0.rules.iter().filter(|rule| rule.selector.matches(&element));
        let from_sheet = rules.flat_map(|rule| &rule.declarations);
        let mut all: Vec<_> = from_sheet.map(|it| (it.important, it.name, it.value)).collect();
        let inline = node.attr("style").map(|it| it.to_string()).unwrap_or_default();
        for (name, value) in inline.split(';').filter_map(|it| it.split_once(':')) {
            let plain = value.split('!').next().unwrap_or_default();
            all.push((plain != value, name, plain));
        }
        all.sort_by_key(|(is_important, ..)| *is_important);
        let lower = |text: &str| text.trim().to_lowercase();
        Style(all.into_iter().map(|(_, name, value)| (lower(name), lower(value))).collect())
    }
}

impl Style {
    pub fn get(&self, property: &str) -> Option<&str> {
        self.0.iter().rfind(|(name, _)| name == property).map(|(_, value)| value.as_str())
    }

    /// `None` if the property is not set.
    pub fn is_zero(&self, property: &str) -> Option<bool> {
        let number = self.get(property)?.trim_end_matches(|c: char| c.is_alphabetic() || c == '%');
        Some(number.parse() == Ok(0.0))
    }
}

/// The page's CSS as it applies on a wide screen.
pub fn css_of(root: &Node) -> String {
    let mut css = String::new();
    root.find(|node| {
        if node.tag_name() == Some("style") && node.attr("media").is_none_or(|it| applies(&it)) {
            for child in node.children().iter() {
                css += child.text().as_deref().unwrap_or_default();
            }
        }
        false
    });
    // Word wraps its rules in a comment.
    without_media_blocks(&css.replace("<!--", "").replace("-->", ""))
}

fn applies(media_query: &str) -> bool {
    media_query.to_lowercase().split(',').any(|it| !it.contains("print") && !it.contains("max-"))
}

/// The parser skips `@media` blocks, so those that apply are unwrapped.
fn without_media_blocks(mut css: &str) -> String {
    let mut flat = String::new();
    while let Some((before, rest)) = css.split_once("@media") {
        flat += before;
        let (query, block) = rest.split_once('{').unwrap_or_default();
        let mut depth = 1;
        let end = block.find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        });
        let (rules, after) = block.split_at(end.unwrap_or(block.len()));
        if applies(query) {
            flat += rules;
        }
        css = after.get(1..).unwrap_or_default();
    }
    flat + css
}

struct Element<'a>(Node<'a>);

impl simplecss::Element for Element<'_> {
    fn parent_element(&self) -> Option<Self> {
        self.0.parent().filter(|node| node.tag_name().is_some()).map(Element)
    }

    fn prev_sibling_element(&self) -> Option<Self> {
        let mut earlier = std::iter::successors(self.0.prev_sibling(), Node::prev_sibling);
        earlier.find(|node| node.tag_name().is_some()).map(Element)
    }

    fn has_local_name(&self, name: &str) -> bool {
        self.0.tag_name().is_some_and(|tag| tag.eq_ignore_ascii_case(name))
    }

    fn attribute_matches(&self, name: &str, operator: AttributeOperator) -> bool {
        self.0.attr(name).is_some_and(|value| operator.matches(&value))
    }

    fn pseudo_class_matches(&self, class: PseudoClass) -> bool {
        class == PseudoClass::FirstChild && self.prev_sibling_element().is_none()
    }
}
