//! The commits, tags and old files that programs find through the visible repository.
//!
//! They lie apart from the guest's own objects, so no checkout or snapshot depends on them, and a
//! cached setup can keep them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::repository::Repository;
use crate::protocol::HistoryView;
use crate::server::files;

/// The history that the host has sent.
pub struct History {
    repository: Repository,
    view: HistoryView,
    added_packs: usize,
}

impl History {
    pub fn new(repository: Repository) -> History {
        History { repository, view: HistoryView::default(), added_packs: 0 }
    }

    /// Whether a cached setup has brought the pack `name`. Any other that it brought is removed.
    pub fn keep_only(&self, name: &str) -> Result<bool> {
        fs::create_dir_all(self.packs())?;
        let wanted = [self.file(name, "pack"), self.file(name, "idx")];
        for entry in self.packs().read_dir_utf8()? {
            let path = entry?.into_path();
            if !wanted.contains(&path) {
                files::remove(path.as_ref())?;
            }
        }
        Ok(wanted.iter().all(|path| path.exists()))
    }

    /// Stores a pack that comes with its index, so that git need not read it through.
    pub fn store(&self, name: &str, pack_bytes: usize, content: &[u8]) -> Result<()> {
        let (pack, index) = content.split_at_checked(pack_bytes).context("it is cut short")?;
        fs::write(self.file(name, "pack"), pack)?;
        Ok(fs::write(self.file(name, "idx"), index)?)
    }

    /// Stores a pack that has no index yet.
    pub fn add(&mut self, pack: &[u8]) -> Result<()> {
        self.added_packs += 1;
        let path = self.file(&format!("added-{}", self.added_packs), "pack");
        self.repository.git(&["index-pack", "--stdin", path.as_str()]).run_with(pack).map(drop)
    }

    /// Adds to what the next checkout shows.
    pub fn extend_view(&mut self, more: HistoryView) {
        self.view.shallow.extend(more.shallow);
        self.view.tags.extend(more.tags);
        self.view.stand_ins.extend(more.stand_ins);
    }

    /// Writes the tags, the stand-ins and the shallow boundary into a new visible repository.
    pub fn show(&self) -> Result<()> {
        let visible = self.repository.visible_git_dir();
        // To git, even an empty file means that the history is cut.
        if !self.view.shallow.is_empty() {
            let lines: String = self.view.shallow.iter().map(|id| format!("{id}\n")).collect();
            fs::write(visible.join("shallow"), lines)?;
        }
        let mut refs = String::new();
        for (original, stand_in) in self.needed_stand_ins()? {
            writeln!(refs, "{stand_in} refs/replace/{original}")?;
        }
        for (name, target) in &self.view.tags {
            writeln!(refs, "{target} refs/tags/{name}")?;
        }
        Ok(fs::write(visible.join("packed-refs"), refs)?)
    }

    /// The stand-ins of objects that no checkout has brought. With one for a file of the work tree,
    /// `git restore` would write the stand-in there, and that would be committed.
    fn needed_stand_ins(&self) -> Result<BTreeMap<&String, &String>> {
        let stand_ins = &self.view.stand_ins;
        if stand_ins.is_empty() {
            return Ok(BTreeMap::new());
        }
        let originals: String = stand_ins.keys().map(|id| format!("{id}\n")).collect();
        let check = self.repository.git(&["cat-file", "--batch-check", "--buffer"]);
        let answers = String::from_utf8(check.run_with(originals.as_bytes())?)?;
        let missing = answers.lines().filter_map(|line| line.strip_suffix(" missing"));
        Ok(missing.filter_map(|id| stand_ins.get_key_value(id)).collect())
    }

    fn packs(&self) -> Utf8PathBuf {
        self.repository.history_objects().join("pack")
    }

    fn file(&self, name: &str, extension: &str) -> Utf8PathBuf {
        self.packs().join(format!("pack-{name}.{extension}"))
    }
}
