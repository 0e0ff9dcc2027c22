//! Writes a docx's parts as Markdown.

use std::collections::HashSet;

use super::numbering::{LEVELS, Label, Numbering};
use super::xml::{Node, Nodes, attribute, is_on, number, outermost, path, tag, value};
use crate::intake::document::first_heading;
use crate::intake::document::markup::{placeholder, subscript, superscript};
use crate::intake::document::table::{MAX_COLUMN_SPAN, Table};

const MAX_STYLE_CHAIN: usize = 10;

#[derive(Default)]
pub struct Writer<'a> {
    /// The file's, with which its pictures' names start.
    pub name: &'a str,
    pub styles: Nodes<'a>,
    pub numbering: Numbering<'a>,
    /// The relationships of the part that is being written.
    pub links: Nodes<'a>,
    /// The paths of the pictures that show.
    pub pictures: Vec<&'a str>,
    /// The paths of the headers, footers, diagrams and charts that show, each with a label.
    pub other_parts: Vec<(&'static str, &'a str)>,
    /// The marks of the notes and comments that shown text refers to.
    pub notes: HashSet<String>,
    /// The first heading of the first level, without its number.
    pub heading: Option<String>,
}

/// How a run of text stands out. Word splits runs anywhere, so neighbours that look alike are
/// marked together.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct RunStyle<'a> {
    is_struck: bool,
    alignment: Option<&'a str>,
}

impl<'a> Writer<'a> {
    pub fn inside(&mut self, node: Node<'a>) -> String {
        let mut pieces: Vec<(RunStyle, String)> = Vec::new();
        for child in node.children() {
            let text = self.write(child);
            let run_style = self.run_style(child);
            match pieces.last_mut() {
                _ if text.is_empty() => {}
                Some((last, so_far)) if *last == run_style => *so_far += &text,
                _ => pieces.push((run_style, text)),
            }
        }
        pieces.into_iter().map(|(run_style, text)| run_style.apply(text)).collect()
    }

    fn write(&mut self, node: Node<'a>) -> String {
        match tag(node) {
            "t" => node.text().unwrap_or_default().to_owned(),
            "tab" | "ptab" => " ".to_owned(),
            "br" | "cr" => "\n".to_owned(),
            "noBreakHyphen" => "-".to_owned(),
            "sym" => symbol(node).to_owned(),
            "checkBox" => {
                let state = path(node, &["checked"]).or(path(node, &["default"]));
                if state.is_some_and(is_on) { "☒" } else { "☐" }.to_owned()
            }
            "del" | "moveFrom" | "rPr" | "sdtPr" | "sectPrChange" => String::new(),
            "pPr" => path(node, &["sectPr"]).map(|it| self.inside(it)).unwrap_or_default(),
            "r" if self.run_property(node, "vanish").is_some_and(is_on) => String::new(),
            // Each child is the same thing, for programs of another age.
            "AlternateContent" => {
                let mut forms = node.children().map(|form| self.inside(form));
                forms.find(|text| !text.is_empty()).unwrap_or_default()
            }
            "hyperlink" => match self.target(node, "id") {
                Some(url) if url.starts_with("http") => format!("[{}]({url})", self.inside(node)),
                _ => self.inside(node),
            },
            "p" => self.paragraph(node),
            "tbl" => self.table(node),
            "txbxContent" => format!("\n\n{}", self.inside(node)),
            "textpath" => attribute(node, "string").unwrap_or_default().to_owned(),
            "inline" | "anchor" if is_hidden_drawing(node) => String::new(),
            "blip" | "imagedata" => self.picture(node),
            "chart" => self.refer("a chart", self.target(node, "id")),
            "relIds" => self.refer("a diagram", self.target(node, "dm")),
            "headerReference" | "footerReference" => {
                let is_header = tag(node) == "headerReference";
                let label = if is_header { "the page header" } else { "the page footer" };
                self.refer(label, self.target(node, "id"));
                String::new()
            }
            "altChunk" => placeholder("embedded content", "") + "\n\n",
            "footnoteReference" | "endnoteReference" | "commentReference" => {
                let mark = note_mark(node);
                self.notes.insert(mark.clone());
                mark
            }
            "footnote" | "endnote" | "comment" if self.notes.contains(&note_mark(node)) => {
                format!("{}: {}", note_mark(node), self.inside(node))
            }
            "footnote" | "endnote" | "comment" => String::new(),
            // The parts of a formula.
            "sup" => superscript(&self.inside(node)),
            "sub" => subscript(&self.inside(node)),
            "num" => format!("({})/", self.inside(node)),
            "den" => format!("({})", self.inside(node)),
            "rad" => format!("√({})", self.inside(node)),
            "d" => {
                let open = value(node, &["dPr", "begChr"]).unwrap_or("(");
                let close = value(node, &["dPr", "endChr"]).unwrap_or(")");
                let parts = outermost(node, "e").into_iter().map(|part| self.inside(part));
                format!("{open}{}{close}", parts.collect::<Vec<_>>().join(", "))
            }
            "naryPr" => value(node, &["chr"]).unwrap_or("∫").to_owned(),
            _ => self.inside(node),
        }
    }

