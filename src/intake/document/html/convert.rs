//! Turns the elements of a page into Markdown.

use std::collections::BTreeSet;

use anyhow::Result;
use htmd::HtmlToMarkdown;
use htmd::element_handler::{Context, Element, HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};

use super::shown::{self, MAX_DEPTH};
use crate::intake::document::markup::{placeholder, subscript, superscript};
use crate::intake::document::table::{MAX_COLUMN_SPAN, Table};
use crate::review;
use crate::support::text::one_line;

pub fn markdown(html: &str) -> Result<String> {
    let parser = HtmlToMarkdown::new();
    let shown = shown::html(&parser.html_to_tree(html)?.root())?;
    let tree = parser.html_to_tree(&shown)?;
    let mut tags = BTreeSet::new();
    tree.root().find(|node| {
        tags.extend(node.tag_name().map(String::from));
        false
    });
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        bare_pre_as_code_block: true,
        // Rewriting may put one more element inside each.
        nesting_depth_limit: NestingDepthLimit::Error(2 * MAX_DEPTH),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options);
    let converter = converter.add_handler(tags.iter().map(String::as_str).collect(), convert);
    let markdown = converter.build().convert(&tree)?;
    // An escaped underscore would hide a name from a search, and a token from the scanner.
    Ok(review::visible(&markdown).replace("\\_", "_"))
}

fn convert(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let node = element.node;
    let inside = || handlers.walk_children_content(node, element.context);
    let converted = match element.tag {
        "img" => placeholder("an image", &attribute(node, "alt")),
        "svg" => placeholder("an image", &words_in(node)),
        tag if shown::EMBEDDED.contains(&tag) => placeholder("embedded content", ""),
        "del" => {
            let text = inside();
            text.replacen(text.trim(), &format!("~~{}~~", text.trim()), 1)
        }
        "sup" => superscript(&inside()),
        "sub" => subscript(&inside()),
        "q" => format!("“{}”", inside()),
        // Jira's way to mark code within a line.
        "tt" => {
            format!("`{}`", inside().replace("\\[", "[").replace("\\]", "]").replace("\\<", "<"))
        }
        "input" => input(node),
        "option" if node.attr("selected").is_some() => format!("[x] {} ", inside()),
        "option" => format!("[ ] {} ", inside()),
        "li" => match marker(node) {
            Some(marker) => item(&marker, &handlers.walk_children_content(node, Context::BLOCK)),
            None => return handlers.fallback(element),
        },
        "table" => table(handlers, node),
        "msqrt" => format!("√({})", inside()),
        "msup" | "msub" | "msubsup" | "mfrac" => formula(handlers, element),
        _ => return handlers.fallback(element),
    };
    Some(converted.into())
}

fn input(node: &Node) -> String {
    match attribute(node, "type").to_lowercase().as_str() {
        "checkbox" | "radio" if node.attr("checked").is_some() => "[x] ".to_owned(),
        "checkbox" | "radio" => "[ ] ".to_owned(),
        "hidden" | "password" => String::new(),
        _ => placeholder("a field", &attribute(node, "value")),
    }
}

/// What stands before a list's item, unless it is a plain bullet.
fn marker(item: &Node) -> Option<String> {
    if let Some(number) = item.attr(shown::NUMBER) {
        return Some(format!("{number}. "));
    }
    // Confluence draws a task's box from these classes.
    let has_class = |node: &Node, name| attribute(node, "class").split(' ').any(|it| it == name);
    let is_task = has_class(&item.parent()?, "inline-task-list");
    is_task.then(|| if has_class(item, "checked") { "- [x] " } else { "- [ ] " }.to_owned())
}

fn item(marker: &str, content: &str) -> String {
    let indent = " ".repeat(if marker.starts_with("- ") { 2 } else { marker.len() });
    let mut lines = content.trim().lines();
    let mut item = format!("\n{marker}{}", lines.next().unwrap_or_default());
    for line in lines {
        item += &if line.is_empty() { "\n".to_owned() } else { format!("\n{indent}{line}") };
    }
    item
}

