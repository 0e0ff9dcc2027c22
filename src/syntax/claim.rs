//! What an assertion claims and how much that rules out, whichever language or library wrote it.

use super::tokens::split;
use super::vocabulary::{
    APPROXIMATIONS, CONSTANTS, EQUALITIES, GENERAL_ERRORS, NULLS, PRESENCE_CHECKS, WordList,
};
use crate::ecosystems::{Token, outside_brackets};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// The assertion cannot fail.
    Vacuous,
    /// There is a value, or it has a type.
    Presence,
    /// A bound, a part, a predicate or an approximation.
    Partial,
    Exact,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub strength: Strength,
    /// The least that another wording needs, to say the same.
    pub needs: Strength,
    /// What is compared, without any message.
    pub operands: Vec<Token>,
    /// For a numeric bound or tolerance: a greater number lets more values through.
    pub slack: Option<Slack>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slack(pub f64);

impl Eq for Slack {}

const AND: [&str; 2] = ["and", "&&"];
const OR: [&str; 2] = ["or", "||"];

/// The claims of a condition that must be `expected`. Each conjunct is a claim of its own.
pub(super) fn of_condition(tokens: &[Token], expected: bool) -> Vec<Claim> {
    let tokens = unwrapped(tokens);
    // A closure's `||` has nothing on its left, and is no operator.
    let alternatives = split(tokens, &OR);
    let is_or = alternatives.len() > 1;
    let parts = if is_or { alternatives } else { split(tokens, &AND) };
    let claims = || parts.iter().flat_map(|part| of_condition(part, expected));
    // Every part is claimed of an "and" that must be true, and of an "or" that must be false.
    if parts.len() > 1 && is_or != expected {
        return claims().collect();
    }
    if parts.len() > 1 {
        let weakest = claims().map(|claim| claim.strength).min().unwrap_or(Strength::Vacuous);
        return vec![Claim::new(weakest.min(Strength::Partial), tokens)];
    }
    let operator = outside_brackets(tokens).find(|at| {
        let is_generic = tokens[*at].is_any(&["<", ">"]) && tokens.windows(2).any(is_turbofish);
        *at > 0
            && tokens[*at].is_any(&["==", "===", "!=", "!==", "<", "<=", ">", ">=", "is", "in"])
            && !is_generic
    });
    match (tokens, operator) {
        ([not, rest @ ..], _) if not.is("not") => of_condition(rest, !expected),
        ([not, rest @ ..], None) if not.is("!") => of_condition(rest, !expected),
        (_, Some(at)) => vec![comparison(tokens, at, expected)],
        (_, None) => vec![predicate(tokens, expected)],
    }
}

