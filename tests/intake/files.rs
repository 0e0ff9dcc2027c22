use std::io::{Cursor, Write};

use asdlc::internal::sha256_hex;
use xtask::trackers::PICTURE;
use xtask::world::World;
use zip::write::SimpleFileOptions;

use crate::{DOCX, bytes, id_of, names, refused, spec, text, token, world};

const PDF: &[u8] = include_bytes!("../../fixtures/intake/prd.pdf");
const HTML: &[u8] = include_bytes!("../../fixtures/intake/prd.html");

/// Saves files outside the repository, and gives the arguments that name them.
pub fn saved(world: &World, files: &[(&str, &[u8])]) -> Vec<String> {
    let save = |name: &str, content: &[u8]| {
        let path = world.home().join("Documents").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        format!("--from-file={path}")
    };
    files.iter().map(|(name, content)| save(name, content)).collect()
}

pub fn take_in(world: &World, files: &[(&str, &[u8])]) -> serde_json::Value {
    let args = saved(world, files);
    spec(world, &Vec::from_iter(args.iter().map(String::as_str))).success().json()
}

pub fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn docx(body: &str) -> Vec<u8> {
    let links =
        r#"<Relationships><Relationship Id="p" Target="media/image1.png"/></Relationships>"#;
    zipped(&[
        ("word/document.xml", format!("<document><body>{body}</body></document>").as_bytes()),
        ("word/_rels/document.xml.rels", links.as_bytes()),
        (
            "word/footnotes.xml",
            br#"<footnotes><footnote id="2"><p><r><t>Per card.</t></r></p></footnote></footnotes>"#,
        ),
        ("word/media/image1.png", PICTURE),
    ])
}

