//! Finds the assertions in a function, and sees when the code around one disarms it.

use std::ops::{Range, RangeInclusive};

use tree_sitter::Node;

use super::claim::{self, Claim, Strength};
use super::source::{children, descendants, lines_of};
use super::tokens::{outermost, split};
use super::{Language, Source, Token};

#[derive(Clone, Debug)]
pub struct Assertion {
    pub claim: Claim,
    pub lines: RangeInclusive<usize>,
    /// Its first line, to show.
    pub text: String,
    /// The function or macro that it calls, which may be the tests' own.
    pub via: Option<String>,
    /// A statement that is only a call asserts something if the function that it calls does.
    pub is_plain_call: bool,
    /// Its failure is caught or expected, or it is never reached.
    pub is_disarmed: bool,
    /// A condition lets the test pass without it.
    pub is_optional: bool,
    /// It only makes sure that a step gave no error.
    pub is_incidental: bool,
    pub(super) bytes: Range<usize>,
}

const CALLS: [&str; 4] = ["call", "call_expression", "method_invocation", "macro_invocation"];
const NODE_ASSERT: &str = "equal notEqual strictEqual notStrictEqual deepEqual deepStrictEqual \
    notDeepStrictEqual ok throws rejects doesNotThrow match doesNotMatch";
const GO_FAILURES: &str = "Error Errorf Fatal Fatalf Fail FailNow";
const CATCH_ALLS: &str = "Exception BaseException AssertionError Throwable Error";

impl Source {
    pub(super) fn assertions(&self, function: Node) -> Vec<Assertion> {
        let mut found: Vec<Assertion> = Vec::new();
        let mut last_assertion_end = 0;
        for node in descendants(function) {
            let is_statement = || {
                node.parent().is_some_and(|parent| {
                    ["expression_statement", "block", "await_expression", "await", "arrow_function"]
                        .contains(&parent.kind())
                })
            };
            let (place, claims, is_plain_call) = match self.claims(node) {
                _ if node.start_byte() < last_assertion_end => continue,
                Some((place, claims)) => (place, claims, false),
                None if CALLS.contains(&node.kind()) && is_statement() => {
                    (node, vec![Claim::new(Strength::Vacuous, &self.tokens(node))], true)
                }
                None => continue,
            };
            if !is_plain_call {
                last_assertion_end = node.end_byte();
            }
            let via = CALLS.contains(&node.kind()).then(|| self.callee(node).pop()).flatten();
            let is_disarmed = self.is_disarmed(place, function);
            let is_optional = self.is_optional(place, function);
            found.extend(claims.into_iter().map(|claim| Assertion {
                is_incidental: is_incidental(&claim, via.as_deref()),
                claim,
                lines: lines_of(place),
                text: self.text_of(place).lines().next().unwrap_or_default().trim().to_owned(),
                via: via.clone(),
                is_plain_call,
                is_disarmed,
                is_optional,
                bytes: if is_plain_call { 0..0 } else { node.byte_range() },
            }));
        }
        found
    }

