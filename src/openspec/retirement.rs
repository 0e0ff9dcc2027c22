//! Whether a spec that loses its last requirement can be deleted without losing anything else.

use super::markdown::{self, Line, is_space, strip_prefix_any_case, trim, unindented};
use super::{bullet, living, requirement};

/// The first line that is no part of the title, the purpose or a requirement.
pub fn foreign_line(text: &str) -> Option<usize> {
    let lines = markdown::lines(text);
    let Some(section) = living::requirements_section(&lines) else {
        return foreign_in_opening(&lines);
    };
    let is_header = |line: &Line| requirement::header_name(line).is_some();
    let (preamble, mut blocks) =
        markdown::split_before(&lines[section.start + 1..section.end], is_header);
    let first_text = |lines: &[Line]| Some(lines.iter().find(|line| !line.is_blank())?.number);
    foreign_in_opening(&lines[..section.start])
        .or_else(|| first_text(preamble))
        .or_else(|| blocks.find_map(foreign_in_requirement))
        .or_else(|| first_text(&lines[section.end..]))
}

fn foreign_in_opening(lines: &[Line]) -> Option<usize> {
    let mut has_title = false;
    let mut in_purpose = false;
    let mut follows_text = false;
    for line in lines {
        let text = unindented(line.text);
        let is_own = match markdown::heading_level(text) {
            _ if line.is_blank() => true,
            _ if line.is_fenced() => in_purpose,
            Some(1) => !std::mem::replace(&mut has_title, true) && !in_purpose,
            Some(2) => {
                in_purpose = trim(&text[2..]).eq_ignore_ascii_case("Purpose");
                in_purpose
            }
            _ => in_purpose && !is_html_heading(text) && !(follows_text && is_underline(text)),
        };
        if !is_own {
            return Some(line.number);
        }
        follows_text = !line.is_blank();
    }
    None
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Statement,
    BeforeSteps,
    InSteps,
    AfterSteps,
}

fn foreign_in_requirement(block: &[Line]) -> Option<usize> {
    let mut place = Place::Statement;
    for (previous, line) in block.iter().zip(&block[1..]) {
        let text = unindented(line.text);
        let level = markdown::heading_level(text);
        let is_markup = trim(text).starts_with(['|', '<']);
        let is_item = bullet::after_marker(text).is_some_and(|rest| rest.starts_with(is_space));
        place = match place {
            _ if line.is_fenced() => place,
            Place::InSteps if line.is_blank() => Place::AfterSteps,
            _ if line.is_blank() => place,
            _ if is_underline(text) && !previous.is_blank() => return Some(line.number),
            _ if level == Some(4) && is_scenario_title(&text[4..]) => Place::BeforeSteps,
            Place::Statement if !is_markup && level.is_none_or(|level| level > 3) => place,
            Place::BeforeSteps | Place::InSteps if is_item => Place::InSteps,
            Place::InSteps if !is_markup && level.is_none() => place,
            _ => return Some(line.number),
        };
    }
    None
}

fn is_scenario_title(title: &str) -> bool {
    strip_prefix_any_case(trim(title), "Scenario:").is_some()
}

/// `===` or `---`, which turns the line above into a heading.
fn is_underline(text: &str) -> bool {
    let text = text.trim_end_matches(is_space);
    !text.is_empty() && ['=', '-'].iter().any(|mark| text.chars().all(|c| c == *mark))
}

fn is_html_heading(text: &str) -> bool {
    strip_prefix_any_case(text, "<h").is_some_and(|it| it.starts_with(|c| matches!(c, '1'..='6')))
}
