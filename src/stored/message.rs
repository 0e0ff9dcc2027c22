//! A commit's message, and the trailers in which asdlc keeps its record.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    pub subject: String,
    pub body: String,
    pub trailers: Vec<(String, String)>,
}

impl Message {
    pub fn new(subject: impl Into<String>) -> Self {
        Message { subject: subject.into(), ..Message::default() }
    }

    pub fn with_body(self, body: impl Into<String>) -> Self {
        Message { body: body.into(), ..self }
    }

    pub fn with_trailer(mut self, key: &str, value: impl ToString) -> Self {
        self.trailers.push((key.to_owned(), value.to_string()));
        self
    }

    pub fn trailer(&self, key: &str) -> Option<&str> {
        self.trailers.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn parse(text: &str) -> Self {
        let (subject, rest) = text.trim().split_once("\n\n").unwrap_or((text.trim(), ""));
        let (before, last) = rest.rsplit_once("\n\n").unwrap_or(("", rest));
        let trailer = |line: &str| {
            let (key, value) = line.split_once(": ").filter(|(key, _)| !key.contains(' '))?;
            Some((key.to_owned(), value.to_owned()))
        };
        let trailers: Option<Vec<_>> = last.lines().map(trailer).collect();
        let body = if trailers.is_some() { before } else { rest };
        Message {
            subject: subject.into(),
            body: body.into(),
            trailers: trailers.unwrap_or_default(),
        }
    }
}

impl std::fmt::Display for Message {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(f, "{}", crate::support::text::one_line(&self.subject))?;
        if !self.body.trim().is_empty() {
            writeln!(f, "\n{}", self.body.trim())?;
        }
        if !self.trailers.is_empty() {
            writeln!(f)?;
        }
        self.trailers.iter().try_for_each(|(key, value)| writeln!(f, "{key}: {value}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        /// The body is an agent's text, and the trailers are the host's record.
        #[test]
        fn a_body_cannot_forge_a_trailer(body in "(Key: forged|text|\n|\n\n| ){0,12}") {
            let written = Message::new("Subject").with_body(&body).with_trailer("Key", "real");
            let read = Message::parse(&written.to_string());
            prop_assert_eq!(read.trailers, written.trailers);
            prop_assert_eq!(read.body, body.trim());
        }
    }
}
