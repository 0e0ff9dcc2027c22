//! Projects whose OpenSpec folders are symbolic links.

use std::fs;
use std::os::unix::fs::symlink;

use crate::project::{Project, files_below};

const FOLDERS: [&str; 3] = ["openspec", "openspec/specs", "openspec/changes"];

#[test]
fn a_folder_may_lead_elsewhere_in_the_repository() {
    for folder in FOLDERS {
        let project = Project::sample();
        assert!(project.command("git").args(["init", "-q"]).status().unwrap().success());
        fs::rename(project.path(folder), project.path("docs")).unwrap();
        let up = "../".repeat(folder.matches('/').count());
        symlink(format!("{up}docs"), project.path(folder)).unwrap();

        for command in ["lint --all", "archive retry", "new Refunds"] {
            let run = project.asdlc(command);
            assert_eq!(run.code, 0, "{folder}: {}", run.shown());
        }
        let living = fs::read_to_string(project.path("openspec/specs/pay/spec.md")).unwrap();
        assert!(living.contains("### Requirement: Retry") && project.path(folder).is_symlink());
    }
}

#[test]
fn nothing_is_read_or_written_outside_the_repository() {
    for folder in FOLDERS {
        let project = Project::sample();
        let outside = tempfile::tempdir().unwrap();
        let target = outside.path().join("moved");
        fs::rename(project.path(folder), &target).unwrap();
        symlink(&target, project.path(folder)).unwrap();
        let before = files_below(&target);

        for command in ["lint --all", "archive retry", "new Refunds"] {
            let run = project.asdlc(command);
            let refusal = format!("{folder} is a symbolic link that does not end among");
            assert!(run.code == 2 && run.stderr.contains(&refusal), "{}", run.shown());
        }
        assert_eq!(files_below(&target), before);
    }
}
