//! Connections, with GitHub's paging rules.

use serde_json::json;

use super::{
    execute::Arguments,
    objects::{Object, Resolved, leaf, record, unknown_field},
};
use crate::github::model::{Outcome, Refusal};

const MAX_PAGE: usize = 100;

#[derive(Clone)]
pub struct Connection {
    pub type_name: &'static str,
    all: Vec<Object>,
    /// `None` if the query gave no page size, which is enough for `totalCount` alone.
    page: Option<std::ops::Range<usize>>,
}

pub fn connection(
    type_name: &'static str,
    all: impl IntoIterator<Item = Object>,
    arguments: &mut Arguments,
) -> Outcome<Resolved> {
    let all: Vec<Object> = all.into_iter().collect();
    let mut position = |name| -> Outcome<Option<usize>> {
        let Some(given) = arguments.optional::<String>(name)? else { return Ok(None) };
        let at = (0..all.len()).find(|at| cursor(type_name, *at) == given);
        at.map(Some)
            .ok_or_else(|| Refusal::Fault(format!("`{given}` is not a cursor of this connection")))
    };
    let start = position("after")?.map_or(0, |at| at + 1);
    let end = position("before")?.unwrap_or(all.len()).max(start);
    let page = match (arguments.optional::<usize>("first")?, arguments.optional::<usize>("last")?) {
        (Some(_), Some(_)) => {
            return Err(Refusal::Fault("give `first` or `last`, not both".to_owned()));
        }
        (Some(size), _) | (_, Some(size)) if size > MAX_PAGE => {
            return Err(Refusal::Fault(format!(
                "a page of {size} exceeds the limit of {MAX_PAGE}"
            )));
        }
        (Some(first), None) => Some(start..end.min(start + first)),
        (None, Some(last)) => Some(start.max(end.saturating_sub(last))..end),
        (None, None) => None,
    };
    Ok(Resolved::Object(Object::Connection(Connection { type_name, all, page })))
}

impl Connection {
    pub fn field(&self, name: &str) -> Outcome<Resolved> {
        if name == "totalCount" {
            return Ok(leaf(self.all.len()));
        }
        let page = self
            .page
            .clone()
            .ok_or_else(|| Refusal::Fault("paging needs `first` or `last`".to_owned()))?;
        let cursor = |at| cursor(self.type_name, at);
        Ok(match name {
            "nodes" => Resolved::List(self.all[page].to_vec()),
            "edges" => {
                let edge =
                    |at| Object::Edge { cursor: cursor(at), node: Box::new(self.all[at].clone()) };
                Resolved::List(page.map(edge).collect())
            }
            "pageInfo" => {
                let info = json!({
                    "hasPreviousPage": page.start > 0, "hasNextPage": page.end < self.all.len(),
                    "startCursor": page.clone().next().map(cursor), "endCursor": page.clone().next_back().map(cursor),
                });
                Resolved::Object(record("PageInfo", info))
            }
            _ => return Err(unknown_field()),
        })
    }
}

/// A cursor, which names its connection's type, so that one given to another list is caught.
fn cursor(type_name: &str, at: usize) -> String {
    format!("{type_name}:{at}")
}
