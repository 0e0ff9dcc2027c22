//! Markdown as OpenSpec sees it: lines, fences and headings in column 0.
//!
//! A CommonMark parser would disagree with OpenSpec about what a file means.

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    /// Where the line starts in the file, in bytes.
    pub offset: usize,
    /// Without its line end.
    pub text: &'a str,
    pub fence: Fence,
    /// 1 to 6 for a heading outside fences.
    pub level: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fence {
    Outside,
    Closed,
    /// Runs to the end of the file.
    Unclosed,
}

/// The part of a line that is inside an HTML comment.
pub struct Commented<'a> {
    pub line: Line<'a>,
    pub text: &'a str,
    /// The number of the line on which the comment opens.
    pub opened: usize,
}

/// Splits at LF, CRLF and lone CR, and drops a byte order mark.
pub fn lines(file: &str) -> Vec<Line<'_>> {
    let content = file.strip_prefix('\u{feff}').unwrap_or(file);
    let mut lines: Vec<Line> = Vec::with_capacity(content.len() / 24);
    let mut open: Option<(&str, usize)> = None;
    let mut offset = file.len() - content.len();
    while offset < file.len() {
        let rest = &file[offset..];
        let end = memchr::memchr2(b'\r', b'\n', rest.as_bytes());
        let text = &rest[..end.unwrap_or(rest.len())];
        let mut fence = Fence::Closed;
        match (open, fence_marks(text)) {
            (None, None) => fence = Fence::Outside,
            (None, Some(marks)) => open = Some((marks, lines.len())),
            (Some((opening, _)), Some(marks)) if marks.starts_with(opening) => {
                open = open.filter(|_| marks != trim(text));
            }
            (Some(_), _) => {}
        }
        let level = heading_level(text).filter(|_| fence == Fence::Outside);
        lines.push(Line { number: lines.len() + 1, offset, text, fence, level });
        offset += text.len() + if rest[text.len()..].starts_with("\r\n") { 2 } else { 1 };
    }
    if let Some((_, start)) = open {
        lines[start..].iter_mut().for_each(|line| line.fence = Fence::Unclosed);
    }
    lines
}

fn fence_marks(line: &str) -> Option<&str> {
    let line = trim_start(line);
    let mark = line.bytes().next().filter(|mark| matches!(mark, b'`' | b'~'))?;
    let length = line.bytes().take_while(|byte| *byte == mark).count();
    // With a later backtick, the line starts with a span of inline code.
    let is_inline = mark == b'`' && line[length..].contains('`');
    (length >= 3 && !is_inline).then(|| &line[..length])
}

pub fn heading_level(line: &str) -> Option<usize> {
    let hashes = line.bytes().take_while(|byte| *byte == b'#').count();
    ((1..=6).contains(&hashes) && line[hashes..].starts_with(is_space)).then_some(hashes)
}

impl<'a> Line<'a> {
    pub fn is_fenced(&self) -> bool {
        self.fence != Fence::Outside
    }

    pub fn is_blank(&self) -> bool {
        trim_start(self.text).is_empty()
    }

    /// The byte after the line's last character.
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    pub fn title(&self) -> Option<&'a str> {
        Some(trim(&self.text[self.level?..]))
    }

    pub fn is_titled(&self, title: &str) -> bool {
        self.title().is_some_and(|own| own.eq_ignore_ascii_case(title))
    }
}

/// Cuts `lines` before each line that `starts` a part: what comes first, then the parts.
pub fn split_before<'l, 'a>(
    lines: &'l [Line<'a>],
    starts: impl Fn(&Line) -> bool,
) -> (&'l [Line<'a>], impl Iterator<Item = &'l [Line<'a>]>) {
    let (lead, parts) = lines.split_at(lines.iter().position(&starts).unwrap_or(lines.len()));
    (lead, parts.chunk_by(move |_, next| !starts(next)))
}

