//! Auth, payments and cryptography, known by their vocabulary.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use super::diff::{Diff, Line};
use super::{Level, Signal};
use crate::syntax::{Role, words};

/// A changed line is judged with this many lines on each side, within its function.
const CONTEXT: usize = 3;
/// Python's error for a file that the system refuses, as [`spelled`] gives it.
const FILE_ERROR: &str = "permission error";

/// Each list is a pattern over lower-case words, so `isAdmin` and `IS_ADMIN` are both `is admin`.
struct Area {
    name: &'static str,
    /// Enough anywhere.
    certain: Regex,
    /// Enough in a path.
    in_paths: Regex,
    /// Enough in a path, or in the name of a function or value, if the file also has a certain word.
    doubtful: Regex,
}

static AREAS: LazyLock<[Area; 3]> = LazyLock::new(|| {
    let any = |list: &str| Regex::new(&format!(r"(?-u)\b(?:{list})\b")).expect("the list is valid");
    [
        Area {
            name: "auth",
            certain: any(
                "auth[nz]?|(?:un|re)?authenticat\\w+|(?:un)?authori[sz]\\w+|oauth|oidc|saml|sso|\
                ldap|jwts?|login|logout|logged in|sign ?(?:in|on)|passw(?:or)?ds?|passphrase|\
                credentials?|permissions?|privileges?|rbac|acls?|access control|[cx]srf|cors|mfa|\
                totp|two factor|bearer|(?:access|refresh|session|api|reset) tokens?|api keys?|\
                (?:client|app) secret|is (?:admin|staff)|(?:requires?|ensure) (?:admin|role)|\
                admin (?:only|required)|superuser|has (?:any )?(?:role|authority|perm)|\
                roles allowed|secured|permit all|deny all|set cookie|http ?only|same ?site|\
                session cookie",
            ),
            in_paths: any("security|secrets?|iam"),
            doubtful: any("sessions?|tokens?|roles?|cookies?|guards?|access|polic(?:y|ies)"),
        },
        Area {
            name: "payments",
            certain: any(
                "payments?|billing|refund\\w*|payouts?|chargebacks?|stripe|pay ?pal|braintree|\
                adyen|iban|cvv|cvc|(?:credit|debit) cards?|card number|checkout session|\
                charge\\b[\\w ]*\\b(?:card|customer|amount|cents|total)|(?:gateway|card) charge",
            ),
            in_paths: any("pay|invoices?|invoicing|wallets?|ledger|payroll|pricing"),
            doubtful: any("checkout|charges?|subscriptions?|prices?|orders?"),
        },
        Area {
            name: "cryptography",
            certain: any(
                "crypto|cryptograph\\w+|(?:en|de)crypt\\w*|ciphers?|aes|rsa|ecdsa|ed 25519|\
                cha ?cha|hmac|[bs]crypt|argon 2|pbkdf|hkdf|nonce|m?tls|(?:open)?ssl|x 509|\
                certificates?|(?:private|public|secret|signing) keys?|key ?(?:store|pair)|\
                trust (?:store|manager)|secure random|os rng|constant time|compare digest|\
                verify (?:false|signature|none)|skip verify|invalid certs",
            ),
            in_paths: any("certs?|pki|signing|signer|keyring"),
            doubtful: any("keys?|sign|signatures?|hash|digest|salt|random"),
        },
    ]
});

/// For a file whose content is not looked at.
pub(super) fn of_path(path: &Utf8Path) -> Vec<Signal> {
    AREAS.iter().filter_map(|area| area.in_path(path)).collect()
}

pub(super) fn of_text(text: &str) -> Vec<Signal> {
    let mut text = spelled(text);
    if !text.contains(&format!("raise {FILE_ERROR}")) {
        text = text.replace(FILE_ERROR, "error");
    }
    let mention = |area: &Area| Some(area.signal("speaks of", area.certain.find(&text)?.as_str()));
    AREAS.iter().filter_map(mention).collect()
}

/// At most one for each area.
pub(super) fn signals(diff: &Diff) -> Vec<Signal> {
    // `public KeyValue` declares a type, and is no public key.
    let numbered = |line: &Line| {
        (line.number, spelled_code(&line.text.replace("public ", "").replace("private ", "")))
    };
    let mut changed = Vec::new();
    let mut near = Vec::new();
    let mut names = Vec::new();
    let mut hints = vec![spelled(diff.path.as_str())];
    for side in diff.sides() {
        changed.extend(side.changed().map(numbered));
        for definition in side.edited() {
            let name = format!("{} {}", definition.name, definition.attributes);
            names.push((*definition.lines.start(), spelled(&name)));
            if definition.role != Role::Type {
                hints.push(spelled(&definition.name));
            }
            let lines = side.lines_of(definition);
            let is_near = |index: usize| {
                let around = index.saturating_sub(CONTEXT)..lines.len().min(index + CONTEXT + 1);
                lines[around].iter().any(|line| line.changed)
            };
            if definition.role == Role::Function {
                near.extend(
                    (0..lines.len()).filter(|it| is_near(*it)).map(|it| numbered(&lines[it])),
                );
            }
        }
    }
    let lines = diff.sides().into_iter().flat_map(|side| &side.code);
    let whole = std::cell::LazyCell::new(|| Vec::from_iter(lines.map(numbered)));

    let signal = |area: &Area| {
        let first = |list: &Regex, texts: &[(usize, String)], how: &str| {
            let hit = |(line, text): &(usize, String)| {
                Some(area.signal(how, list.find(text)?.as_str()).on_line(*line))
            };
            texts.iter().find_map(hit)
        };
        let suggested = || {
            let word = hints.iter().find_map(|hint| area.doubtful.find(hint))?.as_str();
            first(&area.certain, &whole, &format!("changes code about `{word}`, in a file with"))
        };
        (area.in_path(diff.path))
            .or_else(|| first(&area.certain, &changed, "changes a line with"))
            .or_else(|| first(&area.certain, &names, "changes a definition named after"))
            .or_else(|| first(&area.certain, &near, "changes code beside"))
            .or_else(suggested)
    };
    AREAS.iter().filter_map(signal).collect()
}

impl Area {
    fn in_path(&self, path: &Utf8Path) -> Option<Signal> {
        let path = spelled(path.as_str());
        let word = self.certain.find(&path).or_else(|| self.in_paths.find(&path))?;
        Some(self.signal("has a path with", word.as_str()))
    }

    fn signal(&self, how: &str, word: &str) -> Signal {
        // A phrase can span most of a line, and with it a credential.
        let word = if word.len() > 30 { word.split(' ').next().unwrap_or(word) } else { word };
        Signal::new(Level::L3, self.name, format!("{how} `{word}`"))
    }
}

/// The words of `text`, in lower case.
fn spelled(text: &str) -> String {
    Vec::from_iter(words(text)).join(" ").to_lowercase()
}

/// The same for a line of code. To catch a refused file is no access rule, but to raise or return
/// such an error may be one.
fn spelled_code(line: &str) -> String {
    let line = spelled(line);
    if line.starts_with("except ") { line.replace(FILE_ERROR, "error") } else { line }
}
