//! The three protocols in which models are served.

use crate::support::url::split_query;

/// The protocol of a model service, by the company that defined it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Anthropic,
    OpenAi,
    Gemini,
}

/// All else in a query is dropped: Gemini, for one, takes a key there.
const KNOWN_PARAMETERS: [&str; 2] = ["beta=true", "alt=sse"];

impl Provider {
    pub const ALL: [Provider; 3] = [Provider::Anthropic, Provider::OpenAi, Provider::Gemini];

    /// The variables that may hold its key, in the order in which they count.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Provider::Anthropic => {
                &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"]
            }
            Provider::OpenAi => &["OPENAI_API_KEY", "CODEX_API_KEY"],
            Provider::Gemini => &["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"],
        }
    }

    pub fn url_variable(self) -> &'static str {
        match self {
            Provider::Anthropic => "ANTHROPIC_BASE_URL",
            Provider::OpenAi => "OPENAI_BASE_URL",
            Provider::Gemini => "GOOGLE_GEMINI_BASE_URL",
        }
    }

    pub fn default_url(self) -> &'static str {
        match self {
            Provider::Anthropic => "https://api.anthropic.com",
            Provider::OpenAi => "https://api.openai.com/v1",
            Provider::Gemini => "https://generativelanguage.googleapis.com",
        }
    }

    /// The part of a request's path that, by this provider's custom, belongs to the base URL.
    pub fn base_path(self) -> &'static str {
        if self == Provider::OpenAi { "/v1" } else { "" }
    }

    /// The header that carries a key which belongs in `variable`, and what precedes the key.
    pub(super) fn key_header(self, variable: &str) -> (&'static str, &'static str) {
        match self {
            Provider::Anthropic if variable == "ANTHROPIC_API_KEY" => ("x-api-key", ""),
            Provider::Anthropic | Provider::OpenAi => ("authorization", "Bearer "),
            Provider::Gemini => ("x-goog-api-key", ""),
        }
    }

    /// Where `target` goes, if it asks for inference. The same key also opens file uploads and
    /// account settings.
    pub(super) fn inference_url(self, base_url: &str, target: &str) -> Option<String> {
        let (path, query) = split_query(target);
        let path = path.strip_prefix(self.base_path()).filter(|path| self.is_inference(path))?;
        let (base, own) = split_query(base_url);
        let known = query.split('&').filter(|it| KNOWN_PARAMETERS.contains(it));
        let query: Vec<&str> = own.split_terminator('&').chain(known).collect();
        let mark = if query.is_empty() { "" } else { "?" };
        Some(format!("{}{path}{mark}{}", base.trim_end_matches('/'), query.join("&")))
    }

    fn is_inference(self, path: &str) -> bool {
        match self {
            Provider::Anthropic => matches!(path, "/v1/messages" | "/v1/messages/count_tokens"),
            Provider::OpenAi => {
                matches!(path, "/responses" | "/responses/compact" | "/chat/completions")
            }
            Provider::Gemini => {
                let call = path.strip_prefix("/v1beta/models/").and_then(|it| it.split_once(':'));
                call.is_some_and(|(model, verb)| {
                    model.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
                        && matches!(
                            verb,
                            "generateContent" | "streamGenerateContent" | "countTokens"
                        )
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urls(target: &str) -> Vec<String> {
        Provider::ALL.iter().filter_map(|it| it.inference_url("BASE/?own=1", target)).collect()
    }

    #[test]
    fn only_inference_passes_and_no_key_in_its_query() {
        assert_eq!(urls("/v1/messages?beta=true"), ["BASE/v1/messages?own=1&beta=true"]);
        assert_eq!(urls("/v1/responses"), ["BASE/responses?own=1"]);
        assert_eq!(
            urls("/v1beta/models/m-2.5:streamGenerateContent?key=theirs&alt=sse"),
            ["BASE/v1beta/models/m-2.5:streamGenerateContent?own=1&alt=sse"]
        );
        for other in [
            "/v1/files",
            "/v1/messages/batches",
            "/v1/messages/../files",
            "/v1/responses/1/cancel",
            "/upload/v1beta/files",
            "/v1beta/models/../files:generateContent",
            "/v1beta/models/%2e%2e%2ffiles:generateContent",
        ] {
            assert!(urls(other).is_empty(), "{other}");
        }
    }
}
