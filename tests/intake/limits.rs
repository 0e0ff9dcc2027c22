//! Small files that would take a parser's whole stack, or the machine's memory.

use pdf_extract::{Document, Object, Stream, dictionary};

use crate::files::{docx, saved, zipped};
use crate::{refused, world};

/// A PDF whose page draws a form with these commands. The form is called `/X` within itself too.
fn pdf(commands: Vec<u8>) -> Vec<u8> {
    let mut pdf = Document::with_version("1.4");
    let form_id = pdf.new_object_id();
    let resources = dictionary! { "XObject" => dictionary! { "X" => form_id } };
    let mut form = Stream::new(
        dictionary! { "Subtype" => "Form", "Resources" => resources.clone() },
        commands,
    );
    form.compress().unwrap();
    pdf.objects.insert(form_id, form.into());
    let drawing = pdf.add_object(Stream::new(dictionary! {}, b"/X Do".into()));
    let page = pdf.add_object(dictionary! {
        "Type" => "Page", "Contents" => drawing, "Resources" => resources,
        "MediaBox" => [0, 0, 99, 99].map(Object::from).to_vec(),
    });
    let pages = pdf.add_object(dictionary! { "Type" => "Pages", "Kids" => vec![page.into()] });
    let root = pdf.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages });
    pdf.trailer.set("Root", root);
    let mut content = Vec::new();
    pdf.save_to(&mut content).unwrap();
    content
}

pub fn endless_pdf() -> Vec<u8> {
    pdf(b"/X Do".into())
}

#[test]
fn a_document_that_has_no_end_is_refused_with_its_cause() {
    let deep_xml = format!("{}<t>a</t>{}", "<sdt>".repeat(200_000), "</sdt>".repeat(200_000));
    let merged = format!("<table><tr><td colspan=999 rowspan=0>{}", "a".repeat(9999));
    let padding = vec![b' '; 65 << 20];
    let cases: [(&str, Vec<u8>, &str); 5] = [
        ("loop.pdf", endless_pdf(), "a part of it contains itself"),
        ("packed.pdf", pdf(b"q ".repeat(3_000_000)), "more than 512 MiB of memory"),
        ("deep.docx", docx(&deep_xml), "nested too deeply"),
        ("packed.docx", zipped(&[("word/document.xml", &padding)]), "more than 64 MiB"),
        ("merged.html", (merged + &"<tr>".repeat(999)).into(), "more than 512 MiB of memory"),
    ];
    let world = world();
    for (name, content, words) in cases {
        refused(&world, &[&saved(&world, &[(name, &content)])[0]], words);
    }
}
