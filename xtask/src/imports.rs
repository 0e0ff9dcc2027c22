//! The import graph of the product's source files, for the test of its layers.
//!
//! A name leads to the file that defines it, past any re-export. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use tree_sitter::{Node, Parser};

/// A module or an item, from the crate's root.
type ItemPath = Vec<String>;

/// For each file, by its path from `src`, the files whose items it names.
pub type Graph = BTreeMap<Utf8PathBuf, BTreeSet<Utf8PathBuf>>;

#[derive(Default)]
struct Module {
    file: Utf8PathBuf,
    /// The names that `use` brings in, each with its path as written.
    imports: BTreeMap<String, ItemPath>,
    /// The paths that its code and its private imports name.
    mentions: Vec<ItemPath>,
}

pub fn graph(src: &Utf8Path) -> Result<Graph> {
    let mut modules = BTreeMap::new();
    read_folder(src, "".as_ref(), &mut modules)?;
    let mut graph = Graph::new();
    for (path, module) in &modules {
        let targets = module.mentions.iter().filter_map(|it| resolve(&modules, path, it, 0));
        let files = targets.map(|target| modules[&target].file.clone());
        graph.insert(module.file.clone(), files.filter(|file| *file != module.file).collect());
    }
    Ok(graph)
}

/// Each largest group of files that all lead to each other.
pub fn cycles(graph: &Graph) -> BTreeSet<BTreeSet<&Utf8PathBuf>> {
    let reach: BTreeMap<_, _> = graph.keys().map(|file| (file, reachable(graph, file))).collect();
    let group_of = |file| {
        let mutual = reach[file].iter().filter(|other| reach[**other].contains(file));
        mutual.copied().collect::<BTreeSet<_>>()
    };
    graph.keys().map(group_of).filter(|group| group.len() > 1).collect()
}

fn reachable<'g>(graph: &'g Graph, start: &'g Utf8PathBuf) -> BTreeSet<&'g Utf8PathBuf> {
    let mut seen = BTreeSet::new();
    let mut queue = vec![start];
    while let Some(file) = queue.pop() {
        queue.extend(graph[file].iter().filter(|next| seen.insert(*next)));
    }
    seen
}

fn read_folder(
    src: &Utf8Path,
    folder: &Utf8Path,
    modules: &mut BTreeMap<ItemPath, Module>,
) -> Result<()> {
    for entry in src.join(folder).read_dir_utf8()? {
        let file = folder.join(entry?.file_name());
        if file.file_stem().is_some_and(|stem| stem.ends_with("tests")) || file == "main.rs" {
            continue;
        }
        if src.join(&file).is_dir() {
            read_folder(src, &file, modules)?;
        } else if file.extension() == Some("rs") {
            let text = fs::read_to_string(src.join(&file))?;
            let mut parser = Parser::new();
            parser.set_language(&tree_sitter_rust::LANGUAGE.into())?;
            let tree = parser.parse(&text, None).with_context(|| format!("cannot parse {file}"))?;
            let mut path: ItemPath = file.with_extension("").iter().map(str::to_owned).collect();
            path.pop_if(|last| last == "mod" || last == "lib");
            let mut module = Module { file, ..Module::default() };
            module.read(tree.root_node(), &text);
            modules.insert(path, module);
        }
    }
    Ok(())
}

impl Module {
    fn read(&mut self, node: Node, text: &str) {
        let mut is_for_tests = false;
        for child in node.named_children(&mut node.walk()) {
            let source = &text[child.byte_range()];
            match child.kind() {
                "attribute_item" => {
                    is_for_tests |= source.contains("cfg(") && source.contains("(test")
                }
                _ if std::mem::take(&mut is_for_tests) => {}
                "use_declaration" => {
                    let Some(tree) = child.child_by_field_name("argument") else { continue };
                    self.read_use(tree, text, &[], source.starts_with("pub"));
                }
                "scoped_identifier" | "scoped_type_identifier" => {
                    self.mentions.push(segments(source));
                    self.read(child, text);
                }
                "token_tree" => {
                    let words = source.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
                    self.mentions.extend(words.filter(|it| it.contains("::")).map(segments));
                }
                "type_identifier" => self.mentions.push(segments(source)),
                _ => self.read(child, text),
            }
        }
    }

    fn read_use(&mut self, tree: Node, text: &str, prefix: &[String], is_reexport: bool) {
        let field =
            |name| tree.child_by_field_name(name).map(|it| segments(&text[it.byte_range()]));
        let own = field("path").filter(|_| tree.kind() != "scoped_identifier");
        let list =
            if tree.kind() == "use_list" { Some(tree) } else { tree.child_by_field_name("list") };
        if let Some(list) = list {
            let prefix = [prefix, &own.unwrap_or_default()].concat();
            for item in list.named_children(&mut list.walk()) {
                self.read_use(item, text, &prefix, is_reexport);
            }
            return;
        }
        let mut path =
            [prefix, &own.unwrap_or_else(|| segments(&text[tree.byte_range()]))].concat();
        path.pop_if(|last| last == "self");
        let Some(name) = field("alias").unwrap_or_else(|| path.clone()).pop() else { return };
        if !is_reexport {
            self.mentions.push(path.clone());
        }
        self.imports.insert(name, path);
    }
}

fn segments(path: &str) -> ItemPath {
    path.split("::").map(|segment| segment.trim().to_owned()).collect()
}

/// The module that defines the item which `path` names in the module `from`. `None` for a path
/// that names a module, or leads out of the crate.
fn resolve(
    modules: &BTreeMap<ItemPath, Module>,
    from: &ItemPath,
    path: &[String],
    depth: usize,
) -> Option<ItemPath> {
    const MAX_REEXPORTS: usize = 12;
    let mut here = from.clone();
    for (index, segment) in path.iter().enumerate() {
        let child = [&here[..], std::slice::from_ref(segment)].concat();
        match segment.as_str() {
            "crate" => here.clear(),
            "self" => {}
            "super" => drop(here.pop()),
            _ if modules.contains_key(&child) => here = child,
            name => {
                return match modules.get(&here)?.imports.get(name) {
                    Some(import) if depth < MAX_REEXPORTS && import.first()? != name => {
                        let rest = [&import[..], &path[index + 1..]].concat();
                        resolve(modules, &here, &rest, depth + 1)
                    }
                    _ => (index > 0).then_some(here),
                };
            }
        }
    }
    None
}
