//! A pull request's description: asdlc's part, inside what the template and people say.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::Body;
use crate::change::Ticket;
use crate::stored::marker::{BOUNDED, Marker, MarkerKind, PART_BEGIN, PART_END};

/// The most that may surround asdlc's part, which leaves it a third of a description.
const MAX_BYTES: usize = 40_000;

/// All that surrounds asdlc's part. It is a template's or a person's, so it stays as it is.
pub struct Frame {
    before: String,
    after: String,
}

impl Frame {
    /// The frame that `template` makes. asdlc's part ends the section that asks for a description,
    /// or else comes first.
    pub fn of_template(template: &str) -> Frame {
        let template = Some(template.trim()).filter(|it| it.len() <= MAX_BYTES).unwrap_or_default();
        let (before, after) = template.split_at(place_in(template));
        let apart = |text: &str, joint| if text.is_empty() { "" } else { joint };
        let marker = Body::new(&MarkerKind::Description.with_key(BOUNDED), "");
        Frame {
            before: [marker.as_str(), before.trim_end(), apart(before, "\n\n")].concat(),
            after: [apart(after, "\n\n"), after].concat(),
        }
    }

    /// The frame of `description`. `None` unless it has both bounds, and space between them.
    pub fn within(description: &str) -> Option<Frame> {
        let (before, rest) = description.split_once(PART_BEGIN)?;
        // A code block in asdlc's part may quote the bound.
        let (_, after) = rest.rsplit_once(PART_END)?;
        let frame = Frame { before: before.to_owned(), after: after.to_owned() };
        (before.len() + after.len() <= MAX_BYTES + 1000).then_some(frame)
    }

    /// Whether nothing of a person's would be lost if `description` were written afresh.
    pub fn may_replace(description: &str) -> bool {
        description.trim().is_empty()
            || Marker::of(description) == Some(MarkerKind::Description.with_key(""))
    }

    /// Adds the line that closes `ticket`. It stands outside asdlc's part, so a person who deletes
    /// it has the last word.
    pub fn closing(self, ticket: &Ticket) -> Frame {
        let (marker, template) = self.before.split_once('\n').unwrap_or((&self.before, ""));
        Frame { before: format!("{marker}\nCloses {ticket}.\n\n{template}"), ..self }
    }

    /// Whether it holds no more than the marker.
    pub fn is_bare(&self) -> bool {
        self.before.trim().lines().count() <= 1 && self.after.trim().is_empty()
    }

    pub fn around(&self, markdown: &str) -> Body {
        let Frame { before, after } = self;
        Body::within(before.len() + after.len(), markdown, |part| {
            format!("{before}{PART_BEGIN}\n{}\n\n{PART_END}{after}", closed(&without_boxes(part)))
        })
    }
}

/// Whether asdlc has written in `description`.
pub fn is_marked(description: &str) -> bool {
    description.contains(PART_BEGIN) || Marker::of(description).is_some()
}

fn place_in(template: &str) -> usize {
    let mut headings = Vec::new();
    let mut depth = 0;
    for (event, range) in Parser::new(template).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                headings
                    .extend((depth == 0 && matches!(tag, Tag::Heading { .. })).then_some(range));
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    let asks = |heading: &str| {
        let has = |words: &[&str]| words.iter().any(|word| heading.to_lowercase().contains(word));
        has(&["descri", "summary", "overview", "what", "changes", "purpose"])
            && !has(&["type", "kind", "check", "test", "breaking"])
    };
    let Some(at) = headings.iter().position(|range| asks(&template[range.clone()])) else {
        return 0;
    };
    headings.get(at + 1).map_or(template.len(), |next| next.start)
}

/// `part` with its checkboxes escaped. An agent's `[x]` would pass for a person's tick, and a tick
/// here would not outlast an update.
fn without_boxes(part: &str) -> String {
    let events = Parser::new_ext(part, Options::ENABLE_TASKLISTS).into_offset_iter();
    let boxes = Vec::from_iter(events.filter(|(it, _)| matches!(it, Event::TaskListMarker(_))));
    let mut text = part.to_owned();
    for (_, range) in boxes.into_iter().rev() {
        text.insert(range.start + part[range].find('[').unwrap_or(0), '\\');
    }
    text
}

/// `part` with its last code block closed. An open one would swallow the template's checkboxes.
fn closed(part: &str) -> String {
    let probe = format!("{part}\n\n{PART_END}");
    match Parser::new(&probe).into_offset_iter().last() {
        Some((Event::End(TagEnd::CodeBlock), range)) => {
            let block = probe[range].trim_start();
            let is_fenced = matches!(
                Parser::new(block).next(),
                Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))))
            );
            let fence = block.chars().take_while(|c| is_fenced && block.starts_with(*c));
            format!("{part}\n{}", String::from_iter(fence))
        }
        _ => part.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn our_part_ends_the_section_that_asks_for_it_or_comes_first() {
        let shown = |template: &str| {
            let body = Frame::of_template(template).around("OURS");
            let lines =
                body.as_str().lines().filter(|it| !it.is_empty() && !it.starts_with("<!-- asdlc"));
            Vec::from_iter(lines).join("|")
        };
        assert_eq!(
            shown(
                "## Type of changes\r\n- [ ] Fix\r\n## Summary\r\n<!--\r\n# Hint\r\n-->\r\n## Risk\r\ncc @ops"
            ),
            "## Type of changes|- [ ] Fix|## Summary|<!--|# Hint|-->|OURS|## Risk|cc @ops"
        );
        assert_eq!(shown("- [ ] Tested"), "OURS|- [ ] Tested");
        assert_eq!(shown(""), "OURS");
    }

    #[test]
    fn our_part_has_no_checkbox() {
        let body = Frame::of_template("").around("- [x] Tested\n  1. [ ] Too\n\n`- [x]`");
        assert!(body.as_str().contains("- \\[x] Tested\n  1. \\[ ] Too\n\n`- [x]`"), "{body:?}");
    }

    #[test]
    fn a_long_part_is_cut_and_the_template_is_not() {
        let template = format!("{}END", "- [ ] Box\n".repeat(3000));
        let body = Frame::of_template(&template).around(&"é".repeat(100_000));
        assert!(body.as_str().len() < 65_536 && body.as_str().ends_with(&template));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_text_of_ours_costs_a_person_their_tick(
            first in "(```|~~~~|\n|\n\n|- |> |`|<!-- asdlc:end -->|<!-- asdlc:begin -->|<!--|a){0,10}",
        ) {
            let posted = Frame::of_template("## Checklist\n- [ ] Tested").around(&first);
            let headings = Parser::new(posted.as_str()).filter(|it| *it == Event::Text("Checklist".into()));
            prop_assert_eq!(headings.count(), 1, "{}", posted.as_str());
            let ticked = |body: Body| body.as_str().replace("[ ]", "[x]");
            let updated = Frame::within(&ticked(posted)).unwrap().around("New");
            let fresh = Frame::of_template("## Checklist\n- [ ] Tested").around("New");
            prop_assert_eq!(updated.as_str(), ticked(fresh));
        }
    }
}
