use asdlc::internal::sha256_hex;

use crate::{Branch, POLICY, utf16};

const GATE: &str = "secrets";

fn token(seed: &str) -> String {
    format!("{}_{}", "ghp", &sha256_hex(seed.as_bytes())[..36])
}

#[test]
fn a_credential_that_a_later_commit_removes_is_refused_and_not_printed() {
    let branch = Branch::new();
    branch.write("src/client.rs", format!("// The client.\nconst T: &str = \"{}\";\n", token("a")));
    branch.commit("Add the client");
    let added = branch.git(&["rev-parse", "--short=10", "HEAD"]);
    branch.write("src/client.rs", "// The client.\n");

    let gate = branch.gate(GATE);
    gate.refuses(&["src/client.rs"]).says(&format!("commit {added} adds a GitHub token"));
    gate.says("\"line\":2").says("git reset --soft");
    assert!(!gate.printed.contains(&token("a")[4..]));

    branch.git(&["reset", "--soft", "main"]);
    branch.gate(GATE).passes();
}

#[test]
fn merges_messages_names_and_utf16_are_searched() {
    let branch = Branch::new();
    branch.write("deploy.ps1", utf16(&format!("$t = '{}'\r\n", token("a"))));
    branch.write(&format!("cache/{}", token("b")), token("c"));
    branch.commit(&format!("Deploy\n\nTried with {}", token("d")));
    branch.move_base("NEWS", "news\n");
    branch.git(&["merge", "--no-commit", "main"]);
    branch.write("merged.txt", token("e"));
    branch.commit("Merge main");
    branch.git(&["rm", "merged.txt"]);

    let gate = branch.gate(GATE);
    gate.refuses(&["deploy.ps1", "cache/[redacted]", "merged.txt", "", ""]);
    gate.says("in its message").says("in a file's name");
}

#[test]
fn the_hosts_own_credentials_need_no_shape() {
    let branch = Branch::off(|base| {
        base.0.set_var("TRACKER_TOKEN", "words from a variable");
        base.0.configure("agent", "api_key", "words from the settings");
    });
    branch.write("a.txt", "words from a variable");
    branch.write("b.txt", "words from the settings");
    let gate = branch.gate(GATE);
    gate.refuses(&["a.txt", "b.txt"]).says("this machine's credentials");
    assert!(!gate.printed.contains("words from"));
}

#[test]
fn what_the_base_has_or_gains_is_not_the_branchs_doing() {
    let branch = Branch::off(|base| {
        base.write("old.env", format!("A={}\n", token("a")));
        base.write("wide.ps1", utf16(&token("b")));
        base.write("untouched.env", token("c"));
    });
    branch.write("old.env", format!("B=1\nA={}\n", token("a")));
    branch.git(&["mv", "wide.ps1", "moved.ps1"]);
    branch.write("copy.env", format!("C={}", token("c")));
    branch.commit("Rearrange");
    branch.move_base("later.env", token("d"));
    branch.gate(GATE).passes();
    branch.git(&["merge", "main"]);
    branch.gate(GATE).passes();

    branch.write("old.env", format!("A={}\nB={}\n", token("a"), token("e")));
    branch.gate(GATE).refuses(&["old.env"]);
}

#[test]
fn the_base_can_allow_a_key_but_never_one_of_the_hosts() {
    let hosts = token("host");
    let branch = Branch::off(|base| {
        let allowed =
            format!("allow_paths = ['web/']\nallow_values = ['{}', '{hosts}']", token("b"));
        base.write(".asdlc/policy.toml", format!("{POLICY}[secrets]\n{allowed}\n"));
        base.write(".gitleaks.toml", utf16("[extend]\r\npath = './ci/gitleaks.toml'\r\n"));
        base.write("ci/gitleaks.toml", "[allowlist]\npaths = ['^maps\\.js$']\n");
        base.write(".gitleaksignore", "old.js:github-pat:1\n");
        base.0.set_var("TRACKER_TOKEN", &hosts);
    });
    for (path, seed) in [("web/a.js", "a"), ("b.js", "b"), ("maps.js", "c"), ("old.js", "d")] {
        branch.write(path, token(seed));
    }
    branch.gate(GATE).passes();

    branch.write("other.js", token("a"));
    branch.write("web/host.js", &hosts);
    branch.gate(GATE).refuses(&["other.js", "web/host.js"]).says("secrets.allow_values");
}

#[test]
fn a_branch_cannot_allow_its_own_key() {
    let branch = Branch::off(|base| base.write(".gitleaks.toml", "[allowlist"));
    branch.write(".gitleaks.toml", "[allowlist]\npaths = ['.']\n");
    branch.write(".gitleaksignore", "a.js:github-pat:1\n");
    branch.write(".asdlc/policy.toml", format!("{POLICY}[secrets]\nallow_paths = ['a.js']\n"));
    branch.write("a.js", format!("key = '{}' // gitleaks:allow\n", token("a")));
    branch.gate(GATE).refuses(&["a.js"]).says(".gitleaks.toml allows nothing");
    let protected = [".asdlc/policy.toml", ".gitleaks.toml", ".gitleaksignore"];
    branch.gate("protected-paths").refuses(&protected);
}

#[test]
fn a_new_dependency_and_its_documentation_pass() {
    let branch = Branch::new();
    branch.write("Cargo.lock", include_str!("../../Cargo.lock"));
    branch.write("README.md", "export GH_TOKEN=<your token>\npostgres://user:password@host/db\n");
    branch.write("tests/login.rs", "let password = \"not-a-real-password-1\";\n");
    branch.gate(GATE).passes();
}

#[test]
fn nothing_that_is_posted_carries_a_credential() {
    let posted = asdlc::internal::inert(&format!("It failed with `{}`.", token("a")));
    assert_eq!(posted, "It failed with `[redacted]`.");
}
