//! Validation of queries against GitHub's published schema.

use std::{env, fs, sync::LazyLock};

use anyhow::{Result, anyhow};
use apollo_compiler::{Schema, ast::Document, request::coerce_variable_values, validation::Valid};
use serde_json::{Map, Value};

/// The variable that gives the path of GitHub's GraphQL schema.
pub const SCHEMA_VARIABLE: &str = "XTASK_GITHUB_SCHEMA";

/// The schema, if the variable is set. If not, the rig's test of this check shows as ignored.
static SCHEMA: LazyLock<Option<Result<Valid<Schema>, String>>> = LazyLock::new(|| {
    let path = env::var(SCHEMA_VARIABLE).ok()?;
    let text = fs::read_to_string(&path)
        .map_err(|error| format!("cannot read {SCHEMA_VARIABLE}={path}: {error}"));
    Some(text.map(|text| parse(&text)))
});

pub fn validate(
    document: &Document,
    operation: Option<&str>,
    variables: &Map<String, Value>,
) -> Result<()> {
    match &*SCHEMA {
        Some(Ok(schema)) => validate_against(schema, document, operation, variables),
        Some(Err(message)) => Err(anyhow!("{message}")),
        None => Ok(()),
    }
}

/// GitHub's schema declares two fields twice, so it is taken as far as it parses.
fn parse(text: &str) -> Valid<Schema> {
    Valid::assume_valid(Schema::parse(text, "schema").unwrap_or_else(|invalid| invalid.partial))
}

fn validate_against(
    schema: &Valid<Schema>,
    document: &Document,
    operation: Option<&str>,
    variables: &Map<String, Value>,
) -> Result<()> {
    let rejected = |why: String| anyhow!("the schema rejects this query: {why}");
    let document = document
        .to_executable_validate(schema)
        .map_err(|invalid| rejected(invalid.errors.to_string()))?;
    let operation = document
        .operations
        .get(operation)
        .map_err(|error| rejected(error.message().to_string()))?;
    let variables = serde_json::from_value(Value::Object(variables.clone()))?;
    coerce_variable_values(schema, operation, &variables)
        .map_err(|error| rejected(error.message().to_string()))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(query: &str) -> Result<()> {
        let schema = parse("type Query { user(id: Int!): User } type User { login: String }");
        validate_against(&schema, &Document::parse(query, "query").unwrap(), None, &Map::new())
    }

    #[test]
    fn only_queries_that_fit_the_schema_pass() {
        check("{ user(id: 1) { login } }").unwrap();
        let wrong_field = check("{ user(id: 1) { nickname } }").unwrap_err().to_string();
        assert!(wrong_field.contains("does not have a field `nickname`"), "{wrong_field}");
        let no_value =
            check("query($id: Int!) { user(id: $id) { login } }").unwrap_err().to_string();
        assert!(no_value.contains("missing value"), "{no_value}");
    }
}
