//! What changed lines show in any language: destructive SQL, routes and stored fields.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::diff::{Diff, Side};
use super::{Level, Signal, pattern};
use crate::syntax::Role;

/// How many lines one SQL statement may span.
const STATEMENT_LINES: usize = 6;

/// Each one matches where a statement or a call begins.
static DESTRUCTIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x-u)
        (?i: \b drop \s+ (?: table | column | database | schema | (?: materialized \s+ )? view
                           | constraint | partition | keyspace | owned | user | role ) \b
           | \b alter \s+ table \s+ [!-~]+ \s+ drop \b
           | \b delete \s+ (?: \w+ \s+ )? from \b
           | \b truncate \s+ table \b
           | ^ \s* truncate \s+ [\w"]
           | ["'`] truncate \s+ [\w.,"\ ]+ (?: ; | cascade ) )
        | \b TRUNCATE \s+ [!-~]
        | (?i: \b (?: drop | remove ) _? (?: table | column | database | schema | collection ) s?
               (?: _?if_?exists )? \b \s* [(:\ ] )
        | \b (?: DeleteModel | RemoveField | drop_all | deleteMany | delete_many | delete_all
               | deleteAll | destroy_all | (?i: flush_? (?: all | db ) ) ) \s* \(
        | \. all \(\) \. delete \("#,
    )
});
static UPDATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\bupdate\s+[!-~]+\s+set\b"));
static WHERE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\bwhere\b"));

const CONTRACTS: [(&str, &str, &str); 3] = [
    (
        "public-api",
        "changes an HTTP route",
        r#"(?x-u) @ (?: Get | Post | Put | Patch | Delete | Request ) Mapping \b
        | @ (?: Path | Get | Post | Put | Patch | Delete | Controller ) \(
        | \#\[ (?: get | post | put | patch | delete ) \(
        | \. (?i: route | handle | handlefunc ) \( \s* ["'`] (?: [A-Z]+ \s )? /
        | (?: @ \w+ | \b (?: app | api | \w* [rR]outer | server | fastify | mux | r | e | g ) )
          \. (?i: get | post | put | patch | delete ) \( \s* ["'`] /
        | ^ \s* (?: re_ )? path \( \s* r? ["'] "#,
    ),
    (
        "schema",
        "changes a stored or serialised field",
        r#"(?x-u) \b models \. (?: \w+ Field | ForeignKey ) \( | \b (?: Column | mapped_column ) \(
        | @ (?: Column | Entity | Table | JoinColumn | JsonProperty | SerializedName ) \b
        | \#\[ serde \( | \b (?: json | yaml | xml | db | gorm | bson | protobuf ) :" "#,
    ),
    (
        "schema",
        "changes the database's structure",
        r"(?i-u)\b(?:create|alter)\s+(?:unique\s+)?(?:table|index)\s+[!-~]+\s*(?:\(|on\b|add\b|not\b|alter\b|rename\b)",
    ),
];
static CONTRACT_PATTERNS: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(CONTRACTS.map(|it| it.2)).expect("the patterns are valid"));

pub(super) fn signals(diff: &Diff) -> Vec<Signal> {
    let mut signals = Vec::from_iter(destructive(&diff.new).or_else(|| loosened(&diff.old)));
    for line in diff.sides().into_iter().flat_map(Side::changed) {
        for (rule, reason, _) in
            CONTRACT_PATTERNS.matches(&line.text).iter().map(|it| CONTRACTS[it])
        {
            if !signals.iter().any(|signal| signal.reason == reason) {
                signals.push(Signal::new(Level::L2, rule, reason).on_line(line.number));
            }
        }
    }
    signals.extend(diff.sides().into_iter().find_map(stored_field));
    signals
}

pub(super) fn destructive_text(text: &str) -> Option<Signal> {
    DESTRUCTIVE.is_match(text).then(|| destruction("speaks of destroying data"))
}

fn destruction(reason: &str) -> Signal {
    Signal::new(Level::L3, "destructive-sql", reason)
}

/// A statement that starts on each line, if one of its lines changed.
fn changed_statements(side: &Side) -> impl Iterator<Item = (usize, usize, String)> {
    (0..side.code.len()).filter_map(|start| {
        let rest = &side.code[start..side.code.len().min(start + STATEMENT_LINES)];
        let ends = |text: &str| text.ends_with([';', ')', '{', '}', ':']);
        let lines =
            &rest[..rest.iter().position(|it| ends(&it.text)).map_or(rest.len(), |at| at + 1)];
        let is_comment =
            ["--", "#", "//"].iter().any(|it| lines[0].text.trim_start().starts_with(it));
        (!is_comment && lines.iter().any(|line| line.changed)).then(|| {
            let text = Vec::from_iter(lines.iter().map(|line| line.text.as_str())).join("\n");
            (lines[0].number, lines[0].text.len(), text)
        })
    })
}

fn destructive(new: &Side) -> Option<Signal> {
    changed_statements(new).find_map(|(number, first_line, text)| {
        let starts_here = |it: &Regex| it.find(&text).is_some_and(|it| it.start() < first_line);
        let reason = if starts_here(&DESTRUCTIVE) {
            "drops or deletes data"
        } else if starts_here(&UPDATE) && !WHERE.is_match(&text) {
            "updates every row of a table"
        } else {
            return None;
        };
        Some(destruction(reason).on_line(number))
    })
}

/// Taking a line out of a statement adds none, yet can widen what it destroys.
fn loosened(old: &Side) -> Option<Signal> {
    let is_kept = |number| old.code.iter().any(|line| line.number == number && !line.changed);
    changed_statements(old).find_map(|(number, first_line, text)| {
        let start = DESTRUCTIVE.find(&text).or_else(|| UPDATE.find(&text))?.start();
        (start < first_line && is_kept(number))
            .then(|| destruction("changes which rows are deleted or updated").on_line(number))
    })
}

/// A field of a type that a library maps to rows or messages.
fn stored_field(side: &Side) -> Option<Signal> {
    const MARKS: [&str; 7] =
        ["Serialize", "Deserialize", "FromRow", "Queryable", "@Entity", "@Document", "BaseModel)"];
    let is_stored = |name: &String| {
        let mut types =
            side.definitions.iter().filter(|it| it.role == Role::Type && it.name == *name);
        types.any(|it| {
            MARKS.iter().any(|mark| it.attributes.contains(mark) || it.signature.ends_with(mark))
        })
    };
    let field = side
        .edited()
        .find(|it| it.role == Role::Field && it.owner.as_ref().is_some_and(is_stored))?;
    let reason = format!("changes `{}`, which is stored or serialised", field.full_name());
    Some(Signal::new(Level::L2, "schema", reason).on_line(*field.lines.start()))
}

pub(super) fn skips_a_test(diff: &Diff) -> bool {
    static SKIP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?-u)[.@]([sS]kip|xfail|only\b|Disabled|Ignore)|#\[ignore|collect_ignore|go:build",
        )
    });
    let count = |side: &Side| SKIP.find_iter(&side.text).count();
    !diff.old.text.is_empty() && count(&diff.new) > count(&diff.old)
}
