//! Small files that would take a parser's whole stack, or the machine's memory.

use crate::files::{docx, saved, zipped};
use crate::pdf::{endless_pdf, with_form};
use crate::{refused, world};

#[test]
fn a_document_that_has_no_end_is_refused_with_its_cause() {
    let deep_xml = format!("{}<t>a</t>{}", "<sdt>".repeat(200_000), "</sdt>".repeat(200_000));
    let merged = format!("<table><tr><td colspan=999 rowspan=0>{}", "a".repeat(9999));
    let padding = vec![b' '; 65 << 20];
    let cases: [(&str, Vec<u8>, &str); 5] = [
        ("loop.pdf", endless_pdf(), "a part of it contains itself"),
        ("packed.pdf", with_form(b"q ".repeat(3_000_000)), "more than 512 MiB of memory"),
        ("deep.docx", docx(&deep_xml), "nested too deeply"),
        ("packed.docx", zipped(&[("word/document.xml", &padding)]), "more than 64 MiB"),
        ("merged.html", (merged + &"<tr>".repeat(999)).into(), "more than 512 MiB of memory"),
    ];
    let world = world();
    for (name, content, words) in cases {
        refused(&world, &[&saved(&world, &[(name, &content)])[0]], words);
    }
}
