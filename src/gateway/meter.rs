//! Counts tokens as the model's replies pass, so that the figures owe nothing to the agent.

use serde::Serialize;
use serde_json::Value;

const MAX_EVENT: usize = 4 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    pub requests: u64,
    /// Without those that were read from the provider's cache.
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
}

/// Reads one reply, in any of the three protocols.
pub struct Meter {
    /// Server-sent events, and not one JSON value.
    is_stream: bool,
    event: Vec<u8>,
    seen: Usage,
}

impl Usage {
    /// What counts against the budget.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    fn of(event: &Value) -> Usage {
        let inner = ["message", "response"].iter().find_map(|name| event.get(name));
        let usage = event.get("usageMetadata").unwrap_or(&inner.unwrap_or(event)["usage"]);
        let sum = |paths: &[&str]| {
            let counts = paths.iter().filter_map(|path| usage.pointer(path)?.as_u64());
            counts.fold(0, u64::saturating_add)
        };
        // Anthropic counts cached input apart. The others count it as input too.
        let twice = sum(&[
            "/input_tokens_details/cached_tokens",
            "/prompt_tokens_details/cached_tokens",
            "/cachedContentTokenCount",
        ]);
        let input = [
            "/input_tokens",
            "/cache_creation_input_tokens",
            "/prompt_tokens",
            "/promptTokenCount",
        ];
        let output = [
            "/output_tokens",
            "/completion_tokens",
            "/candidatesTokenCount",
            "/thoughtsTokenCount",
        ];
        Usage {
            requests: 0,
            input_tokens: sum(&input).saturating_sub(twice),
            cached_input_tokens: sum(&["/cache_read_input_tokens"]).max(twice),
            output_tokens: sum(&output),
        }
    }
}

impl Meter {
    pub fn new(is_stream: bool) -> Meter {
        Meter { is_stream, event: Vec::new(), seen: Usage::default() }
    }

    /// Takes the next bytes, or none at the end, and adds what they reveal to `total`.
    pub fn feed(&mut self, bytes: &[u8], total: &mut Usage) {
        for piece in bytes.split_inclusive(|b| *b == b'\n') {
            if self.event.len() < MAX_EVENT {
                self.event.extend(piece);
            }
            if self.is_stream && piece.ends_with(b"\n") {
                self.count(total);
            }
        }
        if bytes.is_empty() {
            self.count(total);
        }
    }

    fn count(&mut self, total: &mut Usage) {
        let event = std::mem::take(&mut self.event);
        if memchr::memmem::find(&event, b"\"usage").is_none() {
            return;
        }
        let json = event.strip_prefix(b"data:").unwrap_or(&event);
        let Ok(value) = serde_json::from_slice::<Value>(json) else { return };
        // Gemini, unless it is asked for events, streams one list.
        let now = Usage::of(value.as_array().and_then(|list| list.last()).unwrap_or(&value));
        // Each event repeats the reply's running totals.
        let raise = |seen: &mut u64, total: &mut u64, now: u64| {
            *total = total.saturating_add(now.saturating_sub(*seen));
            *seen = now.max(*seen);
        };
        let seen = &mut self.seen;
        raise(&mut seen.input_tokens, &mut total.input_tokens, now.input_tokens);
        let cached = now.cached_input_tokens;
        raise(&mut seen.cached_input_tokens, &mut total.cached_input_tokens, cached);
        raise(&mut seen.output_tokens, &mut total.output_tokens, now.output_tokens);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each uses 7 new tokens and 90 cached ones, and gives 12.
    const REPLIES: [&str; 5] = [
        r#"event: message_start
data: {"message":{"usage":{"input_tokens":7,"cache_read_input_tokens":90,"output_tokens":1}}}

data: {"usage":{"output_tokens":5}}

data: {"usage":{"output_tokens":12}}"#,
        r#"data: {"response":{"usage":null}}

data: {"response":{"usage":{"input_tokens":97,"input_tokens_details":{"cached_tokens":90},"output_tokens":12}}}
"#,
        r#"data: {"usage":{"prompt_tokens":97,"prompt_tokens_details":{"cached_tokens":90},"completion_tokens":12}}

data: [DONE]
"#,
        r#"data: {"usageMetadata":{"promptTokenCount":97,"cachedContentTokenCount":90,"candidatesTokenCount":9,"thoughtsTokenCount":3}}
"#,
        r#"{
  "usageMetadata": {"promptTokenCount": 97, "cachedContentTokenCount": 90,
    "candidatesTokenCount": 12}
}"#,
    ];

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn the_count_depends_on_neither_protocol_nor_split(which in 0..REPLIES.len(), size in 1..200usize, end in "\r?\n") {
            let reply = REPLIES[which].replace('\n', &end);
            let mut meter = Meter::new(!reply.starts_with('{'));
            let mut total = Usage::default();
            for piece in reply.as_bytes().chunks(size).chain([&[][..]]) {
                meter.feed(piece, &mut total);
            }
            prop_assert_eq!(total, Usage { requests: 0, input_tokens: 7, cached_input_tokens: 90, output_tokens: 12 });
        }
    }
}
