//! The `@path` by which an instruction file takes in another file.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use crate::support::paths::Portable;

/// What is imported becomes a protected path. So only prose is, and not the pages that ordinary
/// work edits. An agent can still open any other file that it is pointed to.
const PROSE_ENDINGS: [&str; 6] = ["adoc", "markdown", "md", "mdc", "rst", "txt"];
const EVERYDAY_NAMES: [&str; 4] = ["changelog", "cmakelists", "readme", "requirements"];

/// The paths that `text` imports, if it stands in the file at `path`. They may have `..` in them.
pub fn of(path: &Utf8Path, text: &str) -> Vec<Utf8PathBuf> {
    static IMPORT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[\s(*])@((?:\\ |[^\s`<>])+)").unwrap());
    if !text.contains('@') {
        return Vec::new();
    }
    let events = Parser::new(text).into_offset_iter();
    let quoted = events.filter(|(event, range)| match event {
        Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
            text[range.clone()].trim().ends_with("-->")
        }
        _ => matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))),
    });
    let quoted: Vec<_> = quoted.map(|(_, range)| range).collect();
    let mentions = IMPORT.captures_iter(text).filter_map(|found| found.get(1));
    let mentions = mentions.filter(|it| !quoted.iter().any(|range| range.contains(&it.start())));
    let names = mentions.map(|mention| {
        let name = mention.as_str().split('#').next().unwrap_or_default();
        name.trim_end_matches(['.', ',', ';', ':', ')', '*']).replace("\\ ", " ")
    });
    let folder = path.parent().unwrap_or(path);
    names.filter(|name| is_followed(name)).map(|name| folder.slash(name)).collect()
}

fn is_followed(name: &str) -> bool {
    let lower = Utf8PathBuf::from(name.to_lowercase());
    let is_prose = lower.extension().is_some_and(|ending| PROSE_ENDINGS.contains(&ending));
    let file_name = lower.file_name().unwrap_or_default();
    let is_everyday = EVERYDAY_NAMES.iter().any(|it| file_name.split('.').next() == Some(it));
    is_prose && !is_everyday && !name.starts_with(['/', '~']) && !name.contains(':')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_prose_that_is_named_outside_code_is_imported() {
        let text = "@a.md\nSee @../docs/my\\ style.MD#top, and (@b_c_d.txt).\n\n\
            Not me@c.md, @lead, `see @d.md`, @~/e.md, @/f.md, @src/g.rs or @README.md\n\n\
            <!-- @h.md -->\n\n```\n@i.md\n```";
        assert_eq!(
            of("web/CLAUDE.md".as_ref(), text),
            ["web/a.md", "web/../docs/my style.MD", "web/b_c_d.txt"]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn an_import_always_starts_in_its_files_folder(text in r"(@|/|~|\.md|é|`| |\n|C:){0,12}") {
            prop_assert!(of("web/CLAUDE.md".as_ref(), &text).iter().all(|it| it.starts_with("web")));
        }
    }
}
