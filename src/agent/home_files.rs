//! The instructions and skills that an agent finds in its home folder in the sandbox.

use std::path::Path;

use anyhow::Result;
use camino::Utf8Path;

use super::user_config::UserConfig;
use crate::config;
use crate::ecosystems;
use crate::git::{Commit, Mode, Repo};
use crate::sandbox::HomeFile;
use crate::secret::{self, Secret};
use crate::support::paths::Portable;
use crate::support::{console, error, os, text};

const BASE_SKILLS: [&str; 5] =
    [".agents/skills", ".claude/skills", ".codex/skills", ".gemini/skills", ".opencode/skills"];
const MAX_BYTES: u64 = 32 << 20;
const MAX_DEPTH: usize = 10;

/// The user's instructions and skills, for the folder `into`. Later files replace earlier ones.
pub fn of_user(user: &UserConfig, into: &Utf8Path, with_login: bool) -> Result<Vec<HomeFile>> {
    let mut collector = Collector { files: Vec::new(), size: 0, known: secret::of_host() };
    for name in user.instructions.iter().chain(&["skills"]) {
        collector.add(&user.folder.join(name), &into.slash(name), 0)?;
    }
    collector.add(config::home()?.slash("skills").as_ref(), &into.slash("skills"), 0)?;
    if with_login && let Ok(login) = std::fs::read(user.folder.join(user.login_file)) {
        collector.files.push(HomeFile::new(into.slash(user.login_file), login));
    }
    Ok(collector.files)
}

/// The base branch's skills, whichever agent they were written for.
pub fn base_skills(repo: &Repo, base: &Commit, into: &Utf8Path) -> Result<Vec<HomeFile>> {
    let mut listed = repo.files(&base.tree, &BASE_SKILLS.map(Utf8Path::new))?;
    listed.retain(|(_, blob)| blob.is_file());
    let files = repo.contents(listed.clone())?.into_iter().zip(listed);
    let moved = files.map(|((path, content), (_, blob))| HomeFile {
        path: path.iter().skip(1).fold(into.to_owned(), |folder, part| folder.slash(part)),
        content,
        is_executable: blob.mode == Mode::Executable,
    });
    Ok(moved.collect())
}

/// Gathers files from this machine, up to a size, and leaves out any that holds a credential.
struct Collector {
    files: Vec<HomeFile>,
    size: u64,
    known: Vec<Secret>,
}

impl Collector {
    /// Adds a file or a folder. Links are followed, since skills are often linked in. Hidden files,
    /// such as `.env`, stay behind.
    fn add(&mut self, from: &Path, to: &Utf8Path, depth: usize) -> Result<()> {
        let Ok(metadata) = from.metadata() else { return Ok(()) };
        if metadata.is_dir() && depth < MAX_DEPTH {
            for entry in from.read_dir()?.flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                if !name.starts_with('.')
                    && !ecosystems::lists(|names| names.dependency_folders, &name)
                {
                    self.add(&entry.path(), &to.slash(name), depth + 1)?;
                }
            }
        } else if metadata.is_file() {
            self.size += metadata.len();
            if self.size > MAX_BYTES {
                return Err(error::usage(
                    format!(
                        "with {}, your skills are over {} MiB",
                        from.display(),
                        MAX_BYTES >> 20
                    ),
                    "Move the large files out of the skills folders.",
                ));
            }
            let mut content = std::fs::read(from)?;
            if let Some(found) = secret::find(&text::decode(&content), &self.known).first() {
                let path = from.display();
                let kind = found.kind;
                console::progress(format_args!(
                    "warning: {path} holds {kind}, so the agent does not get it"
                ));
                return Ok(());
            }
            let is_executable = os::is_executable(&metadata, &content);
            if is_executable && let Ok(script) = str::from_utf8(&content) {
                // Linux would take a carriage return for part of the interpreter's name.
                content = script.replace("\r\n", "\n").into();
            }
            self.files.push(HomeFile { path: to.to_owned(), content, is_executable });
        }
        Ok(())
    }
}
