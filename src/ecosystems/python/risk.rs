//! The lines of Python that raise a change's risk.

use crate::ecosystems::interface::RiskPatterns;

pub static PATTERNS: RiskPatterns = RiskPatterns {
    routes: &[r#"^\s*(?:re_)?path\(\s*r?["']"#],
    stored_fields: &[r"\bmodels\.(?:\w+Field|ForeignKey)\(", r"\b(?:Column|mapped_column)\("],
    stored_types: &["BaseModel)"],
    destructive_calls: &["DeleteModel", "RemoveField", "drop_all", "delete_many"],
    skips: &["[.@]xfail", "collect_ignore"],
    compiler_hints: &[],
};
