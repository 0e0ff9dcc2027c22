//! Unpacks a docx, and puts its body, notes, headers and pictures together.

use std::collections::{BTreeMap, HashSet};
use std::io::{Cursor, Read};

use anyhow::{Result, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use roxmltree::ParsingOptions;
use zip::ZipArchive;

use super::numbering::Numbering;
use super::writer::Writer;
use super::xml::{self, Node, attribute, by_attribute, tag};
use crate::intake::MAX_FILE_BYTES;
use crate::intake::document::encoding;
use crate::intake::document::image::image_endings;
use crate::intake::document::rendition::Rendition;
use crate::support::text::one_line;

const MAX_UNPACKED_BYTES: u64 = 64 << 20;
const MAX_NODES: u32 = 3_000_000;
const NOTES: [&str; 3] = ["word/footnotes.xml", "word/endnotes.xml", "word/comments.xml"];

/// The XML files of a docx, by path.
struct Parts<'a>(BTreeMap<&'a str, roxmltree::Document<'a>>);

/// The rendition of a docx, or `None` for an archive of another kind.
pub fn read(name: &str, content: &[u8]) -> Result<Option<Rendition>> {
    let mut archive = ZipArchive::new(Cursor::new(content))?;
    // Word on the web calls it document2.xml.
    let is_body = |path: &str| path.starts_with("word/document") && path.ends_with(".xml");
    let Some(body) = archive.file_names().flatten().filter(|path| is_body(path)).min() else {
        return Ok(None);
    };
    let body = body.into_owned();
    let files = unpack(&mut archive)?;
    let is_xml = |path: &str| {
        path.starts_with("word/") && (path.ends_with(".xml") || path.ends_with(".rels"))
    };
    let texts = files.iter().filter(|(path, _)| is_xml(path));
    let texts: Vec<_> = texts.map(|(path, bytes)| (path, encoding::decode(bytes).text)).collect();
    let mut parts = Parts(BTreeMap::new());
    for (path, xml) in &texts {
        let options = ParsingOptions { nodes_limit: MAX_NODES, ..ParsingOptions::default() };
        parts.0.insert(path, roxmltree::Document::parse_with_options(xml, options)?);
    }

    let mut writer = Writer {
        name,
        styles: by_attribute(parts.root("word/styles.xml"), "style", "styleId"),
        numbering: Numbering::of(parts.root("word/numbering.xml")),
        ..Writer::default()
    };
    let mut text = parts.write(&body, &mut writer);
    let heading = writer.heading.take();
    for path in NOTES {
        text += &parts.write(path, &mut writer);
    }
    let mut written = HashSet::new();
    for (label, target) in std::mem::take(&mut writer.other_parts) {
        let words = one_line(&parts.write(&in_archive(target), &mut writer));
        if words.contains(char::is_alphabetic) && written.insert(words.clone()) {
            text += &format!("In {label}: {words}\n\n");
        }
    }

    let pictures = writer.pictures.iter().filter_map(|target| {
        let bytes = files.get(&in_archive(target))?;
        let is_readable = image_endings(bytes).is_some() && bytes.len() <= MAX_FILE_BYTES;
        is_readable.then(|| (writer.picture_name(target), STANDARD.encode(bytes)))
    });
    Ok(Some(Rendition { text, heading, pictures: pictures.collect(), packed: parts.all_text() }))
}

fn unpack(archive: &mut ZipArchive<Cursor<&[u8]>>) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut files = BTreeMap::new();
    let mut remaining = MAX_UNPACKED_BYTES;
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let path = entry.name()?.into_owned();
        let mut bytes = Vec::new();
        remaining -= entry.take(remaining).read_to_end(&mut bytes)? as u64;
        ensure!(remaining > 0, "it holds more than {} MiB", MAX_UNPACKED_BYTES >> 20);
        files.insert(path, bytes);
    }
    Ok(files)
}

fn in_archive(target: &str) -> String {
    target.strip_prefix('/').map_or_else(|| format!("word/{target}"), String::from)
}

impl<'a> Parts<'a> {
    fn root(&'a self, path: &str) -> Option<Node<'a>> {
        self.0.get(path).map(|part| part.root_element())
    }

    fn write(&'a self, path: &str, writer: &mut Writer<'a>) -> String {
        let (folder, file) = path.rsplit_once('/').unwrap_or_default();
        let links = self.root(&format!("{folder}/_rels/{file}.rels"));
        writer.links = by_attribute(links, "Relationship", "Id");
        // A chart's own root element has the name of the reference to it.
        let root = self.root(path).map(|it| xml::path(it, &["chart"]).unwrap_or(it));
        root.map(|root| writer.inside(root)).unwrap_or_default()
    }

    /// The text and the links of every part, hidden and deleted ones too.
    fn all_text(&self) -> String {
        let nodes = self.0.values().flat_map(|part| part.descendants());
        let text = nodes.map(|node| match tag(node) {
            "p" | "Relationship" => format!("\n{}", attribute(node, "Target").unwrap_or_default()),
            "tab" | "br" | "del" | "ins" => " ".to_owned(),
            _ => node.text().filter(|_| node.is_text()).unwrap_or_default().to_owned(),
        });
        text.collect()
    }
}