fn formula(handlers: &dyn Handlers, element: &Element) -> String {
    let children = element.node.children();
    let parts = children.iter().filter(|child| child.tag_name().is_some());
    let parts = parts.map(|part| handlers.handle(&part, element.context).map(|it| it.content));
    let parts: Vec<String> = parts.map(Option::unwrap_or_default).collect();
    match (element.tag, &parts[..]) {
        ("msup", [base, above]) => format!("{base}{}", superscript(above)),
        ("msub", [base, below]) => format!("{base}{}", subscript(below)),
        ("msubsup", [base, below, above]) => {
            format!("{base}{}{}", subscript(below), superscript(above))
        }
        ("mfrac", [above, below]) => format!("({above})/({below})"),
        _ => parts.join(" "),
    }
}

fn table(handlers: &dyn Handlers, node: &Node) -> String {
    let content = |node: &Node| handlers.walk_children_content(node, Context::BLOCK);
    let mut table = Table::default();
    let mut sections = children(node, &["thead", "tbody", "tfoot"]);
    // Browsers put the head first and the foot last, wherever they stand.
    sections.sort_by_key(|it| ["thead", "tbody", "tfoot"].map(|tag| it.tag_name() != Some(tag)));
    let mut row_number = 0;
    for section in &sections {
        let rows = children(section, &["tr"]);
        let section_end = row_number + rows.len();
        table.grow_to(section_end);
        for row in &rows {
            let cells = children(row, &["td", "th"]);
            if row_number == 0 {
                table.has_marked_head = section.tag_name() == Some("thead")
                    || cells.last().is_some_and(|cell| cell.tag_name() == Some("th"));
            }
            let mut column = 0;
            for cell in &cells {
                let span = |name| attribute(cell, name).trim().parse::<usize>().unwrap_or(1);
                column = table.free_column(row_number, column);
                let columns = column..column + span("colspan").clamp(1, MAX_COLUMN_SPAN);
                let end = match span("rowspan") {
                    0 => section_end,
                    count => section_end.min(row_number.saturating_add(count)),
                };
                let text = content(cell);
                for covered in row_number..end {
                    table.fill(covered, columns.clone(), &text);
                }
            }
            row_number += 1;
        }
    }
    let caption: String = children(node, &["caption"]).iter().map(content).collect();
    let mut above = std::iter::successors(node.parent(), Node::parent);
    let is_nested = above.any(|it| matches!(it.tag_name(), Some("td" | "th")));
    let rows = if is_nested { table.inline() } else { table.markdown() };
    format!("\n\n{}\n\n", format!("{}\n\n{rows}", one_line(&caption)).trim())
}

fn children<'a>(node: &Node<'a>, tags: &[&str]) -> Vec<Node<'a>> {
    let all = std::iter::successors(node.first_child(), Node::next_sibling);
    all.filter(|child| child.tag_name().is_some_and(|tag| tags.contains(&tag))).collect()
}

fn words_in(node: &Node) -> String {
    let mut words = String::new();
    node.find(|inner| {
        words.extend(inner.text().map(|text| format!("{text} ")));
        false
    });
    words
}

