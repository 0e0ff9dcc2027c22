//! Finds the answers in a comment that a program can read. All else is for the spec's author.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::decision::{Attribution, RECOMMENDED, decision};
use super::quoting::{self, Kind};
use crate::openspec::clarifications::Question;
use crate::support::text::one_line;

/// What one comment clearly says.
#[derive(Debug, Default)]
pub struct Reading {
    /// The answers to questions that it names, by their numbers.
    pub answers: BTreeMap<u32, String>,
    /// The recommendations that it accepts for the other open questions.
    pub accepted: BTreeMap<u32, String>,
    /// Whether it says nothing more. Anything more may take an earlier answer back.
    pub is_complete: bool,
}

/// What a comment says to one question, or before it names any.
struct Part {
    about: Option<(u32, Attribution)>,
    text: String,
}

/// Reads a comment's `words`. `about` is the question on whose lines it opens a thread.
pub fn read_answers(words: &str, questions: &[Question], about: Option<u32>) -> Reading {
    let Some(mut parts) = parts(words, questions) else { return Reading::default() };
    let open = Vec::from_iter(questions.iter().filter(|question| question.open));
    if let [only] = &mut parts[..] {
        only.about = only.about.or(about.map(|number| (number, Attribution::Recommendation)));
    }
    let last = parts.last_mut().expect("there is always a first part");
    last.text = without_sign_off(&last.text).to_owned();
    let accepts_the_rest = take_blanket_consent(last, open.len());

    let mut reading = Reading { is_complete: true, ..Reading::default() };
    let mut named = Vec::new();
    for Part { about, text } in &parts {
        let Some((number, attribution)) = *about else {
            // Words before the first answer may make an exception, or say whose answers these are.
            if is_greeting(text) {
                continue;
            }
            return Reading::default();
        };
        if named.contains(&number) {
            return Reading::default();
        }
        named.push(number);
        let question = questions.iter().find(|question| question.number == number);
        match question.and_then(|question| decision(text, question, attribution)) {
            Some(answer) => drop(reading.answers.insert(number, answer)),
            None if may_concern_others(text) => return Reading::default(),
            None => reading.is_complete = false,
        }
    }
    if accepts_the_rest {
        let rest = open.iter().filter(|question| !named.contains(&question.number));
        reading.accepted.extend(rest.filter_map(|it| Some((it.number, it.recommended.clone()?))));
    }
    reading
}

/// Whether `text` has the form of an answer, whatever the questions are.
pub(super) fn looks_like_an_answer(text: &str) -> bool {
    LABEL.is_match(text) || CONSENT.is_match(text)
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed")
}

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let before = r"(?:^[ \t]*(?:[-*+] |#+ )?|[,;.] +)";
    let after = r"(?:[*_]*(?:[:：=)]|\. | [-–—] )[*_]*)";
    pattern(&format!(r"(?im){before}[*_]*(?:Q|question )([0-9]{{1,4}}){after}"))
});