#[test]
fn documents_are_kept_whole_beside_their_text() {
    let world = world();
    let files = [("My PRD.DOCX", DOCX), ("prd.pdf", PDF), ("prd.html", HTML), ("shot", PICTURE)];
    take_in(&world, &files);

    assert_eq!(bytes(&world, "My-PRD.DOCX"), DOCX);
    insta::assert_snapshot!(text(&world, "My-PRD.DOCX.md"), @r#"
    # Add payment retry

    A timeout fails the café’s whole checkout. See [the guide](https://example.com/gateway).

    ## Rules

    1. Try again after a timeout

       - Keep the same order_id

    2. Never retry a declined card

    | Failure | Retry |
    |---|---|
    | Timeout | yes |
    "#);
    let words = |name| {
        text(&world, name).replace("**", "").split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(words("prd.html.md"), words("My-PRD.DOCX.md"));
    assert!(words("prd.pdf.txt").contains("A timeout fails the café’s whole checkout."));

    let index = text(&world, "index.md");
    let row = format!("| My-PRD.DOCX | My-PRD.DOCX.md | a file | {} |", sha256_hex(DOCX));
    assert!(index.contains(&row) && index.contains("| shot.png | shot.png |"), "{index}");
    assert!(!index.contains("Documents") && !world.git(&["log", "--all"]).contains("Documents"));
    assert_eq!(take_in(&world, &files)["usage"]["agent_calls"], 0);
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let clean = "# Add payment retry\n\nThe café’s Vec<Order> is kept, déjà vu.\n";
    let dos = clean.replace('\n', "\r\n");
    let wide: Vec<u8> =
        format!("\u{feff}{dos}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let marked = format!("\u{feff}{clean}");
    let mac = clean.replace('\n', "\r");
    let western = encoding_rs::WINDOWS_1252.encode(&dos).0;
    let forms = [
        ("dos.md", dos.as_bytes()),
        ("wide.MD", &wide),
        ("marked.md", marked.as_bytes()),
        ("mac.md", mac.as_bytes()),
        ("western.md", &western),
    ];
    let world = world();
    take_in(&world, &forms);
    for form @ (name, content) in forms {
        assert_eq!(bytes(&world, name), content);
        assert_eq!(text(&world, &format!("{name}.md")), clean, "{name}");
        assert_eq!(id_of(&world, &[&saved(&world, &[form])[0]]), "add-payment-retry");
    }
}

#[test]
fn a_guessed_encoding_is_said_to_the_user_and_in_the_index() {
    let world = world();
    let declared = b"<html><meta charset=iso-8859-15><p>5 \xa4";
    let args = saved(&world, &[("guessed.txt", b"caf\xe9 au lait"), ("declared.html", declared)]);
    let run = spec(&world, &[&args[0], &args[1]]);
    assert!(run.success().stderr.contains("warning: guessed.txt: it is not UTF-8"), "{run}");
    assert_eq!(text(&world, "declared.html.md"), "5 €\n");

    take_in(&world, &[("later.txt", b"more")]);
    let index = text(&world, "index.md");
    assert!(index.contains("Warning about guessed.txt") && index.contains("is a guess"), "{index}");
    assert_eq!(index.matches("Warning").count(), 1);
}

#[test]
fn a_docx_reads_as_word_shows_it() {
    let body = r#"<p><r><t>Try </t></r><del><r><delText>five</delText></r></del><ins><r><t>three</t></r></ins>
        <r><rPr><vanish/></rPr><t>UNSEEN</t></r><r><rPr><vanish val="0"/></rPr><t> times</t></r>
        <r><footnoteReference id="2"/></r></p><p><r><rPr><strike/></rPr><t>Wait</t></r></p>
        <p><r><drawing><blip embed="p"/></drawing></r></p>"#;
    let world = world();
    take_in(&world, &[("a.docx", &docx(body))]);
    insta::assert_snapshot!(text(&world, "a.docx.md"), @r#"
    Try three times[^footnote2]

    ~~Wait~~

    [an image: a.docx-image1.png]

    [^footnote2]: Per card.
    "#);
    assert_eq!(bytes(&world, "a.docx-image1.png"), PICTURE);
}

#[test]
fn names_do_not_collide_or_instruct_an_agent_and_later_files_join_the_index() {
    let world = world();
    take_in(
        &world,
        &[("a/schema.sql", b"-- a\n"), ("b/Schema.sql", b"-- b\n"), ("CLAUDE.md", b"c\n")],
    );
    take_in(&world, &[("index.md", b"d\n")]);
    let expected = ["2-CLAUDE.md", "2-Schema.sql", "2-index.md", "index.md", "schema.sql"];
    assert_eq!(names(&world), expected);
    assert_eq!(text(&world, "index.md").matches("| a file |").count(), 4);
}

#[test]
fn what_cannot_be_used_is_refused_with_its_cause() {
    let world = world();
    let token = token();
    let (start, end) = token.split_at(9);
    let deleted = format!(
        "<p><r><t>a</t></r><del><r><delText>{start}</delText></r><r><delText>{end}</delText></r></del></p>"
    );
    let cases: [(&str, Vec<u8>, &str); 9] = [
        ("notes.md", format!("Retry.\n{token}").into(), "holds a GitHub token on line 2"),
        ("tracked.docx", docx(&deleted), "holds a GitHub token"),
        ("cut.docx", DOCX[..2000].into(), "cannot be unpacked"),
        ("cut.pdf", PDF[..2000].into(), "its text cannot be read"),
        ("old.doc", b"\xd0\xcf\x11\xe0\0\0".into(), "is not text, HTML, docx"),
        ("sheet.xlsx", zipped(&[("xl/workbook.xml", b"<a/>")]), "Save a spreadsheet as CSV"),
        ("deep.html", "<div>".repeat(500).into(), "its HTML cannot be read"),
        ("empty.md", b"\n".into(), "has no text"),
        ("huge.txt", vec![b'a'; (10 << 20) + 1], "larger than 10 MiB"),
    ];
    for (name, content, words) in cases {
        refused(&world, &[&saved(&world, &[(name, &content)])[0]], words);
    }
    refused(&world, &["--from-file", "src"], "cannot read src");
    refused(&world, &[&format!("Log in with {token}")], "the requirement holds");
}
