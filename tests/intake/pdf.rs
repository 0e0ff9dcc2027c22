//! PDFs that are made for a test, and the text that intake finds in them.

use pdf_extract::{Dictionary, Document, Object, Stream, dictionary};

use crate::files::take_in;
use crate::{text, world};

/// Finishes `pdf` with one page, which runs `commands`.
fn with_page(mut pdf: Document, commands: &str, resources: Dictionary) -> Vec<u8> {
    let drawing = pdf.add_object(Stream::new(dictionary! {}, commands.into()));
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

/// A PDF whose page draws a form with these commands. The form is called `/X` within itself too.
pub fn with_form(commands: Vec<u8>) -> Vec<u8> {
    let mut pdf = Document::with_version("1.4");
    let form_id = pdf.new_object_id();
    let resources = dictionary! { "XObject" => dictionary! { "X" => form_id } };
    let mut form = Stream::new(
        dictionary! { "Subtype" => "Form", "Resources" => resources.clone() },
        commands,
    );
    form.compress().unwrap();
    pdf.objects.insert(form_id, form.into());
    with_page(pdf, "/X Do", resources)
}

pub fn endless_pdf() -> Vec<u8> {
    with_form(b"/X Do".into())
}

/// A PDF whose page has the font `/F`, of three glyphs: the ligature fi, x and 2.
fn with_font(commands: &str) -> Vec<u8> {
    let mut pdf = Document::with_version("1.4");
    let letters = "3 beginbfchar\n<0001> <FB01>\n<0002> <0078>\n<0003> <0032>\nendbfchar\n";
    let letters = pdf.add_object(Stream::new(dictionary! {}, letters.into()));
    let widths = vec![1.into(), 3.into(), 500.into()];
    let glyphs = pdf
        .add_object(dictionary! { "FontDescriptor" => dictionary! {}, "DW" => 0, "W" => widths });
    let font = dictionary! {
        "Subtype" => "Type0", "BaseFont" => "A", "Encoding" => "Identity-H",
        "DescendantFonts" => vec![glyphs.into()], "ToUnicode" => letters,
    };
    with_page(pdf, commands, dictionary! { "Font" => dictionary! { "F" => font } })
}

#[test]
fn raised_and_lowered_digits_stay_so() {
    let drawn =
        |rise| with_font(&format!("BT /F 10 Tf <0002> Tj /F 6 Tf 5 {rise} Td <00030003> Tj ET"));
    let world = world();
    take_in(&world, &[("up.pdf", &drawn(4)), ("down.pdf", &drawn(-2)), ("level.pdf", &drawn(0))]);
    let texts = ["up", "down", "level"].map(|name| text(&world, &format!("{name}.pdf.txt")));
    assert_eq!(texts, ["x²²\n", "x₂₂\n", "x22\n"]);
}

#[test]
fn glyphs_that_share_a_width_stay_one_word() {
    let content = with_font("BT /F 10 Tf <0001> Tj 5 0 Td <0002> Tj ET");
    assert_eq!(pdf_extract::extract_text_from_mem(&content).unwrap().trim(), "ﬁ x");
    let world = world();
    take_in(&world, &[("word.pdf", &content)]);
    assert_eq!(text(&world, "word.pdf.txt"), "fix\n");
}