/// "Go with the recommendations", where it is the last sentence and a whole one.
static CONSENT: LazyLock<Regex> = LazyLock::new(|| {
    let rest = r"(?:(?:otherwise|for the rest|the rest|rest)[,:]? )?";
    pattern(&format!(r#"(?i)(?:\A|\n|[.;] )\s*"?{rest}{RECOMMENDED}["\s.!]*\z"#))
});

/// Cuts a comment before each label and each quoted question. `None` if it has a code block, or
/// replies to a quote of anything else, such as another person's answer.
fn parts(words: &str, questions: &[Question]) -> Option<Vec<Part>> {
    let mut passages = quoting::passages(words);
    // A mail program puts what it replies to at the end.
    passages.pop_if(|last| last.kind == Kind::Quote);
    let mut parts = vec![Part { about: None, text: String::new() }];
    for passage in &passages {
        match passage.kind {
            Kind::Code => return None,
            Kind::Quote => parts.push(quoted_question(&passage.text, questions)?),
            Kind::Prose => {
                let last = parts.last_mut().expect("there is always a first part");
                let is_list = last.about.is_none() && is_numbered_list(&passage.text, questions);
                let label = if is_list { &ITEM } else { &LABEL };
                let mut texts = label.split(&passage.text);
                last.text += texts.next().unwrap_or_default();
                // People quote a question, and then name it again.
                if last.text.is_empty() && last.about.is_some() {
                    parts.pop();
                }
                let code = quoting::code_ranges(&passage.text);
                for (found, text) in label.captures_iter(&passage.text).zip(texts) {
                    if quoting::contains(&code, found.get(1)?.start()) {
                        return None;
                    }
                    let about = Some((found[1].parse().ok()?, Attribution::Label));
                    parts.push(Part { about, text: text.to_owned() });
                }
            }
        }
    }
    Some(parts)
}

/// The part that starts under `quote`. Under a quote of all open questions, it is about no one of them.
fn quoted_question(quote: &str, questions: &[Question]) -> Option<Part> {
    let bare = |text: &str| one_line(&text.replace(['*', '_', '`'], ""));
    let quote = bare(quote);
    let is_quoted = |it: &&Question| quote.contains(&bare(&format!("Q{}: {}", it.number, it.text)));
    let quoted = Vec::from_iter(questions.iter().filter(is_quoted));
    let about = match quoted[..] {
        [question] => {
            let details =
                [("Why it matters", &question.why), ("Recommended", &question.recommended)];
            let mut rest = quote.split_once(&bare(&question.text))?.1.to_owned();
            let shows_recommendation = rest.contains("Recommended:");
            for (label, detail) in details {
                let detail = format!("{label}: {}", detail.as_deref().unwrap_or_default());
                rest = rest.replace(&bare(&detail), "");
            }
            // More than that may be somebody's answer, unless it is the end of asdlc's comment.
            if rest.contains(char::is_alphanumeric) && !rest.ends_with("is enough.") {
                return None;
            }
            let attribution =
                if shows_recommendation { Attribution::Recommendation } else { Attribution::Quote };
            Some((question.number, attribution))
        }
        _ if questions.iter().all(|it| !it.open || quoted.contains(&it)) => None,
        _ => return None,
    };
    Some(Part { about, text: String::new() })
}

static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^([0-9]{1,4})[.):] "));

/// Whether `text` is a list from its first word on, with the numbers of open questions. After Q1
/// is settled, "1." may as well mean the first one that is left.
fn is_numbered_list(text: &str, questions: &[Question]) -> bool {
    let is_open =
        |number: &str| questions.iter().any(|it| it.open && number.parse() == Ok(it.number));
    ITEM.find(text).is_some_and(|first| first.start() == 0)
        && !LABEL.is_match(text)
        && ITEM.captures_iter(text).all(|item| is_open(&item[1]))
}

/// Takes [`CONSENT`] off the end of `part`, if it is meant for all questions that have no answer.
fn take_blanket_consent(part: &mut Part, open_questions: usize) -> bool {
    static PLURAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)recommendations|answers|\b(?:rest|others|all|both|everything|otherwise)\b")
    });
    // Right after a label, it is that one question's answer.
    let first_word = part.text.len() - part.text.trim_start().len();
    let start = part.about.map_or(0, |_| part.text.ceil_char_boundary(first_word + 1));
    let Some(found) = CONSENT.find_at(&part.text, start) else { return false };
    if open_questions > 1 && !PLURAL.is_match(found.as_str()) {
        return false;
    }
    part.text.truncate(found.start());
    true
}

fn without_sign_off(text: &str) -> &str {
    static SIGN_OFF: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(?:\n|[.!] )(?:thanks|thank you|thx|cheers)[.!\s]*\z"));
    SIGN_OFF.find(text).map_or(text, |found| &text[..found.start()])
}

fn is_greeting(text: &str) -> bool {
    static GREETING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)\A(?:hi|hello|hey|thanks|thank you|(?:my |the )?answers?|[\s,.!:])*\z")
    });
    GREETING.is_match(text)
}

