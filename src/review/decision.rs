//! Whether a few words clearly decide one question.
//!
//! No list could hold all the ways of not answering. So this knows the few forms that an answer
//! takes, and leaves all other words to the spec's author, who is called in either case.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::openspec::clarifications::Question;
use crate::support::text::one_line;

/// "Go with the recommendation", in its usual variants.
pub const RECOMMENDED: &str = concat!(
    r"(?:(?:yes|ok|okay|sure|please|just|let's|lets|lgtm)[ ,.]+)*",
    r"(?:(?:(?:go|going|agreed?|fine|ok|happy|proceed) with|accept|use|take|follow) )?",
    r"(?:all )?(?:of )?(?:the |your |as )?(?:recommendations?|recommended(?: answers?)?)",
    r"(?: for (?:the rest|the others|all|both|everything(?: else)?))?(?:,? (?:please|thanks))?",
);

const AFFIRMATIVE: &[&str] = &["yes", "yep", "yeah", "always"];
const NEGATIVE: &[&str] = &["no", "nope", "never"];
const NUMBERS: &[&str] = &[
    "zero", "none", "one", "once", "two", "twice", "three", "four", "five", "six", "seven",
    "eight", "nine", "ten", "twelve", "twenty", "thirty", "fifty", "sixty", "hundred", "thousand",
];
const UNITS: &[&str] = &[
    "time",
    "try",
    "tries",
    "retry",
    "retries",
    "attempt",
    "ms",
    "second",
    "minute",
    "hour",
    "day",
    "week",
    "month",
    "year",
    "byte",
    "kb",
    "mb",
    "gb",
    "percent",
    "cent",
    "character",
    "item",
];
/// Words that join the parts of an answer, and decide nothing.
const FILLERS: &[&str] = &[
    "a", "an", "the", "in", "at", "to", "up", "on", "of", "for", "per", "after", "all", "total",
    "most", "least", "max", "only", "just", "exactly", "use", "please",
];
/// Words that ask, deny or set a condition. That the question has them too makes them no clearer.
const QUALIFIERS: &[&str] = &[
    "or", "not", "t", "but", "if", "unless", "except", "until", "whether", "should", "shall",
    "may", "might", "can", "could", "would", "will", "do", "does", "is", "are", "i", "we", "you",
];
const INTERROGATIVES: &[&str] = &["how", "what", "which", "when", "where", "who", "why"];

/// How it is known which question a reply is to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribution {
    /// By its number, as in `Q1: no`.
    Label,
    /// By standing under a quote of the question alone.
    Quote,
    /// By standing at the recommendation too, to which a bare "yes" may as well refer.
    Recommendation,
}

/// The decision that `said` states. `None` unless it is clear.
pub fn decision(said: &str, question: &Question, attribution: Attribution) -> Option<String> {
    static AGREES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"(?i)\A(?:{RECOMMENDED}|agreed?)[.!]*\z")).unwrap());
    static PLAIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\A[\w`$€£](?:[\w `$€£%/,;'’-]|\.\w|\. )*[.!]?\z").unwrap());
    let said = one_line(said);
    let said = said.strip_prefix(&one_line(&question.text)).unwrap_or(&said);
    let said = said.trim_matches(['*', ' ', ',', ';']);
    let recommended = words(question.recommended.as_deref().unwrap_or_default());
    let answer = words(said);
    if AGREES.is_match(said) || attribution == Attribution::Label && matches!(said, "+1" | "👍") {
        // "Yes, as recommended" may come from someone who misread a recommended "no".
        let contradicts = answer.first().is_some_and(|word| has(AFFIRMATIVE, word))
            && recommended.first().is_some_and(|word| has(NEGATIVE, word));
        return question.recommended.clone().filter(|_| !contradicts);
    }
    let is_clear = PLAIN.is_match(said)
        && !answer.is_empty()
        && (answer == recommended
            || fits(&answer, &words(&question.text), &recommended, attribution));
    is_clear.then(|| said.to_owned())
}

/// Whether words that a person typed in as an answer ask back, or put the question off.
pub fn is_undecided(answer: &str) -> bool {
    static UNDECIDED: LazyLock<Regex> = LazyLock::new(|| {
        let words = "tb[acd]|todo|n/a|not (?:sure|yet|decided)|unsure|undecided|unknown|no idea|\
                     do ?n.?t know|dunno|idk|let me|i.ll|we.ll|get back|check(?:ing)? with|asking|\
                     maybe|perhaps|probably|depends|up to you|your call|good question";
        let alone = r"\A\W*(?:later|pending|open|skip|<answer>)?\W*\z";
        Regex::new(&format!(r"(?i)[?？]|\b(?:{words})\b|{alone}")).unwrap()
    });
    UNDECIDED.is_match(answer)
}

