//! Path patterns, read as in `.gitignore`, in any letter case.

use camino::Utf8Path;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

/// A pattern covers what it names and all below it. One without an inner slash holds at any depth.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Patterns {
    written: Vec<String>,
    globs: GlobSet,
}

impl Patterns {
    /// The patterns of a list in the product's own code, which must be valid.
    pub fn of(list: &[&str]) -> Patterns {
        let patterns = Vec::from_iter(list.iter().map(|pattern| pattern.to_string()));
        patterns.try_into().expect("the built-in patterns are valid")
    }

    /// The first pattern that covers `path`.
    pub fn find(&self, path: &Utf8Path) -> Option<&str> {
        let first = path.ancestors().flat_map(|part| self.globs.matches(lower(part))).min()?;
        Some(&self.written[first])
    }

    pub fn cover(&self, path: &Utf8Path) -> bool {
        self.find(path).is_some()
    }
}

/// Only what was written, so that equal patterns always give the same digest.
impl std::fmt::Debug for Patterns {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.written.fmt(f)
    }
}

/// Folding both sides keeps globset's fast paths, which its own option for this gives up.
fn lower(path: impl AsRef<str>) -> String {
    path.as_ref().to_lowercase()
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = String;

    fn try_from(written: Vec<String>) -> Result<Self, String> {
        let mut globs = GlobSetBuilder::new();
        for pattern in &written {
            let plain = lower(pattern.trim_end_matches('/'));
            let anchor = if plain.contains('/') { "" } else { "**/" };
            let plain = plain.trim_start_matches("./").trim_start_matches('/');
            if plain.is_empty() || plain.starts_with('!') || plain.contains('\\') {
                return Err(format!(
                    "`{pattern}` is not a pattern such as `src/billing/` or `*.tf`"
                ));
            }
            let glob =
                GlobBuilder::new(&format!("{anchor}{plain}")).literal_separator(true).build();
            globs.add(glob.map_err(|cause| format!("`{pattern}`: {}", cause.kind()))?);
        }
        Ok(Patterns { written, globs: globs.build().map_err(|cause| cause.to_string())? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_what_its_writer_expects() {
        for pattern in ["src/core", "src/core/", "/src/core/**", "./SRC/*", "core/", "*.rs", "a.rs"]
        {
            assert!(Patterns::of(&[pattern]).cover("src/Core/deep/a.rs".into()), "{pattern}");
        }
        for pattern in ["/core", "core/deep", "src/cor", "src/*.rs"] {
            assert!(!Patterns::of(&[pattern]).cover("src/core/deep/a.rs".into()), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_that_could_never_match_is_refused() {
        for pattern in ["", "!src", "src\\core", "src/[a"] {
            assert!(Patterns::try_from(vec![pattern.to_owned()]).is_err(), "{pattern}");
        }
    }
}
