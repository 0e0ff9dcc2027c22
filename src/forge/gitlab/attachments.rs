//! The files that people attach to issues, which GitLab calls uploads.

use std::sync::LazyLock;

use anyhow::Result;
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::project::Project;
use crate::forge::Attachment;
use crate::support::url;

/// The upload that `source` names. It is always asked of this project's API, which has no other
/// project's uploads.
pub fn of(project: &Project, source: &str) -> Result<Option<Attachment>> {
    let base = &project.api.client.base;
    let Some(route) = upload_route(base, source) else { return Ok(None) };
    let url = format!("{base}/api/v4/{}", project.route(&route)?);
    Ok(Some(Attachment { url, token: Some(project.api.token()?) }))
}

/// `source` is a path, as GitLab's editor writes it, or an address on the instance at `base`.
fn upload_route(base: &str, source: &str) -> Option<String> {
    static UPLOAD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(?:/[^/]+)*/uploads/([0-9a-f]{32})/([^/]+)$").unwrap());
    let path = source.strip_prefix(base).unwrap_or(source).split(['?', '#']).next()?;
    let (_, [secret, name]) = UPLOAD.captures(path)?.extract();
    let name = percent_decode_str(name).decode_utf8().ok()?;
    let is_plain = !name.contains(['/', '\\']) && !name.trim_matches('.').is_empty();
    is_plain.then(|| format!("uploads/{secret}/{}", url::encode(&name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_upload_of_the_instance_has_a_route() {
        let folder = format!("uploads/{}", "a".repeat(32));
        let route = |source: String| upload_route("https://git.test/lab", &source);
        for start in ["", "/-/project/7", "https://git.test/lab/acme/shop"] {
            let expected = format!("{folder}/caf%C3%A9%201.png");
            assert_eq!(route(format!("{start}/{folder}/café%201.png?a")), Some(expected));
        }
        for start in ["https://other.test", "//other.test", "https://git.test/labs"] {
            assert_eq!(route(format!("{start}/{folder}/a.png")), None, "{start}");
        }
        for name in ["..", "%2e%2e", "..%2F..%2Fvariables", "a/b"] {
            assert_eq!(route(format!("/{folder}/{name}")), None, "{name}");
        }
    }
}
