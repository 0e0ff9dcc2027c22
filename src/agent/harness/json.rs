//! Helpers for the JSON of agents' events and configs.

use serde_json::Value;

pub fn string(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

/// A tool's name with its main argument.
pub fn action(tool: &Value, input: &Value) -> Option<String> {
    let names = ["file_path", "filePath", "command", "pattern"];
    Some(format!("{} {}", tool.as_str()?, names.iter().find_map(|it| input[it].as_str())?))
}

/// Lays `ours` over `config`, table by table.
pub fn merged(config: &Value, ours: Value) -> Value {
    let Some(theirs) = config.as_object() else { return ours };
    let Value::Object(ours) = ours else { return ours };
    let mut all = theirs.clone();
    all.extend(ours.iter().map(|(key, it)| (key.clone(), merged(&config[key], it.clone()))));
    all.into()
}
