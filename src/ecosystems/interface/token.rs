//! Code as a row of tokens, so that layout, comments and the style of quotes make no difference.

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Token {
    /// A name or a keyword.
    Word(String),
    Number(String),
    /// A string, without its quotes.
    Text(String),
    Symbol(String),
}

impl Token {
    /// The token as it is written. Empty for a string, whose content is data and never syntax.
    pub fn code(&self) -> &str {
        match self {
            Token::Word(code) | Token::Number(code) | Token::Symbol(code) => code,
            Token::Text(_) => "",
        }
    }

    pub fn word(&self) -> Option<&str> {
        if let Token::Word(word) = self { Some(word) } else { None }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Token::Number(_) | Token::Text(_))
    }

    pub fn is(&self, code: &str) -> bool {
        self.code() == code
    }

    pub fn is_any(&self, codes: &[&str]) -> bool {
        codes.contains(&self.code())
    }
}

/// The positions outside all brackets, the outer brackets' own included.
pub fn outside_brackets(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..tokens.len()).filter(move |at| {
        depth -= i32::from(tokens[*at].is_any(&[")", "]", "}"]));
        let is_outside = depth <= 0;
        depth += i32::from(tokens[*at].is_any(&["(", "[", "{"]));
        is_outside
    })
}

/// The tokens after the first that is one of `codes`.
pub fn tokens_after<'t>(tokens: &'t [Token], codes: &[&str]) -> Option<&'t [Token]> {
    let at = tokens.iter().position(|token| token.is_any(codes))?;
    Some(&tokens[at + 1..])
}

/// The runs of letters, digits and underscores in a text.
pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|run| !run.is_empty())
}