    fn run_style(&self, node: Node<'a>) -> RunStyle<'a> {
        // A note's mark is raised too, and has a form of its own.
        if tag(node) != "r" || path(node, &["t"]).is_none() {
            return RunStyle::default();
        }
        let has = |switch| self.run_property(node, switch).is_some_and(is_on);
        let alignment = self.run_property(node, "vertAlign").and_then(|it| attribute(it, "val"));
        RunStyle {
            is_struck: has("strike") || has("dstrike"),
            alignment: alignment.or_else(|| alignment_by_offset(node)),
        }
    }

    /// From the run itself, or else its style, or else its paragraph's style.
    fn run_property(&self, run: Node<'a>, name: &str) -> Option<Node<'a>> {
        let paragraph = run.ancestors().find(|above| tag(*above) == "p");
        let own_styles = self.style_chain(value(run, &["rPr", "rStyle"]));
        let outer_styles = self.style_chain(paragraph.and_then(|it| value(it, &["pPr", "pStyle"])));
        let mut holders = [run].into_iter().chain(own_styles).chain(outer_styles);
        holders.find_map(|holder| path(holder, &["rPr", name]))
    }

    fn style_chain(&self, id: Option<&str>) -> impl Iterator<Item = Node<'a>> + use<'a, '_> {
        let style = |id: Option<&str>| self.styles.get(id?).copied();
        std::iter::successors(style(id), move |it| style(value(*it, &["basedOn"])))
            .take(MAX_STYLE_CHAIN)
    }

    fn paragraph(&mut self, node: Node<'a>) -> String {
        let text = self.inside(node);
        let text = text.trim();
        let styles = self.style_chain(value(node, &["pPr", "pStyle"]));
        let holders: Vec<Node> = [node].into_iter().chain(styles).collect();
        let setting = |names: &[&str]| holders.iter().find_map(|holder| value(*holder, names));
        let number = |names: &[&str]| setting(names)?.parse::<usize>().ok();

        // An empty item takes a number too, unless the paragraph itself is gone.
        let is_gone = ["del", "moveFrom", "vanish"].iter().any(|mark| {
            holders.iter().find_map(|it| path(*it, &["pPr", "rPr", mark])).is_some_and(is_on)
        });
        if text.is_empty() && is_gone {
            return String::new();
        }
        let level = number(&["pPr", "numPr", "ilvl"]).unwrap_or(0).min(LEVELS - 1);
        let list = setting(&["pPr", "numPr", "numId"]).filter(|id| *id != "0");
        let label = list.map(|list| self.numbering.next(list, level));
        if text.is_empty() {
            return String::new();
        }

        // Style ids are translated, and style names are not.
        let name = setting(&["name"]).unwrap_or_default().to_lowercase();
        let named = name.strip_prefix("heading ").and_then(|level| level.parse().ok());
        let outline = number(&["pPr", "outlineLvl"]).filter(|it| *it < LEVELS).map(|it| it + 1);
        let heading = named.or(outline).or((name == "title").then_some(1));
        let lead = match heading {
            Some(rank) => "#".repeat(rank.clamp(1, 6)) + " ",
            None if label.is_some() => "   ".repeat(level),
            None => String::new(),
        };
        if self.heading.is_none() && !node.ancestors().any(|above| tag(above) == "tc") {
            self.heading = first_heading(&format!("{lead}{text}"));
        }
        match label {
            Some(Label::Number(number)) if !number.is_empty() => {
                format!("{lead}{number} {text}\n\n")
            }
            Some(Label::Bullet) if heading.is_none() => format!("{lead}- {text}\n\n"),
            _ => format!("{lead}{text}\n\n"),
        }
    }

    fn table(&mut self, node: Node<'a>) -> String {
        let mut rows = outermost(node, "tr");
        rows.retain(|row| path(*row, &["trPr", "del"]).is_none());
        let mut table = Table::default();
        table.grow_to(rows.len());
        table.has_marked_head =
            rows.first().and_then(|row| path(*row, &["trPr", "tblHeader"])).is_some_and(is_on);
        for (row_number, row) in rows.into_iter().enumerate() {
            let mut column = number(row, &["trPr", "gridBefore"]).unwrap_or(0).min(MAX_COLUMN_SPAN);
            for cell in outermost(row, "tc") {
                let continues = |merge| {
                    path(cell, &["tcPr", merge])
                        .is_some_and(|it| attribute(it, "val") != Some("restart"))
                };
                let merged = if continues("vMerge") {
                    row_number.checked_sub(1).and_then(|above| table.get(above, column))
                } else if continues("hMerge") {
                    column.checked_sub(1).and_then(|left| table.get(row_number, left))
                } else {
                    None
                };
                let text = merged.map(String::from).unwrap_or_else(|| self.inside(cell));
                let span =
                    number(cell, &["tcPr", "gridSpan"]).unwrap_or(1).clamp(1, MAX_COLUMN_SPAN);
                table.fill(row_number, column..column + span, &text);
                column += span;
            }
        }
        let is_nested = node.ancestors().any(|above| tag(above) == "tc");
        (if is_nested { table.inline() } else { table.markdown() }) + "\n"
    }

    fn picture(&mut self, node: Node<'a>) -> String {
        let Some(target) = self.target(node, "embed").or(self.target(node, "id")) else {
            return placeholder("an image", "");
        };
        if !self.pictures.contains(&target) {
            self.pictures.push(target);
        }
        let description = node.ancestors().find_map(|it| attribute(path(it, &["docPr"])?, "descr"));
        let name = self.picture_name(target);
        match description.filter(|it| !it.trim().is_empty()) {
            Some(description) => placeholder("an image", &format!("{name}, {description}")),
            None => placeholder("an image", &name),
        }
    }

    pub fn picture_name(&self, target: &str) -> String {
        format!("{}-{}", self.name, target.rsplit('/').next().unwrap_or_default())
    }

    /// Notes that another part's text shows here. It is written after the body.
    fn refer(&mut self, label: &'static str, target: Option<&'a str>) -> String {
        self.other_parts.extend(target.map(|target| (label, target)));
        placeholder(label, "")
    }

    fn target(&self, node: Node<'a>, id: &str) -> Option<&'a str> {
        attribute(*self.links.get(attribute(node, id)?)?, "Target")
    }
}

impl RunStyle<'_> {
    fn apply(self, text: String) -> String {
        let text = match self.alignment {
            Some("superscript") => superscript(&text),
            Some("subscript") => subscript(&text),
            _ => text,
        };
        let words = text.trim();
        if self.is_struck && !words.is_empty() {
            return text.replacen(words, &format!("~~{words}~~"), 1);
        }
        text
    }
}

/// LibreOffice writes a superscript as a word with a size and a height of its own, in half points.
fn alignment_by_offset(run: Node) -> Option<&'static str> {
    let offset: i32 = value(run, &["rPr", "position"])?.parse().ok()?;
    let is_one_word = !path(run, &["t"])?.text()?.trim().contains(' ');
    let is_shifted =
        offset.unsigned_abs() >= 2 && is_one_word && path(run, &["rPr", "sz"]).is_some();
    is_shifted.then_some(if offset > 0 { "superscript" } else { "subscript" })
}