/// The claims of a call such as `assertEqual(a, b)`, `assert.ok(a)` or `expect(a).toBe(b)`.
/// `name` is the words of the callee, joined and in lower case.
pub(super) fn of_call(name: &str, arguments: &[&[Token]], message_first: bool) -> Vec<Claim> {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_message = |argument: &&[Token]| matches!(argument, [Token::Text(_)]);
    let all = arguments.join(&Token::Symbol(",".into()));
    let negated = has(&["not"]) || name.ends_with("_ne");
    let first = |count: usize| {
        let is_a_message_at = |at: usize| arguments.get(at).is_some_and(is_message);
        let skip = message_first
            && arguments.len() > count
            && is_a_message_at(0)
            && !is_a_message_at(count);
        arguments.iter().skip(skip.into()).take(count).copied().collect::<Vec<_>>()
    };
    let claim = |strength, count| {
        let operands = first(count).join(&Token::Symbol(",".into()));
        let is_constant = !operands.is_empty() && is_constant(&operands);
        vec![Claim::new(if is_constant { Strength::Vacuous } else { strength }, &operands)]
    };
    let compared = |operator: &str, expected| match first(2)[..] {
        [left, right] => {
            let tokens = [left, &[Token::Symbol(operator.into())], right].concat();
            vec![comparison(&tokens, left.len(), expected)]
        }
        _ => claim(Strength::Partial, 1),
    };
    if has(&["doesnotthrow", "doesnotreject", "noerror", "iferror", "notpanic"]) {
        claim(Strength::Presence, 1)
    } else if has(&["raises", "throw", "rejects", "warns", "panics"]) {
        let names_an_error = |argument: &&[Token]| {
            !argument.iter().any(|token| token.is_any(&["=>", "->", "function", "func"]))
                && !argument.iter().any(|token| GENERAL_ERRORS.has(token))
        };
        let skip = usize::from(name.starts_with("expect"));
        let is_specific = arguments.iter().skip(skip).any(names_an_error);
        let has_message = arguments.iter().skip(skip).filter(|it| names_an_error(it)).any(|it| {
            matches!(it, [Token::Text(_)])
                || it.iter().any(|token| token.is_any(&["match", "message"]))
        });
        let strength = match (is_specific, has_message) {
            (_, true) => Strength::Exact,
            (true, _) => Strength::Partial,
            _ => Strength::Presence,
        };
        vec![Claim::new(strength, &all)]
    } else if has(&["almost", "closeto", "indelta", "inepsilon", "allclose", "approx"]) {
        let mut claims = claim(Strength::Partial, usize::MAX);
        let counts_digits = has(&["closeto", "almost"])
            && !claims[0].operands.iter().any(|token| token.is("delta"));
        let tolerance = last_number(&claims[0].operands).filter(|_| arguments.len() > 2);
        claims[0].slack = tolerance.map(|it| Slack(if counts_digits { -it } else { it }));
        claims
    } else if has(&["greater", "above"]) {
        compared(">", !negated)
    } else if has(&["less", "below"]) {
        compared("<", !negated)
    } else if has(&["instance", "istype"]) && !has(&["same"])
        || name.ends_with("error") && arguments.len() < 2
    {
        claim(Strength::Presence, 2)
    } else if has(&["none", "null", "nil", "defined"]) {
        let expects_a_value = negated != (has(&["defined"]) && !has(&["undefined"]));
        let mut claims =
            claim(if expects_a_value { Strength::Presence } else { Strength::Exact }, 1);
        claims[0].needs = claims[0].strength.min(Strength::Partial);
        claims
    } else if has(&["called"]) {
        vec![Claim::new(if has(&["with"]) { Strength::Exact } else { Strength::Partial }, &all)]
    } else if has(&["true", "truthy", "false", "falsy"])
        || name.ends_with("ok")
        || name.ends_with("assert")
    {
        first(1).first().map_or_else(Vec::new, |it| of_condition(it, !has(&["false", "falsy"])))
    } else if has(&["equal", "_eq", "_ne", "same", "erroris"])
        || name.ends_with("is")
        || name.ends_with("tobe")
    {
        compared("==", !negated)
    } else if has(&["contain", "include", "match", "regex", "len", "empty"]) || name.ends_with("in")
    {
        claim(Strength::Partial, 2)
    } else {
        // A helper from elsewhere, which may well call the code itself.
        vec![Claim::new(Strength::Exact, &all)]
    }
}

