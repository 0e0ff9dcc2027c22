//! Walks and removes folders whose permissions a test or a tool may have taken away.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Calls `enter` for `path`, and for what a folder holds if that says yes. No link is followed.
pub fn visit(path: &Path, enter: &mut impl FnMut(&Path, &Metadata) -> bool) {
    // A trailing slash would make the system follow a link.
    let path = path.components().as_path();
    let Ok(metadata) = path.symlink_metadata() else { return };
    if enter(path, &metadata) && metadata.is_dir() {
        for entry in path.read_dir().into_iter().flatten().flatten() {
            visit(&entry.path(), enter);
        }
    }
}

/// Lets the owner write in each folder, and read each file. Other users' files stay as they are.
pub fn grant_access(path: &Path) {
    visit(path, &mut |path, metadata| {
        let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
        let mode = metadata.permissions().mode();
        if !metadata.is_symlink() && mode & needed != needed {
            let _ = fs::set_permissions(path, Permissions::from_mode(mode | needed));
        }
        true
    });
}

/// Removes a file or a whole folder, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    let path = path.components().as_path();
    let remove = || match path.symlink_metadata() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    };
    remove().or_else(|_| {
        grant_access(path.parent().unwrap_or(path));
        remove().map_err(|cause| {
            io::Error::new(cause.kind(), format!("cannot remove {}: {cause}", path.display()))
        })
    })
}
