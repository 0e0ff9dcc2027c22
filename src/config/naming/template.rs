//! One line of text with placeholders, which stays tidy when one of them has no value.

pub const ID: &str = "{id}";
pub const TICKET: &str = "{ticket}";
pub const SUMMARY: &str = "{summary}";

const SEPARATORS: [char; 9] = [' ', '-', '_', '/', ':', '.', ',', '|', '#'];
const BRACKETS: [(char, char); 3] = [('(', ')'), ('[', ']'), ('<', '>')];

/// A checked template: all its braces belong to placeholders, and none of those comes twice.
#[derive(Clone, Debug)]
pub struct Template(String);

impl Template {
    pub fn parse(text: &str, allowed: &[&str]) -> Result<Template, String> {
        if text.contains(char::is_control) {
            return Err("it must be one line".into());
        }
        if let Some(twice) = allowed.iter().find(|name| text.matches(**name).count() > 1) {
            return Err(format!("it has {twice} twice"));
        }
        let own = allowed.iter().fold(text.to_owned(), |text, name| text.replace(name, " "));
        let Some(at) = own.find(['{', '}']) else { return Ok(Template(text.to_owned())) };
        let wrong = own[at..].split_inclusive('}').next().unwrap_or_default();
        Err(format!("`{}` is not one of {}", wrong.trim(), allowed.join(", ")))
    }

    pub fn requiring(self, name: &str) -> Result<Template, String> {
        if self.has(name) { Ok(self) } else { Err(format!("it lacks {name}")) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// Whether it has both, with no slash between them.
    pub fn has_in_one_part(&self, one: &str, other: &str) -> bool {
        self.0.split('/').any(|part| part.contains(one) && part.contains(other))
    }

    /// How much of it is fixed text.
    pub fn own_length(&self) -> usize {
        self.without(TICKET).0.replace(ID, "").len()
    }

    /// The text with `values` for the placeholders. A value is never read for placeholders.
    pub fn fill(&self, values: &[(&str, &str)]) -> String {
        let blank = values.iter().filter(|(_, value)| value.is_empty());
        let template = blank.fold(self.clone(), |template, (name, _)| template.without(name));
        let fill = |piece: &str| match values.iter().find(|(name, _)| piece.ends_with(name)) {
            Some((name, value)) => piece.replace(name, value),
            None => piece.to_owned(),
        };
        template.0.split_inclusive('}').map(fill).collect()
    }

    /// The template less one placeholder, the brackets around it, and the separators that it needed.
    pub fn without(&self, name: &str) -> Template {
        let Some((mut before, mut after)) = self.0.split_once(name) else { return self.clone() };
        let unwrapped = BRACKETS.into_iter().find_map(|(open, close)| {
            before.trim_end_matches('#').strip_suffix(open).zip(after.strip_prefix(close))
        });
        if let Some(outside) = unwrapped {
            (before, after) = outside;
        }
        let start = before.trim_end_matches(SEPARATORS);
        let end = after.trim_start_matches(SEPARATORS);
        let left = &before[start.len()..];
        let right = &after[..after.len() - end.len()];
        let is_at_an_edge = start.is_empty()
            || end.is_empty()
            || BRACKETS
                .iter()
                .any(|(open, close)| start.ends_with(*open) || end.starts_with(*close));
        let strength = |run: &str| (run.contains('/'), run.contains(':'), !run.is_empty());
        let joint = match left.trim_end_matches('#') {
            _ if is_at_an_edge => "",
            left if strength(left) >= strength(right) => left,
            _ => right,
        };
        Template([start, joint, end].concat())
    }

    /// The values that would give `text`, if each `fits` its placeholder.
    pub fn read<'t>(
        &self,
        text: &'t str,
        fits: &impl Fn(&str, &str) -> bool,
    ) -> Option<Vec<(&str, &'t str)>> {
        read(&self.0, text, fits)
    }
}

fn read<'p, 't>(
    pattern: &'p str,
    text: &'t str,
    fits: &impl Fn(&str, &str) -> bool,
) -> Option<Vec<(&'p str, &'t str)>> {
    let Some((open, close)) = pattern.find('{').zip(pattern.find('}')) else {
        return (pattern == text).then(Vec::new);
    };
    let name = &pattern[open..=close];
    let text = text.strip_prefix(&pattern[..open])?;
    (1..=text.len()).filter_map(|at| text.split_at_checked(at)).find_map(|(value, rest)| {
        let mut values = read(&pattern[close + 1..], rest, fits).filter(|_| fits(name, value))?;
        values.push((name, value));
        Some(values)
    })
}
