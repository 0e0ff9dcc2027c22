//! The files that a new change starts with.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;

use super::metadata::FILE_NAME;
use crate::change::ChangeId;

/// Starts every piece of text that the author has to replace. Lint looks for it.
pub(super) const PLACEHOLDER: &str = "TODO(asdlc)";
pub(super) const REQUIRED_SECTIONS: [&str; 2] = ["Why", "What Changes"];

pub fn scaffold(id: &ChangeId, title: &str, schema: &str) -> Vec<(Utf8PathBuf, String)> {
    let title = crate::support::text::one_line(title);
    let fill = |template: &str| template.replace("{title}", &title);
    vec![
        (id.file(FILE_NAME), metadata(schema)),
        (id.file("proposal.md"), fill(include_str!("templates/proposal.md"))),
        (id.file("design.md"), fill(include_str!("templates/design.md"))),
        (id.file(&format!("specs/{id}/spec.md")), fill(include_str!("templates/spec.md"))),
        (id.file("clarifications.md"), fill(include_str!("templates/clarifications.md"))),
    ]
}

/// Puts each placeholder's question to `ask`, and its answer, if there is one, in its place.
pub fn fill(
    template: &str,
    mut ask: impl FnMut(&str) -> anyhow::Result<Option<String>>,
) -> anyhow::Result<String> {
    let mut filled = String::new();
    let mut heading = "";
    for line in template.lines() {
        heading = line.strip_prefix("## ").unwrap_or(heading);
        filled += &match line.split_once(PLACEHOLDER) {
            Some((lead, hint)) => ask(&format!("{heading}{hint}"))?
                .map_or(line.to_owned(), |it| lead.to_owned() + &it),
            None => line.to_owned(),
        };
        filled.push('\n');
    }
    Ok(filled)
}

/// `.openspec.yaml`. It carries no date, so that a repeated run writes the same bytes.
pub fn metadata(schema: &str) -> String {
    let fields = BTreeMap::from([("schema", schema)]);
    yaml_serde::to_string(&fields).expect("text has a form in YAML")
}
