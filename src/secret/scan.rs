//! Finds credentials in text, and takes them out of it.

use std::ops::Range;

use super::{Secret, shapes};

const REDACTED: &str = "[redacted]";

/// Says where a credential is, and never what it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// With its article, as in "a GitHub token".
    pub kind: &'static str,
    pub range: Range<usize>,
    /// Counted from 1.
    pub line: usize,
}

/// Each of `known` and all that has a credential's shape, in order and without overlap.
pub fn find(text: &str, known: &[Secret]) -> Vec<Found> {
    let exact = known.iter().flat_map(|secret| text.match_indices(secret.expose()));
    let exact =
        exact.map(|(at, value)| ("one of this machine's credentials", at..at + value.len()));
    let mut matches: Vec<_> = exact.chain(shapes::matches(text)).collect();
    matches.sort_by_key(|(_, range)| range.start);

    let mut found: Vec<Found> = Vec::new();
    for (kind, range) in matches {
        match found.last_mut() {
            Some(last) if range.start < last.range.end => {
                last.range.end = last.range.end.max(range.end)
            }
            last => {
                let (from, line) = last.map_or((0, 1), |last| (last.range.start, last.line));
                let line = line + text[from..range.start].matches('\n').count();
                found.push(Found { kind, range, line });
            }
        }
    }
    found
}

/// `text`, with a mark in place of all that [`find`] finds.
pub fn redact(text: &str, known: &[Secret]) -> String {
    let mut clean = String::new();
    let mut done = 0;
    for Found { range, .. } in find(text, known) {
        clean += &text[done..range.start];
        clean += REDACTED;
        done = range.end;
    }
    clean + &text[done..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::change::sha256_hex;

    /// Letters and digits that look generated. No source file may hold a token's likeness.
    fn noise(length: usize) -> String {
        let alphabet: Vec<char> = ('a'..='z').chain('A'..='Z').chain('0'..='9').collect();
        let pick = |n: usize| usize::from_str_radix(&sha256_hex(&n.to_be_bytes())[..4], 16);
        (0..length).map(|n| alphabet[pick(n).unwrap() % alphabet.len()]).collect()
    }

    /// `<36>` becomes that many generated characters, `<HEX>` a digest and `<UPPER>` 16 capitals.
    fn filled(template: &str) -> String {
        let slot = regex::Regex::new(r"<(\d+|HEX|UPPER)>").unwrap();
        let fill = |found: &regex::Captures| match &found[1] {
            "HEX" => sha256_hex(b"a"),
            "UPPER" => noise(16).to_uppercase(),
            length => noise(length.parse().unwrap()),
        };
        slot.replace_all(template, fill).into_owned()
    }

    #[test]
    fn credentials_are_found_and_redacted_whole() {
        let cases = [
            ("a GitHub token", "é ghp_<36>.", "é [redacted]."),
            ("a GitHub token", r"a\ngithub_pat_<22>_<59>", r"a\n[redacted]"),
            ("a GitLab token", "token: glpat-<20>", "token: [redacted]"),
            ("an Anthropic key", "sk-ant-api03-<90>", "[redacted]"),
            ("an OpenAI key", "'sk-proj-<60>'", "'[redacted]'"),
            ("an AWS access key", "id=AKIA<UPPER>", "id=[redacted]"),
            ("a Google credential", "?key=AIza<35>&q", "?key=[redacted]&q"),
            ("a Slack token", "xoxb-2914-8841-<24>", "[redacted]"),
            ("a Stripe key", "sk_live_<24>", "[redacted]"),
            ("a signed web token", "eyJ<20>.eyJ<40>.<43>", "[redacted]"),
            (
                "a password in a URL",
                "pg://app:<9>@db.acme.io/x",
                "pg://app:[redacted]@db.acme.io/x",
            ),
            ("a password in a URL", "redis://:<20>@cache", "redis://:[redacted]@cache"),
            (
                "a credential in a header",
                "Authorization: Bearer <40>",
                "Authorization: Bearer [redacted]",
            ),
            (
                "a credential",
                "aws_secret_access_key = <20>/<19>",
                "aws_secret_access_key = [redacted]",
            ),
            (
                "a credential",
                "const API_KEY: &str = \"<HEX>\";",
                "const API_KEY: &str = \"[redacted]\";",
            ),
            (
                "a credential",
                "{\"clientSecret\": \"<12>#!<9>\"}",
                "{\"clientSecret\": \"[redacted]\"}",
            ),
            ("a credential", "DB_PASSWORD=<24>\r\n", "DB_PASSWORD=[redacted]\r\n"),
            ("a credential", "<password><24></password>", "<password>[redacted]</password>"),
        ];
        for (kind, template, redacted) in cases {
            let text = filled(template);
            assert_eq!(find(&text, &[]).first().map(|it| it.kind), Some(kind), "{template}");
            assert_eq!(redact(&text, &[]), redacted);
        }
    }

    #[test]
    fn a_private_key_is_found_however_its_lines_are_joined() {
        for joint in ["\n", "\r\n", "\\n", "\n    ", "\\n\" +\n  \""] {
            let lines = ["-----BEGIN RSA PRIVATE KEY-----", "<64>", "<64>", "<7>=", "-----END"];
            let redacted = [lines[0], REDACTED, lines[4]].join(joint);
            assert_eq!(redact(&filled(&lines.join(joint)), &[]), redacted);
        }
    }

    #[test]
    fn hashes_placeholders_and_code_are_left_alone() {
        let harmless = [
            "checksum = \"<HEX>\"",
            "\"js-token\": \"sha512-<86>==\", \"integrity\": \"sha512-<86>==\"",
            "golang.org/x/oauth2/token v0.1.0 h1:<43>=",
            "token_hash = '<HEX>'",
            "next_page_token: <40>",
            "PublicKeyToken=<16>",
            "password = \"$2b$12$<53>\"",
            "export GH_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
            "api_key = \"test-key-<12>\"",
            "api_key = \"abc123def456ghi789jkl\"",
            "password = \"correct-horse-battery-staple\"",
            "token: ${{ secrets.DEPLOY_TOKEN_V2 }}",
            "secret = base64.b64e2x9.toV2(raw)",
            "let token = parseOAuth2TokenV2FromB64(header);",
            "accessToken = currentUserAccessToken",
            "postgres://user:password@db.acme.io postgres://app:hunter22@localhost:5432",
            "https://x-access-token:${TOKEN}@github.com https://bot:$TOKEN_2@github.com",
            "if line == \"-----BEGIN PRIVATE KEY-----\" {",
            "-----BEGIN PUBLIC KEY-----\n<64>",
            "disk-<40> task-<40>",
        ];
        for template in harmless {
            assert_eq!(find(&filled(template), &[]), [], "{template}");
        }
    }

    #[test]
    fn a_known_value_needs_no_shape() {
        let known = [Secret::untracked("plain words only")];
        let found = find("a\nplain words only\n\nb plain words only", &known);
        assert_eq!(found.iter().map(|it| it.line).collect::<Vec<_>>(), [2, 4]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_surrounding_text_hides_a_token(
            before in r#"(token|=|"|://a:|@b\.c|\PC|\n){0,8}"#,
            after in r#"("|@b\.c|\PC|\n){0,8}"#,
        ) {
            let token = filled("ghp_<36>");
            let clean = redact(&format!("{before} {token} {after}"), &[]);
            prop_assert!(!clean.contains(&token[4..]));
        }
    }
}