fn comparison(tokens: &[Token], at: usize, expected: bool) -> Claim {
    let mut left = &tokens[..at];
    let mut right = &tokens[at + 1..];
    let mut holds = expected != tokens[at].is_any(&["!=", "!=="]);
    if let ("is", [not, rest @ ..]) = (tokens[at].code(), right)
        && not.is("not")
    {
        right = rest;
        holds = !holds;
    } else if let ("in", [rest @ .., not]) = (tokens[at].code(), left)
        && not.is("not")
    {
        left = rest;
    }
    let left = unwrapped(left);
    let right = unwrapped(right);
    let either = |test: &dyn Fn(&[Token]) -> bool| test(left) || test(right);
    let is_one_of = |list: &[&str]| either(&|side| matches!(side, [token] if token.is_any(list)));
    let starts = |list: &[&str]| either(&|side| side.first().is_some_and(|it| it.is_any(list)));
    let is_null = either(&|side| matches!(side, [token] if NULLS.has(token)));
    let is_approximate = either(&|side| side.first().is_some_and(|it| APPROXIMATIONS.has(it)));
    let is_length = either(&|side| {
        let last_word = side.iter().rev().find_map(Token::word);
        side.first().is_some_and(|it| it.is("len")) || matches!(last_word, Some("len" | "length"))
    });
    let mut claim = Claim::new(Strength::Partial, tokens);
    if left == right || is_constant(tokens) {
        claim.strength = Strength::Vacuous;
    } else if tokens[at].is_any(&["<", "<=", ">", ">="]) {
        let is_upper_bound = tokens[at].is_any(&["<", "<="]) == expected;
        let signed = |number: f64, upper: bool| Slack(if upper { number } else { -number });
        claim.slack = (number(right).map(|bound| signed(bound, is_upper_bound)))
            .or(number(left).map(|bound| signed(bound, !is_upper_bound)));
        let includes_bound = tokens[at].is_any(&["<=", ">="]) == expected;
        if is_length && !is_upper_bound && includes_bound && number(right) == Some(0.0) {
            claim.strength = Strength::Vacuous;
        }
    } else if tokens[at].is("in") {
    } else if starts(&["type", "typeof"]) || !holds && is_null {
        claim.strength = Strength::Presence;
    } else if is_approximate || tokens.iter().any(|token| token.is("approx")) {
        let tolerances =
            tokens.windows(3).filter(|it| it[0].is_any(&["abs", "rel"]) && it[1].is("="));
        let widest = tolerances.filter_map(|it| number(&it[2..])).reduce(f64::max);
        claim.slack = Some(Slack(widest.unwrap_or(1e-6)));
    } else {
        // `a == True` and `len(a) == 0` say what `a` and `not a` say, and linters swap them.
        let is_empty = either(&|side| {
            side.iter().all(|it| it.is_any(&["vec", "!", "[", "]", "{", "}", "(", ")"]))
        }) || either(&|side| side == [Token::Text(String::new())]);
        let is_a_flag = is_one_of(&["True", "False", "true", "false"])
            || is_null
            || is_empty
            || either(&|side| side.last().is_some_and(|it| it.is_any(&["TRUE", "FALSE"])));
        let takes_anything = tokens.iter().any(|token| token.is_any(&["ANY", "anything"]));
        if holds && !is_length && !takes_anything && !starts(&["bool"]) {
            claim.strength = Strength::Exact;
        }
        claim.needs = if is_a_flag { Strength::Partial } else { claim.strength };
    }
    if is_length && is_one_of(&["0"]) {
        // This zero is a way to say "empty", and no datum.
        claim.operands.pop_if(|last| last.is("0"));
    }
    claim.needs = claim.needs.min(claim.strength);
    claim
}

fn predicate(tokens: &[Token], expected: bool) -> Claim {
    let outer = outside_brackets(tokens).map(|at| &tokens[at]);
    let last_name = outer.filter(|token| token.word().is_some()).last();
    let is = |list: WordList| last_name.is_some_and(|name| list.has(name));
    let is_wildcard = |token: &Token| token.is_any(&["_", "..", "|"]);
    let is_tuple =
        tokens.first().is_some_and(|it| it.is("(")) && outside_brackets(tokens).count() == 2;
    let strength = if is_tuple {
        Strength::Vacuous
    } else if is_constant(tokens) {
        // `assert False` stands where the test must not get to.
        let always_fails =
            matches!(tokens, [it] if it.is_any(&["False", "false", "0"]) == expected);
        if always_fails { Strength::Partial } else { Strength::Vacuous }
    } else if is(PRESENCE_CHECKS) || tokens.iter().any(|token| token.is("instanceof")) {
        Strength::Presence
    } else if expected && is(EQUALITIES)
        || expected
            && last_name.is_some_and(|name| name.is("matches"))
            && !tokens.iter().any(is_wildcard)
    {
        Strength::Exact
    } else {
        Strength::Partial
    };
    Claim::new(strength, tokens)
}

impl Claim {
    pub(super) fn new(strength: Strength, operands: &[Token]) -> Claim {
        Claim { strength, needs: strength, operands: operands.to_vec(), slack: None }
    }
}

fn unwrapped(mut tokens: &[Token]) -> &[Token] {
    while let [open, inner @ .., _] = tokens
        && open.is("(")
        && !inner.is_empty()
        && outside_brackets(tokens).count() == 2
        && split(inner, &[","]).len() == 1
    {
        tokens = inner;
    }
    tokens
}

fn is_constant(tokens: &[Token]) -> bool {
    tokens.iter().all(|token| token.word().is_none() || CONSTANTS.has(token))
}

fn is_turbofish(pair: &[Token]) -> bool {
    pair[0].is("::") && pair[1].is("<")
}

fn number(tokens: &[Token]) -> Option<f64> {
    match tokens {
        [Token::Number(digits)] => digits.parse().ok(),
        [minus, rest @ ..] if minus.is("-") => number(rest).map(|number| -number),
        _ => None,
    }
}

fn last_number(tokens: &[Token]) -> Option<f64> {
    tokens.chunks(1).rev().find_map(number)
}
