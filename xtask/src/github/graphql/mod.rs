//! The GraphQL endpoint.
//!
//! Execution needs no schema, because GitHub's is not part of this project. When its path is given,
//! each query is validated against it first.

mod checks;
mod execute;
mod mutations;
mod objects;
mod paging;
mod rules;
mod schema;

use apollo_compiler::ast::{Document, OperationType};
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::schema::SCHEMA_VARIABLE;
use super::model::{Forge, Outcome, Refusal};
use crate::http::Response;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Query {
    query: String,
    variables: Option<Map<String, Value>>,
    operation_name: Option<String>,
}

pub fn answer(forge: &mut Forge, body: &[u8]) -> Outcome<Response> {
    let Query { query, variables, operation_name } = serde_json::from_slice(body)
        .map_err(|error| Refusal::Fault(format!("unexpected body: {error}")))?;
    let variables = variables.unwrap_or_default();
    let name = operation_name.as_deref();
    let document = Document::parse(query, "query")
        .map_err(|invalid| Refusal::Fault(invalid.errors.to_string()))?;
    schema::validate(&document, name, &variables)?;
    Ok(Response::json(200, &execute::run(forge, &document, name, variables)?))
}

pub fn has_mutation(query: &str) -> bool {
    Document::parse(query, "query").is_ok_and(|document| {
        let mut operations =
            document.definitions.iter().filter_map(|it| it.as_operation_definition());
        operations.any(|operation| operation.operation_type == OperationType::Mutation)
    })
}
