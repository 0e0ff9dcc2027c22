//! `openspec/config.yaml`, and a project's own schemas.

use proptest::prelude::*;

use super::*;
use crate::openspec::{Config, Work};

const SCHEMA: &str = "artifacts:
  - { id: research, generates: 'notes/*.md', template: r.md, instruction: Cite sources. }
  - { id: steps, generates: todo.md, template: ../../../config.yaml, instruction: Be brief. }
  - { id: retro, generates: retro.md, instruction: Look back., requires: [check] }
  - { id: check, generates: check.md, requires: [steps] }
apply: { tracks: todo.md, instruction: Go slowly. }
";

fn read(yaml: impl AsRef<[u8]>) -> Result<Config, String> {
    let project = (project().file("config.yml", yaml))
        .file("schemas/own/schema.yaml", SCHEMA)
        .file("schemas/own/templates/r.md", "# Sources\r\n")
        .file("schemas/bad/schema.yaml", "artifacts: 1");
    Config::read(&project.source()).map_err(|cause| cause.to_string())
}

#[test]
fn a_file_that_says_nothing_asks_for_nothing() {
    for yaml in ["", "# Later.\n", "context:\nrules:\n  specs:\noperations:\n  apply:\nstore: a\n"]
    {
        let config = read(yaml).unwrap();
        assert_eq!(config.schema, "spec-driven");
        assert_eq!(config.guidance("", &[Work::Spec, Work::Tasks, Work::Code]), "");
        assert!(config.context.is_empty() && config.warnings.is_empty());
    }
}

#[test]
fn utf16_with_crlf_reads_the_same() {
    let yaml = "\u{feff}context: |\r\n  Olá\r\n  a todos\r\n".encode_utf16();
    let config = read(Vec::from_iter(yaml.flat_map(u16::to_le_bytes))).unwrap();
    assert_eq!(config.context, "Olá\na todos\n");
}

#[test]
fn what_is_broken_is_named() {
    let too_long = format!("context: {}", "a".repeat(60_000));
    for (yaml, words) in [
        (&b"schema: ["[..], "config.yml is not valid"),
        (b"- a", "expected keys such as `schema`"),
        (b"rules:\n  specs:\n    - Note: no quotes", "rules.specs[0]"),
        (b"operations:\n  apply:\n    guidance: one", "operations.apply.guidance"),
        (b"context: caf\xe9", "not UTF-8"),
        (too_long.as_bytes(), "over 50 KiB"),
        (b"schema: bad", "openspec/schemas/bad/schema.yaml is not valid"),
    ] {
        let error = read(yaml).err().unwrap();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn what_has_no_effect_is_a_warning() {
    let config = read("schema: ../gone\nrules: { spec: [a], research: [b] }").unwrap();
    assert_eq!(config.schema, "spec-driven");
    let [schema, rules] = &config.warnings[..] else { panic!("{:?}", config.warnings) };
    assert!(schema.contains("`../gone`") && rules.contains("`spec`"));
}

#[test]
fn each_artifact_goes_to_the_work_that_writes_it() {
    let config = read("schema: own\nrules: { research: [Date it], design: [Draw] }").unwrap();
    assert_eq!(
        config.guidance("", &[Work::Spec]),
        "## For `notes/*.md`\nCite sources.\n\nIts template:\n> # Sources\n\n- Date it"
    );
    assert_eq!(
        config.guidance("", &[Work::Tasks, Work::Code]),
        "## For `tasks.md`\nBe brief.\n\n## For tests and code\nGo slowly."
    );
    assert_eq!(config.guidance("schema: spec-driven", &[Work::Spec]), "## For `design.md`\n- Draw");
    let written = ["notes/a.md", "notes/a/b.md", "todo.md", "retro.md"];
    assert_eq!(written.map(|it| config.is_spec_artifact(it.as_ref())), [true, false, false, false]);
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn any_text_gives_guidance_or_an_error_with_a_path(
        yaml in r"(schema: |rules: |own|specs: |\n|  |- |\[|\]|\{|\}|&a|\*a|é){0,10}",
    ) {
        match read(yaml) {
            Ok(config) => drop(config.guidance("", &[Work::Spec])),
            Err(error) => prop_assert!(error.starts_with("openspec/config.yml")),
        }
    }
}