/// Whether unclear words after one label may be about the other answers too.
fn may_concern_others(text: &str) -> bool {
    static WIDER: LazyLock<Regex> = LazyLock::new(|| {
        let others = r"Q[0-9]+|these|those|both|all|above|first|other|others|answers?|actually";
        pattern(&format!(r"(?i)\n|[.!?] +\S|\b(?:{others})\b"))
    });
    WIDER.is_match(text.trim())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::openspec::clarifications;

    const ASKED: &str = "- [OPEN] Q1: Retry?\n  - Recommended: never\n\
                         - [OPEN] Q2: How often?\n  - Recommended: three\n";
    const MAIL: &str = "\n\nSent from my phone\n\nOn Sat, 2 Jan 2027 at 10:00, asdlc wrote:\n\
                        > *Q1: Retry?*\n> - Recommended: never\n>\n> *Q2: How often?*\n>\n\
                        > \"Go with the recommendations\" is enough.";

    fn read(words: &str, asked: &str, about: Option<u32>) -> String {
        let mut reading = read_answers(words, &clarifications::parse(asked), about);
        reading.answers.extend(reading.accepted);
        let answers = reading.answers.iter().map(|(number, it)| format!("{number}={it}"));
        Vec::from_iter(answers).join(" ")
    }

    #[test]
    fn clear_answers_are_read() {
        for (words, expected) in [
            ("Q1: no", "1=no"),
            ("Hi!\n- **Q2**: five\n  at most\n- q1) no\n\nThanks!", "1=no 2=five at most"),
            ("Q1 - no, Q2: 5", "1=no 2=5"),
            ("**Q1: Retry?** no", "1=no"),
            ("1. no\n2. five", "1=no 2=five"),
            ("2) five", "2=five"),
            ("> **Q2: How often?**\n> - Recommended: three\n\nfive", "2=five"),
            ("> Q1: Retry?\nyes\n> Q2: How often?\nQ2: five", "1=yes 2=five"),
            ("> **Q2: How often?**\n\nGo with the recommendation", "2=three"),
            ("Go with the recommendations", "1=never 2=three"),
            ("> Q1: Retry?\n> Q2: How often?\n\nOK, use your recommendations.", "1=never 2=three"),
            ("Q1: yes. Go with the recommendations for the rest", "1=yes 2=three"),
            ("Q2: not sure\nGo with the recommendations for the rest", "1=never"),
            ("Q1: as recommended", "1=never"),
            ("Q1: what is a retry?\nQ2: five\nQ9: yes", "2=five"),
        ] {
            assert_eq!(read(words, ASKED, None), expected, "{words:?}");
            assert_eq!(read(&format!("{words}{MAIL}"), ASKED, None), expected, "{words:?} by mail");
        }
        assert_eq!(read("five", ASKED, Some(2)), "2=five");
        assert_eq!(read("go with the recommendation", ASKED, Some(2)), "2=three");
    }

    #[test]
    fn what_is_in_doubt_is_left_to_the_author() {
        for words in [
            "",
            "Don't go with the recommendations",
            "Go with the recommendations, except for the second",
            "recommendations, except Q2",
            "Go with the recommendations if finance agrees",
            "Make it five tries. Go with the recommendations for the rest.",
            "Should we go with the recommendations?",
            "Q1: ?",
            "Q1: yes. Go with the recommendation",
            "Q1: not sure, I'll ask",
            "Q2: same as Q1",
            "Q1: no\nQ1: yes",
            "Q1: no\nQ2: five\n\nFinance has yet to confirm.",
            "Q1: no, Q2: five, but these are guesses",
            "Sam thinks\nQ1: no",
            "Two typos:\n1. teh\n2. recieve",
            "1. no\n1. five",
            "We ship in Q1 or so",
            "> Q1: Retry?",
            "> Q1: Retry?\nWhy do you ask?",
            "> Q1: Retry?\n\nGood point, finance owns this.",
            "> Q1: Retry?\n\n+1",
            "> Q1: Retry?\n> - Recommended: never\n\nyes",
            "> Q1: yes\n\nagreed",
            "> Q1: Retry? yes\n\nno",
            "> Go with the recommendations\n\nno",
            "> Recommended: three\n\nGo with the recommendation",
            "> Q1: Retry?\n> Q2: How often?\n\nno",
            "**Q1: Retry?**\n- Recommended: never",
            "```\nQ1: no\n```",
            "~~~\nQ1: no\nQ2: five\n~~~",
            "    Q1: no",
            "`Q1: no`",
            "`Q2: 5,\nQ1: no`",
            "`Go with the recommendations`",
            "Like this:\n\n    Go with the recommendations",
        ] {
            for words in [words.to_owned(), format!("{words}{MAIL}")] {
                assert_eq!(read(&words, ASKED, None), "", "{words:?}");
            }
        }
        for words in ["Typo in this line", "Who decides this", "👍", "yes", "> no"] {
            assert_eq!(read(words, ASKED, Some(1)), "", "{words:?}");
        }
        assert_eq!(read("Go with the recommendation", ASKED, None), "");
        assert_eq!(read("1. five", &ASKED.replacen("OPEN", "SETTLED", 1), None), "");
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn an_answer_is_the_persons_words_or_the_recommendation(
            words in r"(Q1|Q2|q٣|1\. |: |\*\*|\n|> |Q1: Retry\?|`|no|é|, |\. | |recommended){0,12}",
        ) {
            let reading = read_answers(&words, &clarifications::parse(ASKED), None);
            for (number, answer) in reading.answers.into_iter().chain(reading.accepted) {
                let is_said = answer.split(' ').all(|word| words.contains(word));
                prop_assert!(is_said || answer == ["never", "three"][number as usize - 1]);
            }
        }
    }
}
