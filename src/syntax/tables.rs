//! The tables of cases that a test loops over, of which a runner reports only the sum.

use tree_sitter::Node;

use super::SourceFile;
use super::tokens::split;
use crate::ecosystems::{Token, descendants, is_kind, outside_brackets};

#[derive(Clone, Debug)]
pub(super) enum Table {
    /// A list that is given a name.
    Named { name: String, rows: usize },
    /// A loop, with the names in what it runs over, and the rows written there.
    Loop { over: Vec<String>, rows: usize },
}

pub(super) fn tables_in(source: &SourceFile, routine: Node) -> Vec<Table> {
    descendants(routine).filter_map(|node| table_at(source, node)).collect()
}

fn table_at(source: &SourceFile, node: Node) -> Option<Table> {
    let field = |names: &[&str]| names.iter().find_map(|name| node.child_by_field_name(name));
    if is_kind(node, source.kinds().bindings) {
        let name = source.text_of(field(&["left", "name", "pattern"])?).to_owned();
        return Some(Table::Named {
            name,
            rows: rows(&source.tokens(field(&["right", "value"])?)),
        });
    }
    let data = if is_kind(node, source.kinds().loops) {
        field(&["right", "value"])
    } else {
        source.language.test_syntax().iterated_data(source, node)
    };
    let data = source.tokens(data?);
    let over = data.iter().filter_map(Token::word).map(str::to_owned).collect();
    Some(Table::Loop { over, rows: rows(&data) })
}

/// The length of the longest list that is written out, and is not a call's arguments.
fn rows(value: &[Token]) -> usize {
    let outer: Vec<usize> = outside_brackets(value).collect();
    let is_list = |open: usize| value[open].is_any(&["[", "{"]) || value[open].is("(") && open == 0;
    let lists =
        outer.windows(2).filter(|pair| is_list(pair[0])).map(|pair| &value[pair[0] + 1..pair[1]]);
    let lists = lists.filter(|list| list.iter().any(Token::is_literal));
    lists.map(|list| split(list, &[","]).len()).max().unwrap_or(0)
}
