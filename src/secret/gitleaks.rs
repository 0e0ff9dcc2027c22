//! What a repository's gitleaks files allow: `.gitleaks.toml` and `.gitleaksignore`.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;

pub const CONFIG_PATH: &str = ".gitleaks.toml";
pub const IGNORE_PATH: &str = ".gitleaksignore";

const GENERIC_KIND: &str = "a credential";
/// How the ids of gitleaks' rules start, for each kind of credential that both know.
const RULES: &[(&str, &str)] = &[
    ("a GitHub token", "github-"),
    ("a GitLab token", "gitlab-"),
    ("an Anthropic key", "anthropic-"),
    ("an OpenAI key", "openai-"),
    ("an AWS access key", "aws-"),
    ("a Google credential", "gcp-"),
    ("a Slack token", "slack-"),
    ("a Slack webhook", "slack-webhook"),
    ("a Stripe key", "stripe-"),
    ("an npm token", "npm-"),
    ("a PyPI token", "pypi-"),
    ("a Hugging Face token", "huggingface-"),
    ("an Atlassian token", "atlassian-"),
    ("a Linear key", "linear-"),
    ("a SendGrid key", "sendgrid-"),
    ("a Vault token", "vault-"),
    ("a DigitalOcean token", "digitalocean-"),
    ("a Shopify token", "shopify-"),
    ("an age key", "age-"),
    ("a signed web token", "jwt"),
    ("a private key", "private-key"),
    ("a credential in a header", "curl-auth-header"),
    ("a password in a URL", "generic-api-key"),
    (GENERIC_KIND, "generic-api-key"),
];

/// A credential, and where it was found.
pub struct Occurrence<'a> {
    pub kind: &'a str,
    pub text: &'a str,
    pub range: Range<usize>,
    pub commit: &'a str,
    /// `None` in a commit's message or a file's name.
    pub path: Option<&'a str>,
    pub line: usize,
}

/// All that a repository's gitleaks files allow.
#[derive(Default)]
pub struct Gitleaks {
    allowlists: Vec<Allowlist>,
    /// Each as `[COMMIT:]PATH:RULE:LINE`.
    fingerprints: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    #[serde(flatten)]
    lists: Lists,
    rules: Vec<Rule>,
    extend: Extend,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Lists {
    allowlist: Option<Allowlist>,
    allowlists: Vec<Allowlist>,
}

#[derive(Deserialize)]
struct Rule {
    #[serde(default)]
    id: String,
    #[serde(flatten)]
    lists: Lists,
}

#[derive(Default, Deserialize)]
struct Extend {
    path: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Allowlist {
    condition: String,
    commits: Vec<String>,
    paths: Vec<Pattern>,
    regexes: Vec<Pattern>,
    #[serde(alias = "regextarget")]
    regex_target: String,
    #[serde(alias = "stopWords")]
    stopwords: Vec<String>,
    /// All rules, if it is empty.
    #[serde(alias = "targetrules")]
    target_rules: Vec<String>,
}

/// `None` for the few forms that only Go's expressions have. Those allow nothing.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Pattern(Option<Regex>);

impl From<String> for Pattern {
    fn from(written: String) -> Pattern {
        Pattern(Regex::new(&written).ok())
    }
}

impl Gitleaks {
    /// Gives the path of the file that this one extends.
    pub fn add_config(&mut self, toml: &str) -> Result<Option<String>> {
        let config: Config = toml_edit::de::from_str(toml)?;
        self.allowlists.extend(config.lists.all());
        for rule in config.rules {
            let for_rule = |list| Allowlist { target_rules: vec![rule.id.clone()], ..list };
            self.allowlists.extend(rule.lists.all().map(for_rule));
        }
        Ok(config.extend.path)
    }

    pub fn add_ignored(&mut self, lines: &str) {
        self.fingerprints.extend(lines.lines().map(|line| line.trim().replace('\\', "/")));
    }