fn note_mark(node: Node) -> String {
    let kind = tag(node).trim_end_matches("Reference");
    format!("[^{kind}{}]", attribute(node, "id").unwrap_or_default())
}

fn is_hidden_drawing(node: Node) -> bool {
    matches!(path(node, &["docPr"]).and_then(|it| attribute(it, "hidden")), Some("1" | "true"))
}

/// A character of a font that has its own table. These are the ones that requirements use.
fn symbol(node: Node) -> &'static str {
    let code = attribute(node, "char").and_then(|it| u32::from_str_radix(it, 16).ok());
    match (attribute(node, "font").unwrap_or_default(), code.unwrap_or(0) & 0xff) {
        ("Symbol", 0x6d) => "µ",
        ("Symbol", 0xa3) => "≤",
        ("Symbol", 0xb0) => "°",
        ("Symbol", 0xb1) => "±",
        ("Symbol", 0xb3) => "≥",
        ("Symbol", 0xb4) => "×",
        ("Symbol", 0xb9) => "≠",
        ("Symbol", 0xae) | ("Wingdings", 0xe0 | 0xe8) => "→",
        ("Wingdings", 0x6f | 0xa8) => "☐",
        ("Wingdings", 0xfb) => "✗",
        ("Wingdings", 0xfc) => "✓",
        ("Wingdings", 0xfd) => "☒",
        ("Wingdings", 0xfe) => "☑",
        _ => "[a symbol]",
    }
}