/// Whether `answer` is of the kind that was `asked` for, and has no word that needs understanding.
fn fits(
    answer: &[String],
    asked: &[String],
    recommended: &[String],
    attribution: Attribution,
) -> bool {
    let offered: HashSet<&String> = asked.iter().chain(recommended).collect();
    let is_known = |word: &String| {
        let is_offered = offered.contains(word)
            && ![QUALIFIERS, INTERROGATIVES, AFFIRMATIVE, NEGATIVE].iter().any(|it| has(it, word));
        is_offered || is_number(word) || is_unit(word) || has(FILLERS, word)
    };
    let first = &answer[0];
    let offers_a_choice = asked.iter().any(|word| word == "or");
    if !offers_a_choice && !asked.first().is_some_and(|word| has(INTERROGATIVES, word)) {
        let recommends_yes = recommended.first().is_none_or(|word| has(AFFIRMATIVE, word));
        let is_yes = has(AFFIRMATIVE, first)
            && (attribution != Attribution::Recommendation || recommends_yes);
        return (is_yes || has(NEGATIVE, first)) && answer[1..].iter().all(is_known);
    }

    let asks_for_a_number = recommended.iter().chain(asked).any(|word| is_number(word))
        || matches!(asked, [how, what, ..] if how == "how"
            && has(&["many", "much", "often", "long"], what));
    let numbers = answer.iter().filter(|word| is_number(word)).count();
    // "One second" may only ask for time to think.
    let is_stalling = matches!(answer, [.., one, unit]
        if has(&["one", "1"], one) && has(&["second", "minute"], unit));
    if asks_for_a_number && numbers == 1 {
        return !is_stalling && answer.iter().all(is_known);
    }
    // The words right beside the question's "or" are surely its options.
    let named = Vec::from_iter(answer.iter().filter(|word| !has(FILLERS, word)));
    let is_option = |word: &String| {
        asked.windows(3).any(|it| it[1] == "or" && (it[0] == *word || it[2] == *word))
    };
    matches!(named[..], [word] if is_option(word) && is_known(word))
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

fn has(list: &[&str], word: &str) -> bool {
    list.contains(&word)
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit()) || has(NUMBERS, word)
}

fn is_unit(word: &str) -> bool {
    has(UNITS, word) || word.strip_suffix('s').is_some_and(|singular| has(UNITS, singular))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::openspec::clarifications;

    fn check(asked: &str, recommended: &str, clear: &[&str], unclear: &[&str]) {
        let file = format!("- [OPEN] Q1: {asked}\n  - Recommended: {recommended}\n");
        let question = &clarifications::parse(&file)[0];
        for said in clear {
            assert_eq!(decision(said, question, Attribution::Label).as_deref(), Some(*said));
        }
        let remarks = [
            "?",
            "...",
            "-",
            "",
            "Why do you ask",
            "not sure",
            "let me check with finance",
            "hmm",
            "Good question.",
            "cc finance",
            "Das weiß ich nicht",
            "n/a",
            "ok",
            "👀",
            "no idea",
            "No opinion",
            "one moment",
            "one second",
            "2 questions",
            "not the recommendation",
            "~~no~~",
            "no...",
            "the",
            asked,
        ];
        for said in unclear.iter().chain(&remarks) {
            assert_eq!(decision(said, question, Attribution::Label), None, "{said:?} to {asked:?}");
        }
    }

    #[test]
    fn yes_or_no_answers_only_a_question_that_asks_for_it() {
        check(
            "Should a declined card be tried again?",
            "No, retry only after a timeout.",
            &["no", "Never.", "Yes, once", "`no`", "no, only after a timeout"],
            &[
                "yes and no",
                "yes, no",
                "yes if finance agrees",
                "no, not yet",
                "3",
                "declined card",
            ],
        );
    }

    #[test]
    fn one_number_answers_how_many() {
        check(
            "How many tries may one payment take?",
            "Three in all.",
            &["five", "5 at most", "Up to 4 tries.", "Three in all"],
            &["yes", "no", "3 or 5", "3-5", "not three", "five?", "maybe 5", "5, I think", "tries"],
        );
    }

    #[test]
    fn one_option_answers_a_choice() {
        check(
            "Should it store dates in UTC or local time?",
            "UTC",
            &["UTC", "use local"],
            &["yes", "not UTC", "UTC or local", "dates", "Berlin"],
        );
    }

    #[test]
    fn a_typed_answer_may_be_any_words_that_do_not_put_the_question_off() {
        for typed in ["?", "...", "TBD", "later", "I'll check with finance", "<answer>"] {
            assert!(is_undecided(typed), "{typed}");
        }
        for typed in ["Skip the card, and retry later.", "三回"] {
            assert!(!is_undecided(typed), "{typed}");
        }
    }
}
