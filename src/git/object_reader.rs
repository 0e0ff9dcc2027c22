//! Reads objects through a git that stays running.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use anyhow::{Context, Result, bail};
use asdlc_guest::streams::read_tail;

use crate::support::process::Process;
use crate::support::text;

/// A running `git cat-file`, which ends when this is dropped.
pub struct ObjectReader {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl ObjectReader {
    pub const ARGUMENTS: [&str; 3] = ["cat-file", "-z", "--batch=%(objectsize)"];

    /// `git` must have [`Self::ARGUMENTS`].
    pub fn start(git: Process) -> Result<ObjectReader> {
        let mut child = git.stream()?;
        let replies =
            BufReader::with_capacity(64 << 10, child.stdout.take().expect("stdout is piped"));
        Ok(ObjectReader { child, replies })
    }

    /// The content of each object in `request`, where a NUL ends each name.
    pub fn read(&mut self, request: &str) -> Result<Vec<Option<Vec<u8>>>> {
        let mut stdin = self.child.stdin.as_ref().expect("stdin is piped");
        let contents = std::thread::scope(|scope| {
            // Git answers as it reads, so both pipes could fill.
            scope.spawn(move || stdin.write_all(request.as_bytes()));
            let names = request.split_terminator('\0');
            names.map(|name| next_object(&mut self.replies, name)).collect::<Result<_>>()
        });
        contents.with_context(|| {
            let _ = self.child.kill();
            let said = read_tail(self.child.stderr.take().expect("stderr is piped"), 2000);
            format!("`git cat-file` failed: {}", text::decode(&said).trim())
        })
    }
}

fn next_object(replies: &mut impl BufRead, name: &str) -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    if replies.read_until(b'\n', &mut line)? == 0 {
        bail!("it ended early");
    }
    let Ok(size) = text::decode(&line).trim_end().parse::<usize>() else {
        // In place of a size, git repeats a missing name, or gives a submodule's commit.
        let is_echo = format!("{name} missing\n").as_bytes().starts_with(&line);
        for _ in name.matches('\n').filter(|_| is_echo) {
            replies.read_until(b'\n', &mut line)?;
        }
        return Ok(None);
    };
    let mut content = vec![0; size];
    replies.read_exact(&mut content)?;
    replies.read_exact(&mut [0])?;
    Ok(Some(content))
}

impl Drop for ObjectReader {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use camino::Utf8PathBuf;

    use crate::git::{Edit, Repo};

    #[test]
    fn one_reader_sees_new_objects_and_keeps_its_place_after_missing_ones() {
        let folder = tempfile::tempdir().unwrap();
        let dir = Utf8PathBuf::try_from(folder.path().join("mirror")).unwrap();
        let repo = Repo::mirror(&dir, "nowhere").unwrap();
        let empty = repo.git(["mktree"]).unwrap().line().unwrap().parse().unwrap();
        assert_eq!(repo.read(&empty, "a".as_ref()).unwrap(), None);

        let tree = repo.edit(&empty, [Edit::Write("a\nb".into(), vec![7; 200_000])]).unwrap();
        let names =
            ["gone\n12\n", "a\nb"].repeat(50).into_iter().map(|path| format!("{tree}:{path}"));
        let sizes = repo.read_all(names).unwrap().into_iter().map(|it| it.map(|bytes| bytes.len()));
        assert_eq!(sizes.collect::<Vec<_>>(), [None, Some(200_000)].repeat(50));
    }
}
