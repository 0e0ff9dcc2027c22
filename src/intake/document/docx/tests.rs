use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

use super::*;
use crate::intake::document::rendition::Rendition;

const STYLES: &str = r#"<styles>
    <style styleId="Secret"><rPr><vanish/></rPr></style>
    <style styleId="Aside"><basedOn val="Secret"/></style>
    <style styleId="H1"><name val="heading 1"/><pPr><numPr><numId val="1"/></numPr></pPr></style>
</styles>"#;
const NUMBERING: &str = r#"<numbering>
    <abstractNum abstractNumId="0">
        <lvl ilvl="0"><start val="1"/><numFmt val="decimal"/><lvlText val="%1."/></lvl>
        <lvl ilvl="1"><start val="1"/><numFmt val="lowerLetter"/><lvlText val="%1(%2)"/></lvl>
    </abstractNum>
    <num numId="1"><abstractNumId val="0"/></num>
    <num numId="2"><abstractNumId val="0"/></num>
    <num numId="3"><abstractNumId val="0"/><lvlOverride ilvl="0"><startOverride val="7"/></lvlOverride></num>
</numbering>"#;
const FOOTNOTES: &str = r#"<footnotes><footnote id="1"><p><r><t>Kept.</t></r></p></footnote>
    <footnote id="2"><p><r><t>UNSEEN</t></r></p></footnote></footnotes>"#;
const LINKS: &str = r#"<Relationships><Relationship Id="h" Target="header1.xml"/>
    <Relationship Id="p" Target="media/a.png"/></Relationships>"#;

/// `{text}` in `body` stands for a plain run.
fn rendition(body: &str) -> Rendition {
    let body = body.replace('{', "<r><t>").replace('}', "</t></r>");
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, xml) in [
        ("document.xml", format!("<document><body>{body}</body></document>").as_str()),
        ("styles.xml", STYLES),
        ("numbering.xml", NUMBERING),
        ("footnotes.xml", FOOTNOTES),
        ("header1.xml", "<hdr><p><r><t>Draft</t></r></p></hdr>"),
        ("_rels/document.xml.rels", LINKS),
    ] {
        archive.start_file(format!("word/{path}"), SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    read("a.docx", &archive.finish().unwrap().into_inner()).unwrap().unwrap()
}

#[track_caller]
fn check(body: &str, expected: &str) {
    assert_eq!(rendition(body).text.trim_end(), expected);
}

#[test]
fn every_value_stays_under_its_column() {
    check(
        r#"<tbl><tr><tc><p>{Plan}</p></tc><tc><tcPr><gridSpan val="2"/></tcPr><p>{Fee}</p></tc></tr>
        <tr><tc><tcPr><vMerge val="restart"/></tcPr><p>{Basic}</p></tc><tc><p>{DE}</p></tc><tc><p>{1}</p><p>{2}</p></tc></tr>
        <sdt><sdtContent><tr><tc><tcPr><vMerge/></tcPr><p/></tc><tc><p>{FR}</p></tc><tc><p>{3}</p></tc></tr></sdtContent></sdt>
        <tr><trPr><gridBefore val="2"/></trPr><tc><tbl><tr><tc><p>{a}</p></tc><tc><p>{b}</p></tc></tr></tbl></tc></tr></tbl>"#,
        "| Plan | Fee | Fee |\n|---|---|---|\n| Basic | DE | 1; 2 |\n| Basic | FR | 3 |\n\
         |  |  | [a table: (a ¦ b)] |",
    );
}

#[test]
fn raised_text_and_formulas_keep_their_value() {
    let raised = |text| format!(r#"<r><rPr><vertAlign val="superscript"/></rPr><t>{text}</t></r>"#);
    check(&format!("<p>{{2}}{}<proofErr/>{}</p>", raised("n"), raised("+1")), "2^(n+1)");
    check(r#"<p>{10}<r><rPr><position val="8"/><sz val="19"/></rPr><t>3</t></r></p>"#, "10³");
    check(
        r#"<p><oMath><f><num><sSup><e>{x}</e><sup>{2}</sup></sSup></num><den>{3}</den></f></oMath>
        <r><sym font="Symbol" char="F0A3"/></r>{9}</p>"#,
        "(x²)/(3)≤9",
    );
}

#[test]
fn items_and_headings_have_the_numbers_that_word_shows() {
    let item = |list: u8, level: u8| {
        format!(
            r#"<p><pPr><numPr><ilvl val="{level}"/><numId val="{list}"/></numPr></pPr>{{x}}</p>"#
        )
    };
    let heading = r#"<p><pPr><pStyle val="H1"/></pPr>{Fees}</p>"#;
    let body = [heading.to_owned(), item(1, 1), item(1, 1), item(2, 0), item(3, 0), item(3, 0)];
    check(&body.concat(), "# 1. Fees\n\n   1(a) x\n\n   1(b) x\n\n2. x\n\n7. x\n\n8. x");
    assert_eq!(rendition(heading).heading.unwrap(), "Fees");
}

#[test]
fn hidden_text_goes_and_shown_text_stays() {
    check(
        r#"<p><pPr><pStyle val="Aside"/></pPr>{UNSEEN}</p>
        <p>{One}<r><rPr><rStyle val="Secret"/></rPr><t>UNSEEN</t></r><r><footnoteReference id="1"/></r>
        <del><r><footnoteReference id="2"/></r></del><r><AlternateContent>
        <Choice><txbxContent><p>{Box}</p></txbxContent></Choice>
        <Fallback><txbxContent><p>{Box}</p></txbxContent></Fallback></AlternateContent></r>
        <sdt><sdtContent>{Two}</sdtContent></sdt></p>
        <p><r><inline><docPr descr="The form"/><blip embed="p"/></inline></r></p>
        <sectPr><headerReference id="h"/></sectPr>"#,
        "One[^footnote1]\n\nBox\n\nTwo\n\n[an image: a.docx-a.png, The form]\n\n\
         [^footnote1]: Kept.\n\nIn the page header: Draft",
    );
}
