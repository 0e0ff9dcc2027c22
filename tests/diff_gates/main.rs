//! The gates that read the diff, and the repository's own checks, through `asdlc verify`.

mod diff_hygiene;
mod project_checks;
mod protected_paths;
mod secrets;

use std::ops::Deref;

use serde_json::Value;
use xtask::world::{Sample, World};

const PROPOSAL: &str = "openspec/changes/retry/proposal.md";
/// These gates need no test results, so the suite is a command that does nothing.
const POLICY: &str = "[test]\ncommand = \"true\"\njunit = \"report.xml\"\n";

/// A checkout on `impl/retry`, whose spec is on `main`.
struct Branch(World);

impl Branch {
    /// `prepare` adds to what the base branch has.
    fn off(prepare: impl FnOnce(&mut Branch)) -> Branch {
        let mut branch = Branch(World::local(env!("CARGO_BIN_EXE_asdlc"), Sample::Rust));
        branch.write(".asdlc/policy.toml", POLICY);
        branch.write(PROPOSAL, "# Retry\n");
        prepare(&mut branch);
        branch.commit("Approve the spec");
        branch.git(&["switch", "-c", "impl/retry"]);
        branch
    }

    fn new() -> Branch {
        Branch::off(|_| {})
    }

    /// Commits to `main`, and comes back.
    fn move_base(&self, path: &str, content: impl AsRef<[u8]>) {
        self.git(&["switch", "main"]);
        self.write(path, content);
        self.commit("Move on");
        self.git(&["switch", "impl/retry"]);
    }

    fn link(&self, path: &str, target: &str) {
        let link = self.checkout().join(path);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, link).unwrap();
    }

    /// Commits the work tree, ignored files too, and gives one gate's result.
    fn gate(&self, id: &str) -> Gate {
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "--allow-empty", "-m", "Work"]);
        let run = self.run(&["verify", "retry", "--base", "main", "--json", "--no-container"]);
        let report = run.json();
        let gates = report["gates"].as_array().unwrap_or_else(|| panic!("{run}"));
        let result = gates.iter().find(|gate| gate["id"] == id).unwrap().clone();
        Gate { result, printed: format!("{}{}", run.stdout, run.stderr) }
    }
}

impl Deref for Branch {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

struct Gate {
    result: Value,
    printed: String,
}

impl Gate {
    /// One field of each finding of this severity.
    fn fields(&self, severity: &str, field: &str) -> Vec<&str> {
        let findings = self.result["findings"].as_array().unwrap().iter();
        let findings = findings.filter(|finding| finding["severity"] == severity);
        findings.map(|finding| finding[field].as_str().unwrap_or_default()).collect()
    }

    #[track_caller]
    fn passes(&self) -> &Self {
        assert_eq!(self.result["status"], "pass", "{:#}", self.result);
        self
    }

    /// The gate fails for these paths, and no others. An empty one stands for "no file".
    #[track_caller]
    fn refuses(&self, paths: &[&str]) -> &Self {
        let mut refused = self.fields("error", "path");
        let mut paths = paths.to_vec();
        refused.sort();
        paths.sort();
        assert_eq!(refused, paths, "{:#}", self.result);
        assert_eq!(self.result["status"], "fail");
        self
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.result.to_string().contains(words), "no {words:?} in {:#}", self.result);
        self
    }
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
