//! Reads a commit's instruction files, through links and imports.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use camino::Utf8PathBuf;

use super::scope::Scope;
use super::{imports, places};
use crate::change::CHANGES_DIR;
use crate::evidence::symlinks::Symlinks;
use crate::git::{Blob, Oid, Repo};
use crate::support::text;

/// How many imports may lie between an instruction file and a text.
const MAX_IMPORT_DEPTH: usize = 5;

/// One text, however many files hold it.
pub struct Instruction {
    /// The first file that holds it, with links followed.
    pub path: Utf8PathBuf,
    pub text: String,
    /// All that it governs.
    pub scopes: Vec<Scope>,
}

#[derive(Default)]
pub struct Files {
    /// In the order of their folders, each file before its imports.
    pub instructions: Vec<Instruction>,
    /// Each place that an import leads to or through, with a file that has that import. A place
    /// with no file is here too, since a change could put one there.
    pub imported: BTreeMap<Utf8PathBuf, Utf8PathBuf>,
}

struct Reader<'a> {
    repo: &'a Repo,
    commit: &'a Oid,
    links: &'a Symlinks,
    files: Files,
    /// The index of each text in `files.instructions`.
    known: HashMap<String, usize>,
}

/// `listed` has the commit's links, and each file that [`places::may_be_one`].
pub fn read(
    repo: &Repo,
    commit: &Oid,
    links: &Symlinks,
    listed: Vec<(Utf8PathBuf, Blob)>,
) -> Result<Files> {
    let mut paths = BTreeSet::from_iter(listed.into_iter().map(|(path, _)| path));
    for (link, _) in links.iter().filter(|(link, _)| places::may_lead_to_some(link)) {
        paths.extend(links.files_at(repo, commit, link)?.into_iter().map(|(path, _)| path));
    }
    let placed = paths.iter().filter_map(|path| Some((places::of(path)?, links.resolve(path)?)));
    let mut placed: Vec<_> = placed.collect();
    placed.sort_by_key(|(place, _)| (place.folder.clone(), place.is_rule));

    let mut reader = Reader { repo, commit, links, files: Files::default(), known: HashMap::new() };
    let texts = reader.texts(placed.iter().map(|(_, path)| path))?;
    for ((place, path), text) in placed.into_iter().zip(texts) {
        let (scope, body) = Scope::of(place, &text);
        reader.add(path, body, &scope, &mut BTreeSet::new(), 0)?;
    }
    Ok(reader.files)
}

impl Reader<'_> {
    /// Adds a text and its imports. `seen` has the files that led here, and their other imports.
    fn add(
        &mut self,
        path: Utf8PathBuf,
        text: &str,
        scope: &Scope,
        seen: &mut BTreeSet<Utf8PathBuf>,
        depth: usize,
    ) -> Result<()> {
        let text = text.trim();
        // A change's own files are its author's to write.
        if text.is_empty() || path.starts_with(CHANGES_DIR) || !seen.insert(path.clone()) {
            return Ok(());
        }
        self.record(&path, text, scope);
        for import in imports::of(&path, text).into_iter().filter(|_| depth < MAX_IMPORT_DEPTH) {
            let route = self.links.route(&import).unwrap_or_default();
            let Some(target) = route.last().filter(|it| !it.starts_with(CHANGES_DIR)) else {
                continue;
            };
            self.files.imported.extend(route.iter().map(|place| (place.clone(), path.clone())));
            let imported = self.texts([target])?.concat();
            self.add(target.clone(), &imported, scope, seen, depth + 1)?;
        }
        Ok(())
    }

    fn record(&mut self, path: &Utf8PathBuf, text: &str, scope: &Scope) {
        let all = &mut self.files.instructions;
        let index = *self.known.entry(text.to_owned()).or_insert_with(|| {
            all.push(Instruction { path: path.clone(), text: text.into(), scopes: Vec::new() });
            all.len() - 1
        });
        let scopes = &mut all[index].scopes;
        if scope.is_everything() {
            *scopes = vec![scope.clone()];
        } else if !scopes.iter().any(|known| known == scope || known.is_everything()) {
            scopes.push(scope.clone());
        }
    }

    /// The text of each file, with LF line ends. It is empty for what is missing or no text.
    fn texts<'p>(&self, paths: impl IntoIterator<Item = &'p Utf8PathBuf>) -> Result<Vec<String>> {
        let names = paths.into_iter().map(|path| format!("{}:{path}", self.commit));
        let decode = |content: Option<Vec<u8>>| {
            let text = text::decode(&content.unwrap_or_default()).replace("\r\n", "\n");
            // Git gives a folder as its entries, each of which has a NUL.
            if text.contains('\0') { String::new() } else { text }
        };
        Ok(self.repo.read_all(names)?.into_iter().map(decode).collect())
    }
}