    /// What `node` claims, and the statement that decides it.
    fn claims<'t>(&self, node: Node<'t>) -> Option<(Node<'t>, Vec<Claim>)> {
        let raises = ["raise_statement", "throw_statement"].contains(&node.kind());
        if node.kind() == "assert_statement" {
            return Some((node, claim::of_condition(&self.tokens(*children(node).first()?), true)));
        } else if raises && self.text_of(node).contains("AssertionError") {
            return Some(self.guarded_failure(node));
        } else if !CALLS.contains(&node.kind()) {
            return None;
        }
        let callee = self.callee(node);
        let first = callee.first()?.as_str();
        let last = callee.last()?.as_str();
        let listed = |list: &str, word: &str| list.split_whitespace().any(|entry| entry == word);
        let is_macro = node.kind() == "macro_invocation";
        let fails = match self.language {
            Language::Go => {
                callee.len() == 2 && listed(GO_FAILURES, last) && listed("t b tb", first)
            }
            Language::Rust => is_macro && listed("panic unreachable", last),
            _ => last == "fail" && listed("fail pytest self assert t Assert Assertions", first),
        };
        if fails {
            return Some(self.guarded_failure(node));
        }
        // These only gather the assertions inside them.
        if listed("assertAll assertSoftly", last) {
            return None;
        }
        let starts = callee.iter().position(|word| {
            word.trim_start_matches(['_']).to_lowercase().starts_with("assert")
                || is_macro && word.contains("assert")
                || match self.language {
                    Language::Python => listed("raises warns", word),
                    Language::Go => callee.len() > 1 && listed("require Require Expect", word),
                    Language::Java => listed("verify andExpect", word),
                    Language::Script => {
                        listed("expect should", word)
                            || listed(NODE_ASSERT, word) && (callee.len() == 1 || first == "t")
                    }
                    Language::Rust => false,
                }
        })?;
        let tokens = self.tokens(node);
        let outer: Vec<usize> = outermost(&tokens).collect();
        let brackets = outer.windows(2).filter(|pair| tokens[pair[0]].is_any("( [ {"));
        let brackets = brackets.skip(usize::from(callee[starts].ends_with("WithMessage")));
        let arguments = brackets.flat_map(|pair| split(&tokens[pair[0] + 1..pair[1]], ","));
        let mut arguments: Vec<&[Token]> = arguments.collect();
        if self.language == Language::Go {
            arguments.retain(|it| !matches!(it, [t] if t.is_any("t")));
        }
        let name = callee[starts..].concat().to_lowercase();
        let mut claims = claim::of_call(&name, &arguments, self.language == Language::Java);
        if let Some(claim) =
            claims.first_mut().filter(|_| name.starts_with("assert_") && name.contains("called"))
        {
            claim.operands.splice(..0, callee[..starts].iter().cloned().map(Token::Word));
        }
        Some((node, claims))
    }

    /// A call that fails the test claims that the condition around it is false.
    fn guarded_failure<'t>(&self, failure: Node<'t>) -> (Node<'t>, Vec<Claim>) {
        let mut around = std::iter::successors(failure.parent(), Node::parent).take(4);
        let guard = around.find(|node| is_if(*node)).and_then(|guard| {
            let holds =
                |field| guard.child_by_field_name(field).filter(|it| contains(*it, failure));
            let condition = self.tokens(guard.child_by_field_name("condition")?);
            let mut claims = claim::of_condition(&condition, holds("consequence").is_none());
            if let Some(first_step) = guard.child_by_field_name("initializer") {
                let first_step = self.tokens(first_step);
                let is_a_diff = first_step.iter().any(|token| token.is_any("Diff"));
                for claim in &mut claims {
                    claim.operands.splice(..0, first_step.iter().cloned());
                    if is_a_diff {
                        claim.strength = Strength::Exact;
                        claim.needs = Strength::Exact;
                    }
                }
            }
            Some((guard, claims))
        });
        guard.unwrap_or_else(|| (failure, vec![Claim::new(Strength::Partial, &[])]))
    }

    /// The names that lead to a call, as `expect`, `not` and `toBe`.
    pub(super) fn callee(&self, call: Node) -> Vec<String> {
        let is_argument = |node: Node| {
            ["arguments", "argument_list", "token_tree", "type_arguments", "generator_expression"]
                .contains(&node.kind())
        };
        let tokens = self.tokens_except(call, &is_argument);
        outermost(&tokens).filter_map(|at| Some(tokens[at].word()?.to_owned())).collect()
    }

    fn is_disarmed(&self, assertion: Node, function: Node) -> bool {
        path_up(assertion, function).any(|(inner, outer)| {
            let is_in = |field| outer.child_by_field_name(field) == Some(inner);
            let has = |node, list: &str| self.tokens(node).iter().any(|token| token.is_any(list));
            let never_used = |name: &str| {
                let tokens = self.tokens(function);
                name == "_" || tokens.iter().filter(|token| token.code() == name).count() == 1
            };
            let is_exit = |node: Node| self.is_exit(node, "return");
            earlier(inner).any(is_exit)
                || match outer.kind() {
                    "try_statement" => {
                        is_in("body") && children(outer).iter().any(|it| self.swallows(*it))
                    }
                    "with_statement" if is_in("body") => {
                        let header = children(outer)[0];
                        has(header, "suppress raises assertRaises") && has(header, CATCH_ALLS)
                    }
                    "call_expression" => self.callee(outer).iter().any(|it| it == "catch_unwind"),
                    "function_definition" | "function_declaration" | "function_item" => {
                        let is_registered = outer.parent().is_some_and(|it| {
                            it.kind() == "decorated_definition" || !it.kind().ends_with("block")
                        });
                        let is_method = self.field(outer, "parameters").contains("self");
                        outer != function
                            && !is_registered
                            && !is_method
                            && never_used(self.field(outer, "name"))
                    }
                    "let_declaration" | "variable_declarator" => {
                        outer != function
                            && ["closure_expression", "arrow_function"].contains(&inner.kind())
                            && never_used(
                                &(self.field(outer, "pattern").to_owned()
                                    + self.field(outer, "name")),
                            )
                    }
                    _ => {
                        let condition = self.field(outer, "condition").trim_matches(['(', ')']);
                        let range = self.field(outer, "right");
                        (is_in("consequence") || is_in("body"))
                            && (["False", "false", "0", "None"].contains(&condition)
                                || ["[]", "()", "range(0)"].contains(&range))
                    }
                }
        })
    }

    fn swallows(&self, handler: Node) -> bool {
        if !["except_clause", "catch_clause"].contains(&handler.kind()) {
            return false;
        }
        let caught = self.tokens_except(handler, &|node| node.kind().ends_with("block"));
        let catches_all = match self.language {
            Language::Script => true,
            Language::Java => caught.iter().any(|it| it.is_any("Throwable Error AssertionError")),
            _ => {
                caught.len() <= 3 && caught.iter().filter_map(Token::word).count() == 1
                    || caught.iter().any(|token| token.is_any(CATCH_ALLS))
            }
        };
        let passes_it_on = descendants(handler).any(|node| {
            ["raise_statement", "throw_statement"].contains(&node.kind())
                || self.claims(node).is_some()
                || CALLS.contains(&node.kind())
                    && self.callee(node).iter().any(|it| ["done", "reject"].contains(&it.as_str()))
        });
        catches_all && !passes_it_on
    }

    fn is_optional(&self, assertion: Node, function: Node) -> bool {
        let is_way_out = |node: Node| {
            let guard = children(node).pop().filter(|_| node.kind() == "expression_statement");
            let guard = guard.unwrap_or(node);
            is_if(guard)
                && descendants(guard).any(|it| self.is_exit(it, "return continue"))
                && !descendants(guard).any(|it| self.claims(it).is_some())
        };
        path_up(assertion, function).any(|(inner, outer)| {
            earlier(inner).any(is_way_out)
                || is_if(outer)
                    && outer.child_by_field_name("consequence") == Some(inner)
                    && outer.child_by_field_name("alternative").is_none()
        })
    }

    fn is_exit(&self, statement: Node, keywords: &str) -> bool {
        let first_word = self.text_of(statement).split(|c: char| !c.is_alphanumeric() && c != '_');
        statement.kind().ends_with("_statement")
            && first_word.take(1).any(|word| keywords.split(' ').any(|keyword| keyword == word))
    }
}

fn is_incidental(claim: &Claim, via: Option<&str>) -> bool {
    let ends_with_no_error = matches!(&claim.operands[..], [.., error, operator, nil]
        if error.code().to_lowercase().contains("err") && operator.is_any("!=") && nil.is_any("nil"));
    ends_with_no_error || matches!(via, Some("NoError" | "ifError"))
}

/// Each node from `node` up to `top`, with its parent.
fn path_up<'t>(node: Node<'t>, top: Node<'t>) -> impl Iterator<Item = (Node<'t>, Node<'t>)> {
    let nodes = std::iter::successors(Some(node), Node::parent).take_while(move |it| *it != top);
    nodes.filter_map(|node| Some((node, node.parent()?)))
}

/// The statements before this one in its block.
fn earlier(statement: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let block = statement
        .parent()
        .filter(|parent| parent.kind().ends_with("block") || parent.kind() == "statement_list");
    block.map(children).unwrap_or_default().into_iter().take_while(move |it| *it != statement)
}

fn is_if(node: Node) -> bool {
    ["if_statement", "if_expression"].contains(&node.kind())
}

fn contains(outer: Node, inner: Node) -> bool {
    outer.byte_range().contains(&inner.start_byte())
}
