//! Rewrites a page as plain HTML that holds only what a browser shows.
//!
//! What styles and counters decide becomes tags and attributes, which can be converted one by one.

use anyhow::{Result, ensure};
use htmd::node::Node;

use super::style::{self, Sheet, Style};
use crate::intake::document::markup::Numerals;

/// How deep a page's elements may be nested.
pub const MAX_DEPTH: usize = 100;
/// The attribute in which an item of an ordered list gets its number.
pub const NUMBER: &str = "data-asdlc-number";

const NEVER_SHOWN: [&str; 13] = [
    "head",
    "title",
    "desc",
    "script",
    "style",
    "template",
    "noscript",
    "noembed",
    "noframes",
    "datalist",
    "rp",
    "annotation",
    "annotation-xml",
];
/// The elements whose content is for browsers that cannot show them.
pub const EMBEDDED: [&str; 6] = ["iframe", "video", "audio", "object", "embed", "canvas"];

/// What an element passes down to its text. A child can undo the first two.
#[derive(Clone, Copy, Default)]
struct Inherited {
    is_invisible: bool,
    has_no_size: bool,
    is_struck: bool,
}

/// The count of an ordered list.
struct Counter {
    next: i64,
    step: i64,
    numerals: Numerals,
}

struct Writer<'a> {
    sheet: Sheet<'a>,
    html: String,
}

pub fn html(root: &Node) -> Result<String> {
    let css = style::css_of(root);
    let mut writer = Writer { sheet: Sheet::parse(&css), html: String::new() };
    writer.children(root, Inherited::default(), None, 0)?;
    Ok(writer.html)
}

impl Writer<'_> {
    fn children(
        &mut self,
        node: &Node,
        inherited: Inherited,
        mut counter: Option<Counter>,
        depth: usize,
    ) -> Result<()> {
        ensure!(depth < MAX_DEPTH, "its elements are nested more than {MAX_DEPTH} deep");
        for child in node.children().iter() {
            if let Some(text) = child.text() {
                self.text(&text, inherited);
            } else if let Some(tag) = child.tag_name() {
                self.element(&child, tag, inherited, counter.as_mut(), depth)?;
            }
        }
        Ok(())
    }

    fn text(&mut self, text: &str, inherited: Inherited) {
        if inherited.hides() {
            return;
        }
        let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
        if inherited.is_struck && !text.trim().is_empty() {
            self.html += &format!("<del>{escaped}</del>");
        } else {
            self.html += &escaped;
        }
    }

    fn element(
        &mut self,
        node: &Node,
        tag: &str,
        inherited: Inherited,
        counter: Option<&mut Counter>,
        depth: usize,
    ) -> Result<()> {
        let style = self.sheet.style_of(node);
        let inherited = inherited.within(tag, &style);
        let is_object = EMBEDDED.contains(&tag) || matches!(tag, "img" | "input");
        if is_removed(node, tag, &style) || (is_object && inherited.is_invisible) {
            return Ok(());
        }
        let own_tags =
            || (node.opening_tag().unwrap_or_default(), node.closing_tag().unwrap_or_default());
        let plain = |tag: &str| (format!("<{tag}>"), format!("</{tag}>"));
        let (open, close) = match (tag, counter) {
            ("li", Some(counter)) => {
                (format!("<li {NUMBER}=\"{}\">", counter.count(node)), "</li>".to_owned())
            }
            ("ol", _) => plain("ul"),
            // Each piece of their text is marked instead, since they may hold blocks.
            ("del" | "s" | "strike", _) => plain("span"),
            // Their content is parsed without entities.
            ("xmp" | "plaintext", _) => plain("pre"),
            _ => own_tags(),
        };
        let (shift, unshift) = match style.get("vertical-align") {
            _ if matches!(tag, "sup" | "sub" | "td" | "th" | "tr") => Default::default(),
            Some("super") => plain("sup"),
            Some("sub") => plain("sub"),
            _ => Default::default(),
        };
        self.html.extend([open, shift]);
        if !EMBEDDED.contains(&tag) {
            let counter = (tag == "ol").then(|| Counter::of(node, &style));
            self.children(node, inherited, counter, depth + 1)?;
        }
        self.html.extend([unshift, close]);
        Ok(())
    }
}

/// Whether nothing of the element shows, whatever its children say.
fn is_removed(node: &Node, tag: &str, style: &Style) -> bool {
    NEVER_SHOWN.contains(&tag)
        || node.attr("hidden").is_some()
        || (tag == "dialog" && node.attr("open").is_none())
        || style.get("display") == Some("none")
        || style.is_zero("opacity") == Some(true)
}

impl Inherited {
    fn within(self, tag: &str, style: &Style) -> Inherited {
        let decorations = ["text-decoration", "text-decoration-line"].map(|it| style.get(it));
        Inherited {
            is_invisible: match style.get("visibility") {
                Some("hidden" | "collapse") => true,
                Some("visible") => false,
                _ => self.is_invisible,
            },
            has_no_size: style.is_zero("font-size").unwrap_or(self.has_no_size),
            is_struck: self.is_struck
                || matches!(tag, "del" | "s" | "strike")
                || decorations.iter().flatten().any(|it| it.contains("line-through")),
        }
    }

    fn hides(self) -> bool {
        self.is_invisible || self.has_no_size
    }
}

impl Counter {
    fn of(list: &Node, style: &Style) -> Counter {
        let written = list.attr("type");
        let styled = style.get("list-style-type").or(style.get("list-style"));
        let kind = styled.or(written.as_deref()).and_then(|it| it.split(' ').next());
        let numerals = match kind {
            Some("a" | "lower-alpha" | "lower-latin") => Numerals::LowerLetters,
            Some("A" | "upper-alpha" | "upper-latin") => Numerals::UpperLetters,
            Some("i" | "lower-roman") => Numerals::LowerRoman,
            Some("I" | "upper-roman") => Numerals::UpperRoman,
            _ => Numerals::Decimal,
        };
        let start = number(list, "start");
        if list.attr("reversed").is_none() {
            return Counter { next: start.unwrap_or(1), step: 1, numerals };
        }
        let items = list.children().iter().filter(|it| it.tag_name() == Some("li")).count();
        Counter { next: start.unwrap_or(items as i64), step: -1, numerals }
    }

    fn count(&mut self, item: &Node) -> String {
        let own = number(item, "value").unwrap_or(self.next);
        self.next = own + self.step;
        self.numerals.write(own)
    }
}

fn number(node: &Node, attribute: &str) -> Option<i64> {
    node.attr(attribute)?.trim().parse::<i32>().ok().map(i64::from)
}