    pub fn allows(&self, occurrence: &Occurrence) -> bool {
        self.allowlists.iter().any(|list| list.allows(occurrence))
            || self.fingerprints.iter().any(|fingerprint| occurrence.has(fingerprint))
    }
}

impl Lists {
    fn all(self) -> impl Iterator<Item = Allowlist> {
        self.allowlist.into_iter().chain(self.allowlists)
    }
}

impl Allowlist {
    fn allows(&self, occurrence: &Occurrence) -> bool {
        if !self.target_rules.is_empty()
            && !self.target_rules.iter().any(|id| occurrence.breaks(id))
        {
            return false;
        }
        let target = match self.regex_target.as_str() {
            "line" => occurrence.line_of_code(),
            "match" if occurrence.kind == GENERIC_KIND => occurrence.assignment().to_owned(),
            _ => occurrence.value().to_owned(),
        };
        let value = occurrence.value().to_lowercase();
        let criteria = [
            any_of(&self.commits, |commit| commit == occurrence.commit),
            any_of(&self.paths, |pattern| {
                occurrence.path.is_some_and(|path| pattern.matches(path))
            }),
            any_of(&self.regexes, |pattern| pattern.matches(&target)),
            any_of(&self.stopwords, |word| {
                !word.is_empty() && value.contains(&word.to_lowercase())
            }),
        ];
        let needs_all = ["AND", "&&"].contains(&self.condition.to_uppercase().as_str());
        criteria.contains(&Some(true)) && !(needs_all && criteria.contains(&Some(false)))
    }
}

/// `None` for a criterion that the list does not use.
fn any_of<T>(entries: &[T], matches: impl Fn(&T) -> bool) -> Option<bool> {
    (!entries.is_empty()).then(|| entries.iter().any(matches))
}

impl Pattern {
    fn matches(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

impl Occurrence<'_> {
    pub fn value(&self) -> &str {
        &self.text[self.range.clone()]
    }

    fn breaks(&self, rule: &str) -> bool {
        RULES.iter().any(|(kind, start)| *kind == self.kind && rule.starts_with(start))
    }

    fn has(&self, fingerprint: &str) -> bool {
        let place = fingerprint.strip_prefix(&format!("{}:", self.commit)).unwrap_or(fingerprint);
        let rule = self.path.and_then(|path| {
            place.strip_prefix(&format!("{path}:"))?.strip_suffix(&format!(":{}", self.line))
        });
        rule.is_some_and(|rule| self.breaks(rule))
    }

    fn line_start(&self) -> usize {
        self.text[..self.range.start].rfind('\n').map_or(0, |at| at + 1)
    }

    /// The credential's line, without the comments beside it. Whoever adds a key could add those too.
    fn line_of_code(&self) -> String {
        static COMMENT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"/\*.*?\*/|<!--.*?-->").unwrap());
        static LAST_COMMENT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\s*(?:#|//|/\*|<!--|--|\s;).*").unwrap());
        let before = &self.text[self.line_start()..self.range.start];
        let after = self.text[self.range.end..].lines().next().unwrap_or_default();
        [&COMMENT.replace_all(before, ""), self.value(), &LAST_COMMENT.replace(after, "")].concat()
    }

    /// From the name that it is given to, up to its closing quote.
    fn assignment(&self) -> &str {
        static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\w.-]+\W*$").unwrap());
        let line_start = self.line_start();
        let name = NAME.find(&self.text[line_start..self.range.start]);
        let start = name.map_or(self.range.start, |name| line_start + name.start());
        let is_quoted = self.text[self.range.end..].starts_with(['"', '\'', '`']);
        &self.text[start..self.range.end + usize::from(is_quoted)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `VALUE`, on line 2 of web/app.js, is allowed.
    fn allows(gitleaks: &Gitleaks, line: &str) -> bool {
        let text = format!("first\r\n{line}\r\nlast");
        let start = text.find("VALUE").unwrap();
        gitleaks.allows(&Occurrence {
            kind: GENERIC_KIND,
            text: &text,
            range: start..start + 5,
            commit: "abc",
            path: Some("web/app.js"),
            line: 2,
        })
    }

    #[test]
    fn allowlists_mean_what_they_mean_to_gitleaks() {
        let cases = [
            (true, "[allowlist]\npaths = ['^web\\/']"),
            (false, "[allowlist]\npaths = ['^app']"),
            (true, "[[allowlists]]\npaths = ['x']\n[[allowlists]]\nregexes = ['^VAL']"),
            (false, "[allowlist]\nregexes = ['mapKey']"),
            (true, "[allowlist]\nregexTarget = 'match'\nregexes = ['^mapKey = .*\"$']"),
            (true, "[allowlist]\nregexTarget = 'line'\nregexes = ['^const .*;$']"),
            (false, "[allowlist]\nregexTarget = 'line'\nregexes = ['nosecret']"),
            (true, "[allowlist]\nstopwords = ['alu']"),
            (true, "[allowlist]\ncommits = ['abc']"),
            (true, "[[allowlists]]\ncondition = 'AND'\npaths = ['web']\nstopwords = ['val']"),
            (false, "[[allowlists]]\ncondition = 'and'\npaths = ['web']\nstopwords = ['x']"),
            (false, "[[allowlists]]\ncondition = 'AND'"),
            (false, "[[allowlists]]\ntargetRules = ['jwt']\npaths = ['web']"),
            (true, "[[rules]]\nid = 'generic-api-key'\n[[rules.allowlists]]\npaths = ['web']"),
            (false, "[[rules]]\nid = 'our-own'\n[rules.allowlist]\npaths = ['web']"),
        ];
        for (expected, config) in cases {
            let mut gitleaks = Gitleaks::default();
            gitleaks.add_config(config).unwrap();
            let line = "const /* nosecret */ mapKey = \"VALUE\"; // nosecret gitleaks:allow";
            assert_eq!(allows(&gitleaks, line), expected, "{config}");
        }
    }

    #[test]
    fn a_fingerprint_names_one_place_and_one_rule() {
        for (expected, fingerprint) in [
            (true, "abc:web/app.js:generic-api-key:2"),
            (true, "web/app.js:generic-api-key:2"),
            (false, "def:web/app.js:generic-api-key:2"),
            (false, "web/app.js:generic-api-key:12"),
            (false, "web/app.js:jwt:2"),
            (false, "# web/app.js:generic-api-key:2"),
        ] {
            let mut gitleaks = Gitleaks::default();
            gitleaks.add_ignored(&format!("{fingerprint}\r\n"));
            assert_eq!(allows(&gitleaks, "VALUE"), expected, "{fingerprint}");
        }
    }
}
