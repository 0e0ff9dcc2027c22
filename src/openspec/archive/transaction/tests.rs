use std::collections::BTreeMap;

use super::*;
use crate::openspec::Disk;
use crate::openspec::archive::{Options, plan};
use crate::openspec::tests::{DATE, RETIRING, added, block, id, living};

const EDITED: &str = "openspec/specs/edited/spec.md";

/// Every file with its bytes, and every folder.
type Tree = BTreeMap<Utf8PathBuf, Option<Vec<u8>>>;

struct Project {
    root: Utf8PathBuf,
    _folder: tempfile::TempDir,
}

impl Project {
    /// A project whose change edits one spec, creates one and retires one. Merging it twice would be
    /// refused.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8PathBuf::try_from(folder.path().to_owned()).unwrap();
        let chain = "## RENAMED Requirements\nFROM: ### Requirement: B\nTO: ### Requirement: C\n\
            FROM: ### Requirement: A\nTO: ### Requirement: B\n";
        let files = [
            ("specs/edited/spec.md", living(&[block("A"), block("B")])),
            ("specs/old/gone/spec.md", living(&[block("A")])),
            ("changes/archive/2020-01-01-first/tasks.md", String::new()),
            ("changes/retry/.openspec.yaml", RETIRING.into()),
            ("changes/retry/specs/edited/spec.md", chain.into()),
            ("changes/retry/specs/new/born/spec.md", added(&block("A"))),
            (
                "changes/retry/specs/old/gone/spec.md",
                "## REMOVED Requirements\n### Requirement: A".into(),
            ),
        ];
        for (path, text) in files {
            let path = root.join("openspec").join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Project { root, _folder: folder }
    }

    fn begin(&self) -> Transaction {
        Transaction::begin(&self.root).unwrap()
    }

    fn plan(&self) -> Plan {
        plan(&Disk::new(&self.root), &id(), DATE, Options::default()).unwrap()
    }

    fn steps(&self) -> Vec<Step> {
        self.begin().commit_steps(&self.plan()).unwrap()
    }

    fn killed_after(steps: usize) -> Self {
        let project = Project::new();
        let taken = &project.steps()[..steps];
        project.begin().run(taken).unwrap();
        project
    }

    fn archived(self) -> Tree {
        let transaction = self.begin();
        transaction.recover().unwrap();
        if self.root.join(id().dir()).exists() {
            transaction.commit(&self.plan()).unwrap();
        }
        self.tree()
    }

    fn tree(&self) -> Tree {
        let mut tree = Tree::new();
        let mut folders = vec![self.root.clone()];
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir_utf8().unwrap() {
                let path = entry.unwrap().into_path();
                tree.insert(path.strip_prefix(&self.root).unwrap().into(), fs::read(&path).ok());
                folders.extend(path.is_dir().then_some(path));
            }
        }
        tree
    }
}

fn steps_before_the_move() -> usize {
    let is_the_move = |step: &Step| matches!(step, Step::Move { from, .. } if *from == id().dir());
    Project::new().steps().iter().position(is_the_move).unwrap()
}

#[test]
fn a_run_killed_after_any_step_recovers_to_all_or_nothing() {
    let before = Project::new().tree();
    let after = Project::new().archived();
    assert_ne!(before, after);
    for taken in 0..=Project::new().steps().len() {
        let project = Project::killed_after(taken);
        project.begin().recover().unwrap();
        let expected = if taken <= steps_before_the_move() { &before } else { &after };
        assert_eq!(&project.tree(), expected, "recovered after {taken} steps");
        assert_eq!(project.archived(), after, "finished after {taken} steps");
    }
}

#[test]
fn a_run_killed_while_it_recovers_is_finished_too() {
    let after = Project::new().archived();
    let killed = || Project::killed_after(steps_before_the_move());
    let (_, steps) = killed().begin().recovery_steps().unwrap();
    for taken in 0..=steps.len() {
        let project = killed();
        project.begin().run(&steps[..taken]).unwrap();
        assert_eq!(project.archived(), after, "after {taken} steps");
    }
}

#[test]
fn a_step_that_fails_undoes_the_ones_before_it() {
    let project = Project::new();
    let plan = project.plan();
    fs::write(project.root.join(&plan.target), "in the way").unwrap();
    let before = project.tree();
    let error = project.begin().commit(&plan).unwrap_err();
    assert!(error.to_string().contains(plan.target.as_str()), "{error}");
    assert_eq!(project.tree(), before);
}

#[test]
fn recovery_keeps_an_edit_made_after_the_kill() {
    let project = Project::killed_after(steps_before_the_move());
    fs::write(project.root.join(EDITED), "an hour's work").unwrap();
    let before = project.tree();
    let error = project.begin().recover().unwrap_err();
    assert!(error.to_string().contains("edited/spec.md was edited since"), "{error}");
    assert_eq!(project.tree(), before);
}

#[test]
fn a_record_that_names_anything_but_a_spec_is_not_followed() {
    let outside = format!("openspec/specs/..{}../spec.md", std::path::MAIN_SEPARATOR);
    for path in ["README.md", &outside, "openspec/specs/a/notes.md"] {
        let project = Project::new();
        let spec = SavedSpec { path: path.into(), old_bytes: Some(vec![1]), new_digest: None };
        let record = UndoRecord { change: id().to_string(), specs: vec![spec] };
        fs::write(project.root.join(RECORD), serde_json::to_vec(&record).unwrap()).unwrap();
        assert!(project.begin().recover().unwrap_err().to_string().contains("is damaged"));
        assert!(!project.root.join(path).exists());
    }
}

#[test]
#[cfg(unix)]
fn nothing_is_written_through_a_link() {
    let project = Project::new();
    fs::create_dir(project.root.join("elsewhere")).unwrap();
    std::os::unix::fs::symlink("../../elsewhere", project.root.join("openspec/specs/new")).unwrap();
    let before = project.tree();
    let error = project.begin().commit(&project.plan()).unwrap_err();
    assert!(error.to_string().contains("openspec/specs/new is a symbolic link"), "{error}");
    assert_eq!(project.tree(), before);
}

#[test]
#[cfg(unix)]
fn a_spec_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new();
    let path = project.root.join(EDITED);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    project.begin().commit(&project.plan()).unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
