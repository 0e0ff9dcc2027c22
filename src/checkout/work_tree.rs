//! The folder with an `openspec/` that a command runs in, and the change that it is about.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use xshell::{Shell, cmd};

use crate::adoption::{self, Fix, ignore};
use crate::change::{CHANGES_DIR, ChangeId};
use crate::config::{Naming, POLICY_PATH};
use crate::git::Repo;
use crate::openspec::tasks::{self, Task};
use crate::openspec::{self, Disk, SPECS_DIR, archive};
use crate::support::paths::Portable;
use crate::support::process::Process;
use crate::support::{console, error, text};

const FOLDER: &str = "openspec";
const CONFIG_PATH: &str = "openspec/config.yaml";
const MAX_LISTED: usize = 10;
const START_ONE: &str = "Start a change with `asdlc new \"<what you want>\"`.";

pub struct WorkTree {
    pub root: Utf8PathBuf,
    repo: OnceLock<Option<Repo>>,
}

impl WorkTree {
    pub fn of(repo: &Repo) -> WorkTree {
        WorkTree { root: repo.dir().to_owned(), repo: Some(repo.clone()).into() }
    }

    /// The nearest folder, from the current one upwards, that has an `openspec/`.
    pub fn find() -> Result<WorkTree> {
        let here = std::env::current_dir().context("cannot tell the current folder")?;
        let here = Utf8PathBuf::try_from(here).context("the current folder's name is not UTF-8")?;
        // A source folder may be called openspec too, so one with OpenSpec's layout comes first.
        let nearest_with = |names: &[&str]| {
            let mut ancestors = here.ancestors();
            ancestors.find(|dir| names.iter().any(|it| dir.slash("openspec").slash(it).exists()))
        };
        let root = nearest_with(&["changes", "specs", "config.yaml", "config.yml"])
            .or_else(|| nearest_with(&["."]));
        if let Some(root) = root {
            return Ok(WorkTree { root: root.to_owned(), repo: OnceLock::new() });
        }
        if let Ok(Some(repo)) = Repo::discover(&here) {
            WorkTree::of(&repo).check_checked_out(&[FOLDER.into()])?;
        }
        Err(error::usage(
            format!("there is no openspec/ folder in {here} or above it"),
            "Run `asdlc init` at the root of the repository.",
        ))
    }

    /// Fails if a sparse checkout leaves out a file at or below `paths`, which would pass for
    /// missing.
    pub fn check_checked_out(&self, paths: &[Utf8PathBuf]) -> Result<()> {
        let Some(repo) = self.repo() else { return Ok(()) };
        let left_out = repo.left_out(&Vec::from_iter(paths.iter().map(|it| self.in_repo(it))))?;
        let Some(first) = left_out.first() else { return Ok(()) };
        let root = self.in_repo("".as_ref());
        let top =
            |path: &Utf8PathBuf| Some(root.slash(path.strip_prefix(&root).ok()?.iter().next()?));
        let folders = BTreeSet::from_iter(left_out.iter().filter_map(top));
        let folders = Vec::from_iter(folders.iter().map(|folder| folder.as_str())).join(" ");
        Err(error::usage(
            format!("this checkout is sparse, and leaves out {first}"),
            format!("At the repository's root, run `git sparse-checkout add {folders}`."),
        ))
    }

    pub fn files(&self) -> Disk {
        Disk::new(&self.root)
    }

    /// The names in the work tree's policy, which is good enough for a hint or a default.
    pub fn naming(&self) -> Naming {
        let policy = std::fs::read(self.root.slash(POLICY_PATH)).ok();
        Naming::of_policy(policy.as_deref()).unwrap_or_default()
    }

    pub fn tasks(&self, id: &ChangeId) -> Vec<Task> {
        let bytes = std::fs::read(self.root.slash(id.file("tasks.md"))).unwrap_or_default();
        tasks::parse(&text::decode(&bytes))
    }

