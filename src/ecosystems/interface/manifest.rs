//! What a manifest says about the repository's other packages.

use camino::Utf8PathBuf;
use serde_json::Value;

/// The facts of one manifest. The default is a manifest that says nothing.
#[derive(Default)]
pub struct Manifest {
    /// The name by which other packages depend on this one.
    pub name: Option<String>,
    /// A workspace's members, as paths or globs from its folder. `!` in front takes folders out.
    pub members: Vec<String>,
    /// The folders of the members that are built only under some condition.
    pub optional_members: Vec<Utf8PathBuf>,
    /// The packages that it uses. Most are not the repository's own.
    pub dependencies: Vec<Dependency>,
    /// Further names by which its members know a folder.
    pub aliases: Vec<(String, Utf8PathBuf)>,
    pub role: ManifestRole,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ManifestRole {
    /// The manifest describes code of its own, which can be a member of a workspace.
    #[default]
    Package,
    /// The manifest only lists members.
    Workspace,
    /// The manifest only refers to other folders, and does not make its own folder a project.
    References,
}

pub enum Dependency {
    Named(String),
    /// A name with a variable in the middle, which could stand for anything.
    Partial {
        start: String,
        end: String,
    },
}

/// The strings of a JSON array. Anything else has none.
pub fn json_strings(list: &Value) -> impl Iterator<Item = String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(Into::into)
}

/// The keys and values of a JSON object. Anything else has none.
pub fn json_entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

/// A TOML text as JSON, which can be indexed without checks. Null if it is broken.
pub fn toml_as_json(text: &str) -> Value {
    toml_edit::de::from_str(text).unwrap_or_default()
}
