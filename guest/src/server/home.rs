//! Writes the host's files into the sandbox's home folder.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;

use crate::protocol::FileHeader;

/// Writes each file for its owner alone. `contents` holds them one after the other.
pub fn write_files(home: &Utf8Path, headers: &[FileHeader], mut contents: &[u8]) -> Result<()> {
    let home = home.canonicalize_utf8()?;
    for header in headers {
        let content = contents.split_off(..header.size).context("the files are cut short")?;
        write_file(&home, header, content)
            .with_context(|| format!("cannot write {} in the home folder", header.path))?;
    }
    Ok(())
}

fn write_file(home: &Utf8Path, header: &FileHeader, content: &[u8]) -> Result<()> {
    // An earlier program may have left a link in the way, so each folder is checked before use.
    let mut folder = home.to_owned();
    for name in header.path.parent().into_iter().flatten() {
        folder.push(name);
        if !folder.exists() {
            fs::create_dir(&folder)?;
        }
        ensure!(folder.canonicalize()?.starts_with(home), "{folder} leads out of it");
    }
    let path = folder.join(header.path.file_name().context("it has no name")?);
    if path.symlink_metadata().is_ok() {
        fs::remove_file(&path)?;
    }
    let mode = if header.is_executable { 0o700 } else { 0o600 };
    let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    Ok(file.write_all(content)?)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn header(path: &str, size: usize) -> FileHeader {
        FileHeader { path: path.into(), size, is_executable: path.contains("bin/") }
    }

    #[test]
    fn files_replace_what_was_there_and_stay_inside_the_home_folder() {
        let root = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(root.path()).unwrap();
        let home = root.join("home");
        fs::create_dir(&home).unwrap();
        fs::write(root.join("outside"), "kept").unwrap();
        symlink(root.join("outside"), home.join("settings")).unwrap();
        symlink(root, home.join("link")).unwrap();

        write_files(&home, &[header("settings", 2), header("a/bin/tool", 3)], b"abcde").unwrap();
        for (path, content, mode) in [("settings", "ab", 0o600), ("a/bin/tool", "cde", 0o700)] {
            assert_eq!(fs::read_to_string(home.join(path)).unwrap(), content);
            assert_eq!(home.join(path).metadata().unwrap().permissions().mode() & 0o777, mode);
        }
        for path in ["link/outside", "../outside", root.join("outside").as_str()] {
            assert!(write_files(&home, &[header(path, 1)], b"x").is_err(), "{path}");
        }
        assert_eq!(fs::read_to_string(root.join("outside")).unwrap(), "kept");
    }
}