/// What follows the heading `lines[0]`, up to the next heading of its level or above.
pub fn body<'l, 'a>(lines: &'l [Line<'a>]) -> &'l [Line<'a>] {
    let ends = |line: &Line| line.level.is_some() && line.level <= lines[0].level;
    split_before(&lines[1..], ends).0
}

/// The first heading with this title, at any level and in any case, and its body.
pub fn section<'l, 'a>(lines: &'l [Line<'a>], title: &str) -> Option<(Line<'a>, &'l [Line<'a>])> {
    let start = lines.iter().position(|line| line.is_titled(title))?;
    Some((lines[start], body(&lines[start..])))
}

/// The headings in `lines` that no other heading there contains, each with its body.
pub fn subsections<'l, 'a>(
    mut lines: &'l [Line<'a>],
) -> impl Iterator<Item = (Line<'a>, &'l [Line<'a>])> {
    std::iter::from_fn(move || {
        let start = lines.iter().position(|line| line.level.is_some())?;
        let heading = lines[start];
        let body = body(&lines[start..]);
        lines = &lines[start + 1 + body.len()..];
        Some((heading, body))
    })
}

pub fn has_text(lines: &[Line]) -> bool {
    !lines.iter().all(Line::is_blank)
}

/// The lines joined by LF, without trailing white space.
pub fn join(lines: &[Line]) -> String {
    let mut text = String::with_capacity(lines.iter().map(|line| line.text.len() + 1).sum());
    for line in lines {
        text.push_str(line.text);
        text.push('\n');
    }
    text.truncate(text.trim_end_matches(is_space).len());
    text
}

/// The text inside HTML comments. A `<!--` in code opens none.
pub fn comments<'a>(file: &str, lines: &[Line<'a>]) -> Vec<Commented<'a>> {
    let mut found = Vec::new();
    if !file.contains("<!--") {
        return found;
    }
    let last_close = file.rfind("-->");
    let mut open = None;
    for line in lines {
        let mut rest = line.text;
        loop {
            if open.is_none() {
                let start = find_outside_code(rest, "<!--").filter(|_| !line.is_fenced());
                let Some(start) = start else { break };
                // In the middle of a line, a `<!--` that never closes is shown as typed.
                let closes = last_close > Some(line.end() - rest.len() + start);
                if !closes && !trim_start(line.text).starts_with("<!--") {
                    break;
                }
                rest = &rest[start + "<!--".len()..];
            }
            let opened = *open.get_or_insert(line.number);
            let closed = rest.split_once("-->");
            let text = closed.map_or(rest, |(inside, _)| inside);
            found.push(Commented { line: *line, text, opened });
            let Some((_, after)) = closed else { break };
            open = None;
            rest = after;
        }
    }
    found
}

/// Where `needle` first stands outside inline code.
pub fn find_outside_code(line: &str, needle: &str) -> Option<usize> {
    if !line.contains(needle) {
        return None;
    }
    let mut ticks = 0;
    let mut counted = 0;
    let last_tick = line.rfind('`');
    line.match_indices(needle).map(|(start, _)| start).find(|&start| {
        ticks += line[counted..start].split(|c| c != '`').filter(|run| !run.is_empty()).count();
        counted = start;
        ticks % 2 == 0 || last_tick < Some(start)
    })
}

/// Whether `word` stands in `text` with no ASCII letter, digit or underscore next to it.
pub fn has_word(text: &str, word: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric() || c == '_';
    memchr::memchr_iter(word.as_bytes()[0], text.as_bytes()).any(|start| {
        let after = text[start..].strip_prefix(word);
        after.is_some_and(|after| !after.starts_with(joins)) && !text[..start].ends_with(joins)
    })
}

pub fn strip_prefix_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// `text` without up to three spaces of indent, which Markdown ignores.
pub fn unindented(text: &str) -> &str {
    &text[text.bytes().take(3).take_while(|byte| *byte == b' ').count()..]
}

/// White space as JavaScript defines it, since OpenSpec's verdicts follow that.
pub fn is_space(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub fn trim_start(text: &str) -> &str {
    text.trim_start_matches(is_space)
}

/// Length as JavaScript counts it.
pub fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}