fn attribute(node: &Node, name: &str) -> String {
    node.attr(name).map(|value| value.to_string()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[track_caller]
    fn check(cases: &[(&str, &str)]) {
        for (html, expected) in cases {
            assert_eq!(markdown(html).unwrap(), *expected, "{html}");
        }
    }

    #[test]
    fn structure_and_code_are_kept() {
        let html = "<h2>Rules</h2><ol><li>Use <tt>max_tries[0]</tt><li><del>Wait</del></ol>\
                    <table><tr><td>Failure<td>Retry<tr><td><p>A|B</p><td>yes</table><pre>Vec&lt;T&gt;</pre>";
        assert_eq!(
            markdown(html).unwrap(),
            "## Rules\n\n1. Use `max_tries[0]`\n2. ~~Wait~~\n\n| Failure | Retry |\n|---|---|\n\
             | A\\|B | yes |\n\n```\nVec<T>\n```"
        );
    }

    #[test]
    fn every_value_stays_under_its_column() {
        check(&[
            (
                "<table><tr><th rowspan=2>Plan<th colspan=2>Fee<tr><th>DE<th>FR\
                 <tr><td>A<td rowspan=9>1<td>2<tr><td>B<td hidden>x<td>3</table>",
                "| Plan | Fee | Fee |\n|---|---|---|\n| Plan | DE | FR |\n| A | 1 | 2 |\n| B | 1 | 3 |",
            ),
            (
                "<table><caption>Fees</caption><tfoot><tr><td>Sum<td>3</tfoot>\
                 <tr><td rowspan=0>DE<td>1<br>200<tr><td>2</table>",
                "Fees\n\n|  |  |\n|---|---|\n| DE | 1; 200 |\n| DE | 2 |\n| Sum | 3 |",
            ),
            (
                "<table><tr><th>A<th>B<tr><td><table><tr><td>a<td>b<tr><td>c<td>d</table><td>e</table>",
                "| A | B |\n|---|---|\n| [a table: (a ¦ b) (c ¦ d)] | e |",
            ),
        ]);
    }

    #[test]
    fn marks_that_carry_meaning_are_kept() {
        check(&[
            ("10<sup>-3</sup> H<sub>2</sub>O 2<sup>n+1</sup>", "10⁻³ H₂O 2^(n+1)"),
            ("<style>.c{vertical-align:super}</style>m<span class=c>2</span>", "m²"),
            ("<math><msup><mi>x</mi><mn>2</mn></msup></math>", "x²"),
            ("<span style='text-decoration: line-through'>5 </span>3", "~~5~~ 3"),
            ("<s><p>a<p>b</p></s>", "~~a~~\n\n~~b~~"),
            ("<ol type=a start=2><li>x<li hidden>y<li>z<li value=9>w</ol>", "b. x\nc. z\ni. w"),
            ("<ol reversed><li>x<ol type=I><li>y</ol><li>z</ol>", "2. x\n   I. y\n1. z"),
            ("<ul class=inline-task-list><li class=checked>a<li>b</ul>", "- [x] a\n- [ ] b"),
            ("<img alt='(tick)' src=u> <img src=u>", "[an image: (tick)] [an image]"),
            ("<svg><text>Pay</text><text>Retry</text></svg>", "[an image: Pay Retry]"),
        ]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn hidden_words_go_and_shown_words_stay(
            (open, close) in prop::sample::select(vec![
                ("", ""), ("<p>", "</p>"), ("<ul><li>", "</ul>"), ("<table><tr><td>", "</table>"),
                ("<pre>", "</pre>"), ("<code>", "</code>"), ("<a href=u>", "</a>"), ("<ol><li>", "</ol>"),
            ]),
            parts in prop::collection::vec(prop::sample::select(vec![
                "<!-- HIDDEN -->", "<span style='color:red; DISPLAY: none'>HIDDEN</span>",
                "<x-y hidden><b>HIDDEN</b></x-y>", "<script>HIDDEN</script>", "<b title=HIDDEN>a</b>",
                "<i style='font-size:0px'>HIDDEN</i>", "<i style='font-size:0.9em'>shown</i>", "shown",
                "<img src=u alt=shown>", "<b class='a off'>HIDDEN</b>", "<b class='off wide'>shown</b>",
                "<b class=paper>shown</b>", "<template>HIDDEN</template>", "<video>HIDDEN</video>",
                "<u style='visibility:hidden'>HIDDEN<b style='visibility:visible'>shown</b></u>",
                "<b class=off style='display:inline'>shown</b>", "&lt;b shown&gt;",
            ]), 0..5),
        ) {
            let css = "<style>.off{display:none} @media print{.paper{display:none}} \
                       @media (min-width:9px){.wide{display:inline}}</style>";
            let html = format!("{css}{open}{}{close}", parts.join(" "));
            let seen = markdown(&html).unwrap();
            prop_assert!(!seen.contains("HIDDEN"), "{}", seen);
            prop_assert_eq!(seen.matches("shown").count(), html.matches("shown").count());
        }
    }
}