    /// Writes a file whole, unless one is there, and sees that the next commit can hold it. Says
    /// whether it did.
    pub fn create(&self, path: &Utf8Path, content: &[u8]) -> Result<bool> {
        if self.root.slash(path).symlink_metadata().is_ok() {
            return Ok(false);
        }
        if let Some(change) = ChangeId::of_path(path).filter(|it| !self.is_active(it)) {
            self.prepare_for(&change)?;
        }
        self.write_new(path, content)?;
        if let Some(repo) = self.repo() {
            stage_ignored(repo, ignore::ignored(repo, &[self.in_repo(path)])?)?;
        }
        Ok(true)
    }

    /// Edits the project's own files, so that `change` breaks no build and git ignores none of it.
    /// Gives the files that it edited.
    pub fn prepare_for(&self, change: &ChangeId) -> Result<Vec<&'static str>> {
        self.check_checked_out(&[change.dir(), SPECS_DIR.into(), CONFIG_PATH.into()])?;
        let mut edited = self.apply(adoption::build_fixes_in_work_tree)?;
        edited.extend(self.keep_in_git(&ignore::examples(change))?);
        Ok(edited)
    }

    /// Edits `.gitignore`, if it would hide one of these `paths` in `openspec/`.
    pub fn keep_in_git(&self, paths: &[Utf8PathBuf]) -> Result<Vec<&'static str>> {
        let paths = Vec::from_iter(paths.iter().map(|path| self.in_repo(path)));
        self.apply(|repo| Ok(Vec::from_iter(ignore::fix_in_work_tree(repo, &paths)?)))
    }

    fn apply(&self, find: impl Fn(&Repo) -> Result<Vec<Fix>>) -> Result<Vec<&'static str>> {
        let is_at_root = self.in_repo(FOLDER.as_ref()) == FOLDER;
        let Some(repo) = self.repo().filter(|_| is_at_root) else { return Ok(Vec::new()) };
        let fixes = find(repo)?;
        for fix in &fixes {
            fix.write(&self.root)?;
            console::progress(format_args!(
                "Edited {}, or {}. Commit it too.",
                fix.path, fix.reason
            ));
            stage_ignored(repo, ignore::ignored(repo, &[fix.path.into()])?)?;
        }
        Ok(fixes.iter().map(|fix| fix.path).collect())
    }

    /// Stages the specs at or below `paths` that `git add` would pass over.
    pub fn stage_hidden_specs(&self, paths: &[&Utf8Path]) -> Result<()> {
        let Some(repo) = self.repo() else { return Ok(()) };
        let paths = Vec::from_iter(paths.iter().map(|path| self.in_repo(path)));
        stage_ignored(repo, ignore::hidden_specs(repo, &paths)?)
    }

    /// The repository. `None` without git, or outside a repository.
    pub fn repo(&self) -> Option<&Repo> {
        self.repo.get_or_init(|| Repo::discover(&self.root).ok().flatten()).as_ref()
    }

    /// `path` from the repository's root, which can lie above the project's.
    pub fn in_repo(&self, path: &Utf8Path) -> Utf8PathBuf {
        let root = self.root.canonical().unwrap_or_else(|_| self.root.clone());
        let folder = self.repo().and_then(|repo| root.strip_prefix(repo.dir()).ok());
        // Git does not look behind a link.
        let followed = openspec::links::followed(&root, path);
        let real = followed.as_ref().zip(self.repo()).map(|(it, repo)| it.strip_prefix(repo.dir()));
        match (real, folder) {
            (Some(Ok(real)), _) => real.to_owned(),
            (_, Some(folder)) => folder.slash(path),
            (_, None) => path.to_owned(),
        }
    }

    fn write_new(&self, path: &Utf8Path, content: &[u8]) -> Result<()> {
        let target = self.root.slash(path);
        let write = || {
            let folder = target.parent().expect("a file is in a folder");
            std::fs::create_dir_all(folder)?;
            let mut file =
                tempfile::Builder::new().make_in(folder, |it| std::fs::File::create_new(it))?;
            file.write_all(content)?;
            std::io::Result::Ok(file.persist_noclobber(&target)?)
        };
        let failed = |cause| {
            error::usage(format!("cannot write {path}: {cause}"), "Move away what is in its way.")
        };
        write().map(drop).map_err(failed)
    }

    /// The active change that is given, else the current branch's, else the only one.
    pub fn change(&self, given: Option<&str>) -> Result<ChangeId> {
        let id = self.intended_change(given)?;
        if self.is_active(&id) { Ok(id) } else { Err(self.not_active(id.as_str())) }
    }

    /// As `change`, but the change need not exist.
    pub fn intended_change(&self, given: Option<&str>) -> Result<ChangeId> {
        if let Some(given) = given {
            // Shell completion gives the folder's path.
            let name = given.trim_end_matches('/');
            let name = name.rsplit_once("changes/").map_or(name, |(_, name)| name);
            return ChangeId::existing(name).ok_or_else(|| self.not_active(given));
        }
        if let Some(id) = self.change_of_branch() {
            return Ok(id);
        }
        match &openspec::active_changes(&self.files())[..] {
            [only] => Ok(only.clone()),
            [] => {
                self.check_checked_out(&[CHANGES_DIR.into()])?;
                Err(error::usage(format!("{CHANGES_DIR} has no active change"), START_ONE))
            }
            several => {
                let listed = Vec::from_iter(several.iter().take(MAX_LISTED).map(ChangeId::as_str));
                let more = if several.len() > MAX_LISTED { ", ..." } else { "" };
                Err(error::usage(
                    format!("{} changes are active, and none was named", several.len()),
                    format!("Add the id of one: {}{more}", listed.join(", ")),
                ))
            }
        }
    }

    pub fn is_active(&self, id: &ChangeId) -> bool {
        self.root.slash(id.dir()).symlink_metadata().is_ok_and(|it| it.is_dir())
    }

    /// The current branch's change. Without git, or outside a repository, there is none.
    fn change_of_branch(&self) -> Option<ChangeId> {
        let sh = Shell::new().ok()?;
        let root = &self.root;
        let output = Process::new(cmd!(sh, "git -C {root} symbolic-ref --quiet HEAD")).output();
        let branch = output.ok()?.answer()?;
        let branch = branch.strip_prefix("refs/heads/")?;
        let (id, track) =
            ChangeId::of_plain_branch(branch).or_else(|| self.naming().change_of(branch))?;
        // A template can fit any branch at all.
        (branch == id.branch(track) || self.is_active(&id)).then_some(id)
    }

    fn not_active(&self, name: &str) -> anyhow::Error {
        let files = self.files();
        if let Some(id) = ChangeId::existing(name) {
            if let Err(sparse) = self.check_checked_out(&[id.dir()]) {
                return sparse;
            }
            if self.root.slash(id.dir()).is_symlink() {
                let message = format!("{} is a symbolic link, which cannot be a change", id.dir());
                return error::usage(message, "Replace the link with the folder itself.");
            }
            if let Some(folder) = archive::find(&files, &id) {
                return error::usage(format!("`{id}` is finished: it is in {folder}"), START_ONE);
            }
        }
        let active = openspec::active_changes(&files);
        let next_step = match text::nearest(name, active.iter().map(ChangeId::as_str)) {
            Some(nearest) => format!("The nearest is `{nearest}`."),
            None => START_ONE.to_owned(),
        };
        error::usage(format!("there is no change `{name}` in {CHANGES_DIR}"), next_step)
    }
}

fn stage_ignored(repo: &Repo, paths: Vec<Utf8PathBuf>) -> Result<()> {
    ignore::stage(repo, &paths)?;
    for path in paths {
        console::progress(format_args!("Staged {path}, which git would ignore."));
    }
    Ok(())
}
