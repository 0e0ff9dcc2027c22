//! The numbers that Word puts before items and headings. The file holds only the rules for them.

use std::collections::{HashMap, HashSet};

use super::xml::{Node, Nodes, attribute, by_attribute, number, path, tag, value};
use crate::intake::document::markup::Numerals;

pub const LEVELS: usize = 9;

#[derive(Default)]
pub struct Numbering<'a> {
    lists: Nodes<'a>,
    definitions: Nodes<'a>,
    /// The latest number at each level. Lists with one definition share their count.
    counters: HashMap<&'a str, [Option<usize>; LEVELS]>,
    /// The levels of lists that have had an item.
    begun: HashSet<(&'a str, usize)>,
}

pub enum Label {
    Bullet,
    /// As it shows, such as `2.1` or `(b)`.
    Number(String),
}

impl<'a> Numbering<'a> {
    pub fn of(part: Option<Node<'a>>) -> Numbering<'a> {
        Numbering {
            lists: by_attribute(part, "num", "numId"),
            definitions: by_attribute(part, "abstractNum", "abstractNumId"),
            ..Numbering::default()
        }
    }

    /// Counts one more item.
    pub fn next(&mut self, list_id: &'a str, level: usize) -> Label {
        let Some(&list) = self.lists.get(list_id) else { return Label::Bullet };
        let Some(definition) = self.definition(list) else { return Label::Bullet };
        let shape = |level| {
            let own = at_level(list, "lvlOverride", level).and_then(|it| path(it, &["lvl"]));
            own.or_else(|| at_level(definition, "lvl", level))
        };
        let restart = |level| number(at_level(list, "lvlOverride", level)?, &["startOverride"]);
        let start =
            |level| restart(level).or_else(|| number(shape(level)?, &["start"])).unwrap_or(1);

        let id = attribute(definition, "abstractNumId").unwrap_or_default();
        let counters = self.counters.entry(id).or_default();
        if self.begun.insert((list_id, level)) && restart(level).is_some() {
            counters[level] = None;
        }
        counters[level] = Some(counters[level].map_or(start(level), |last| last + 1));
        counters[level + 1..].fill(None);

        let format = |level| value(shape(level)?, &["numFmt"]);
        let Some(own) = shape(level).filter(|_| format(level) != Some("bullet")) else {
            return Label::Bullet;
        };
        let mut label = value(own, &["lvlText"]).map_or(format!("%{}.", level + 1), String::from);
        let is_all_decimal = path(own, &["isLgl"]).is_some();
        for (above, counter) in counters.iter().enumerate() {
            let format = format(above).filter(|_| !is_all_decimal);
            let written = write(counter.unwrap_or_else(|| start(above)), format);
            label = label.replace(&format!("%{}", above + 1), &written);
        }
        Label::Number(label.trim().to_owned())
    }

    /// A definition may only point to a list style, which another one defines.
    fn definition(&self, list: Node<'a>) -> Option<Node<'a>> {
        let own = *self.definitions.get(value(list, &["abstractNumId"])?)?;
        let Some(style) = value(own, &["numStyleLink"]) else { return Some(own) };
        let linked =
            self.definitions.values().filter(|it| value(**it, &["styleLink"]) == Some(style));
        linked.min_by_key(|it| it.id().get()).copied()
    }
}

fn at_level<'a>(holder: Node<'a>, element: &str, level: usize) -> Option<Node<'a>> {
    let is_wanted =
        |it: &Node| attribute(*it, "ilvl").and_then(|it| it.parse().ok()) == Some(level);
    holder.children().filter(|it| tag(*it) == element).find(is_wanted)
}

fn write(number: usize, format: Option<&str>) -> String {
    let numerals = match format {
        Some("none") => return String::new(),
        Some("decimalZero") => return format!("{number:02}"),
        Some("lowerLetter") => Numerals::LowerLetters,
        Some("upperLetter") => Numerals::UpperLetters,
        Some("lowerRoman") => Numerals::LowerRoman,
        Some("upperRoman") => Numerals::UpperRoman,
        _ => Numerals::Decimal,
    };
    numerals.write(number as i64)
}
