//! The outside programs that tests need, fetched by package name into one cache folder.
//!
//! Each has an accessor, which only looks, and a `fetch_` function, which skips what is there.
//! Nothing is installed into the system.

use std::{
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use xshell::{Shell, cmd};

/// The release of the `claude-agent-sdk` wheel, which bundles the Claude Code executable.
pub const CLAUDE_SDK_VERSION: &str = "0.2.205";

/// A newer linter has new rules, which must not fail an old commit.
const WORKFLOW_TOOLS: [&str; 4] =
    ["act=0.2.87", "actionlint=1.7.12", "shellcheck=0.11.0", "zizmor=1.23.1"];

/// Maven with its plug-ins and JUnit, and what else an image needs to be a sandbox and a database.
pub const JAVA_PACKAGES: &str = "default-jdk-headless maven libmaven-compiler-plugin-java \
    libmaven-resources-plugin-java libsurefire-java junit4 junit5 libpostgresql-jdbc-java \
    postgresql git base-files coreutils dash findutils grep mawk sed";

/// Test runners that asdlc has no code for, and that a policy brings in.
const OTHER_RUNNERS: &str = "cmake make php-cli php-mbstring php-xml phpunit";

/// The folder, outside the checkout, that holds everything fetched.
pub fn cache() -> Result<Utf8PathBuf> {
    let base = match env::var("XDG_CACHE_HOME") {
        Ok(dir) if !dir.is_empty() => Utf8PathBuf::from(dir),
        _ => {
            Utf8PathBuf::from(env::var("HOME").context("no cache folder: set HOME")?).join(".cache")
        }
    };
    Ok(base.join("asdlc-xtask"))
}

/// The GitHub CLI.
pub fn gh() -> Result<Utf8PathBuf> {
    on_path("gh").map_or_else(|| cached("gh", &["gh/bin/gh", "gh/usr/bin/gh"]), Ok)
}

/// The `bin` folder of a Python environment that has pytest, Django and Ruff.
pub fn pytest_bin() -> Result<Utf8PathBuf> {
    Ok(cached("pytest", &["pytest/bin/ruff"])?.with_file_name(""))
}

/// The Go toolchain.
pub fn go() -> Result<Utf8PathBuf> {
    on_path("go").map_or_else(|| cached("go", &["go/bin/go"]), Ok)
}

/// Node.js, in a version whose test runner takes reporters.
pub fn node() -> Result<Utf8PathBuf> {
    let is_recent = |node: &Utf8PathBuf| {
        let check = ["-e", "process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)"];
        std::process::Command::new(node).args(check).status().is_ok_and(|it| it.success())
    };
    on_path("node").filter(is_recent).map_or_else(|| cached("node", &["node/bin/node"]), Ok)
}

/// The pinned Claude Code. One on PATH is never used: it is the developer's own, at any version.
pub fn claude() -> Result<Utf8PathBuf> {
    let path = format!("claude-{CLAUDE_SDK_VERSION}/claude_agent_sdk/_bundled/claude");
    cached("Claude Code", &[&path])
}

/// Git's extension for large files.
pub fn git_lfs() -> Result<Utf8PathBuf> {
    on_path("git-lfs").map_or_else(|| cached("git-lfs", &["git-lfs/usr/bin/git-lfs"]), Ok)
}

/// What git makes and checks SSH signatures with.
pub fn ssh_keygen() -> Result<Utf8PathBuf> {
    on_path("ssh-keygen").map_or_else(fetched_ssh_keygen, Ok)
}

fn fetched_ssh_keygen() -> Result<Utf8PathBuf> {
    cached("ssh-keygen", &["openssh/usr/bin/ssh-keygen"])
}

/// The program that makes a Debian tree.
pub fn mmdebstrap() -> Result<Utf8PathBuf> {
    on_path("mmdebstrap")
        .map_or_else(|| cached("mmdebstrap", &["mmdebstrap/usr/bin/mmdebstrap"]), Ok)
}

/// The folder that holds act, actionlint, shellcheck and zizmor.
pub fn workflow_tools() -> Result<Utf8PathBuf> {
    Ok(cached("act", &["workflow-tools/bin/act"])?.with_file_name(""))
}

/// The root of a Debian tree that holds [`JAVA_PACKAGES`].
pub fn java_tree() -> Result<Utf8PathBuf> {
    cached("Maven", &["java/usr/bin/mvn"])?;
    Ok(cache()?.join("java"))
}

/// The folder that holds Jest and its dependencies, as `node_modules` would.
pub fn jest_modules() -> Result<Utf8PathBuf> {
    cached("Jest", &["jest/node_modules/.bin/jest"])?;
    Ok(cache()?.join("jest/node_modules"))
}

/// The folder that holds Mocha and its dependencies, as `node_modules` would.
pub fn mocha_modules() -> Result<Utf8PathBuf> {
    cached("Mocha", &["mocha/node_modules/.bin/mocha"])?;
    Ok(cache()?.join("mocha/node_modules"))
}

/// The folder that holds cmake, ctest, make and phpunit.
pub fn other_runners() -> Result<Utf8PathBuf> {
    Ok(cached("PHPUnit", &["other-runners/launchers/phpunit"])?.with_file_name(""))
}

pub fn fetch_other_runners() -> Result<Utf8PathBuf> {
    fetch("CMake and PHPUnit", other_runners, |sh| {
        let tree = Utf8PathBuf::try_from(sh.current_dir().join("other-runners"))?;
        // The C library has to be the one that goes with this machine's loader.
        unpack_debian_tree(sh, OTHER_RUNNERS, |name| !name.starts_with("libc6_"), &tree)?;
        let home = cache()?.join("other-runners");
        let extensions = ["xml", "dom", "xmlwriter", "mbstring", "tokenizer", "ctype"];
        let extensions = extensions.map(|name| format!("-d extension={name}")).join(" ");
        let phpunit = format!(
            "\"$usr\"/bin/php[0-9]* -n -d extension_dir=\"$(echo \"$usr\"/lib/php/20*)\" {extensions} \
             -d include_path=\"$usr/share/php\" \"$usr/bin/phpunit\""
        );
        let plain = ["cmake", "ctest", "make"].map(|name| (name, format!("\"$usr/bin/{name}\"")));
        for (name, program) in plain.into_iter().chain([("phpunit", phpunit)]) {
            let launcher = tree.join("launchers").join(name);
            let script = format!(
                "#!/bin/sh\nusr='{home}/usr'\nsystem=$(uname -m)-linux-gnu\n\
                 export LD_LIBRARY_PATH=\"$usr/lib/$system:$usr/../lib/$system\"\nexec {program} \"$@\"\n"
            );
            sh.write_file(&launcher, script)?;
            fs::set_permissions(launcher, fs::Permissions::from_mode(0o755))?;
        }
        Ok(fs::rename(tree, home)?)
    })
}

pub fn fetch_java_tree() -> Result<Utf8PathBuf> {
    fetch("Maven, a JDK and PostgreSQL", java_tree, |sh| {
        // PostgreSQL's compiler of queries is large, and optional.
        let is_wanted = |name: &str| !name.starts_with("libllvm") && !name.starts_with("libz3");
        let tree = Utf8PathBuf::try_from(sh.current_dir().join("java"))?;
        unpack_debian_tree(sh, JAVA_PACKAGES, is_wanted, &tree)?;
        make_links_relative(sh, &tree)?;
        symlink("../share/maven/bin/mvn", tree.join("usr/bin/mvn"))?;
        // Installing the JDK would make this archive, without which each JVM starts slowly.
        let java = tree.join("usr/lib/jvm/default-java/bin/java");
        cmd!(sh, "{java} -Xshare:dump").quiet().ignore_stdout().run()?;
        symlink("mawk", tree.join("usr/bin/awk"))?;
        Ok(fs::rename(tree, cache()?.join("java"))?)
    })
}

pub fn fetch_jest() -> Result<Utf8PathBuf> {
    fetch("Jest", jest_modules, |sh| unpack_node_program(sh, "jest"))
}

pub fn fetch_mocha() -> Result<Utf8PathBuf> {
    fetch("Mocha", mocha_modules, |sh| unpack_node_program(sh, "mocha"))
}

/// Makes `NAME/node_modules` in the cache from Debian's package, whose program has that name too.
fn unpack_node_program(sh: &Shell, name: &str) -> Result<()> {
    let tree = Utf8PathBuf::try_from(sh.current_dir().join(name))?;
    unpack_debian_tree(sh, name, |archive| archive.ends_with("_all.deb"), &tree)?;
    let modules = tree.join("node_modules");
    fs::rename(tree.join("usr/share/nodejs"), &modules)?;
    // Some of Debian's modules ask for a setting that only Debian's node has. grep fails if none does.
    const SETTING: &str = "process.config.variables.node_relative_path";
    for file in cmd!(sh, "grep -rlF {SETTING} {modules}").ignore_status().read()?.lines() {
        fs::write(file, fs::read_to_string(file)?.replace(SETTING, "'share/nodejs'"))?;
    }
    fs::create_dir_all(modules.join(".bin"))?;
    symlink(format!("../{name}/bin/{name}.js"), modules.join(".bin").join(name))?;
    Ok(fs::rename(tree, cache()?.join(name))?)
}

pub fn fetch_workflow_tools() -> Result<Utf8PathBuf> {
    fetch("act and the workflow linters", workflow_tools, |sh| {
        ensure!(on_path("micromamba").is_some(), "they come from conda-forge: install micromamba");
        let into = cache()?.join("workflow-tools");
        let names = WORKFLOW_TOOLS;
        Ok(cmd!(sh, "micromamba create -q -y -p {into} -c conda-forge {names...}").quiet().run()?)
    })
}

pub fn fetch_gh() -> Result<Utf8PathBuf> {
    fetch("gh", gh, |sh| {
        let into = cache()?.join("gh");
        if on_path("micromamba").is_none() {
            return unpack_debian_package(sh, "gh", &into);
        }
        install_from_conda_forge(sh, "gh", &into)
    })
}

pub fn fetch_go() -> Result<Utf8PathBuf> {
    fetch("go", go, |sh| install_from_conda_forge(sh, "go-nocgo", &cache()?.join("go")))
}

pub fn fetch_node() -> Result<Utf8PathBuf> {
    fetch("node", node, |sh| install_from_conda_forge(sh, "nodejs", &cache()?.join("node")))
}

pub fn fetch_pytest() -> Result<Utf8PathBuf> {
    fetch("pytest", pytest_bin, |sh| {
        let venv = cache()?.join("pytest");
        cmd!(sh, "python3 -m venv {venv}").quiet().run()?;
        Ok(cmd!(sh, "{venv}/bin/python3 -m pip install -q pytest django ruff").quiet().run()?)
    })
}

pub fn fetch_claude() -> Result<Utf8PathBuf> {
    fetch("Claude Code", claude, |sh| {
        let wheel = format!("claude-agent-sdk=={CLAUDE_SDK_VERSION}");
        cmd!(sh, "python3 -m pip install -q --no-deps --target wheel {wheel}").quiet().run()?;
        let into = cache()?.join(format!("claude-{CLAUDE_SDK_VERSION}"));
        Ok(fs::rename(sh.current_dir().join("wheel"), into)?)
    })
}

pub fn fetch_git_lfs() -> Result<Utf8PathBuf> {
    fetch("git-lfs", git_lfs, |sh| unpack_debian_package(sh, "git-lfs", &cache()?.join("git-lfs")))
}

pub fn fetch_ssh_keygen() -> Result<Utf8PathBuf> {
    fetch("ssh-keygen", ssh_keygen, |sh| {
        unpack_debian_package(sh, "openssh-client", &cache()?.join("openssh"))
    })
}

pub fn fetch_mmdebstrap() -> Result<Utf8PathBuf> {
    fetch("mmdebstrap", mmdebstrap, |sh| {
        unpack_debian_package(sh, "mmdebstrap", &cache()?.join("mmdebstrap"))
    })
}

/// The PATH of the rig's children: this process's, and then what git itself looks for there.
pub fn search_path() -> String {
    let fetched = fetched_ssh_keygen().map(|it| format!(":{}", it.with_file_name("")));
    env::var("PATH").unwrap_or_default() + &fetched.unwrap_or_default()
}

/// Where `program` is on this process's PATH.
pub fn on_path(program: &str) -> Option<Utf8PathBuf> {
    let found = env::split_paths(&env::var_os("PATH")?)
        .map(|dir| dir.join(program))
        .find(|path| path.is_file());
    found?.try_into().ok()
}

fn cached(name: &str, candidates: &[&str]) -> Result<Utf8PathBuf> {
    let cache = cache()?;
    let found = candidates.iter().map(|path| cache.join(path)).find(|path| path.is_file());
    found.with_context(|| format!("{name} is not in {cache}: run cargo xtask ci, which fetches it"))
}

/// Runs `install` in a scratch folder of the cache, unless `find` already succeeds.
fn fetch(
    name: &str,
    find: fn() -> Result<Utf8PathBuf>,
    install: impl FnOnce(&Shell) -> Result<()>,
) -> Result<Utf8PathBuf> {
    if let Ok(path) = find() {
        return Ok(path);
    }
    let cache = cache()?;
    eprintln!("Fetching {name} into {cache}");
    fs::create_dir_all(&cache)?;
    let scratch = tempfile::tempdir_in(&cache)?;
    let sh = Shell::new()?;
    sh.change_dir(scratch.path());
    install(&sh).with_context(|| format!("could not fetch {name}"))?;
    find()
}

fn install_from_conda_forge(sh: &Shell, package: &str, into: &Utf8Path) -> Result<()> {
    ensure!(on_path("micromamba").is_some(), "put it on PATH, or install micromamba");
    Ok(cmd!(sh, "micromamba create -q -y -p {into} -c conda-forge {package}").quiet().run()?)
}

fn unpack_debian_package(sh: &Shell, package: &str, into: &Utf8Path) -> Result<()> {
    apt_get(sh, &["update"])?;
    apt_get(sh, &["download", package])?;
    unpack_archives(sh, ".", |_| true, into)
}

/// With all that they depend on, so that the tree is whole. No package's scripts run.
fn unpack_debian_tree(
    sh: &Shell,
    packages: &str,
    is_wanted: fn(&str) -> bool,
    into: &Utf8Path,
) -> Result<()> {
    sh.create_dir("archives/partial")?;
    apt_get(sh, &["update"])?;
    let install = "-oDir::State::status=/dev/null -oDebug::NoLocking=1 install --yes \
        --download-only --no-install-recommends";
    apt_get(sh, &Vec::from_iter(install.split(' ').chain(packages.split(' '))))?;
    unpack_archives(sh, "archives", is_wanted, into)
}

fn apt_get(sh: &Shell, arguments: &[&str]) -> Result<()> {
    ensure!(on_path("apt-get").is_some(), "it comes from Debian's packages, and needs apt-get");
    // Private package lists need no root, and work where the system's are empty or stale.
    let lists = sh.create_dir("lists")?;
    sh.create_dir("lists/partial")?;
    let options = [
        format!("-oDir::State::Lists={}", lists.display()),
        format!("-oDir::Cache={}", sh.current_dir().display()),
        "-oAPT::Sandbox::User=root".to_owned(),
    ];
    Ok(cmd!(sh, "apt-get -qq {options...} {arguments...}").quiet().run()?)
}

fn unpack_archives(
    sh: &Shell,
    folder: &str,
    is_wanted: fn(&str) -> bool,
    into: &Utf8Path,
) -> Result<()> {
    for archive in sh.read_dir(folder)? {
        let name = archive.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with(".deb") && is_wanted(&name) {
            cmd!(sh, "dpkg-deb --extract {archive} tree").quiet().run()?;
        }
    }
    fs::rename(sh.current_dir().join("tree"), into).context("apt-get left no package")
}

/// Points each absolute link at the tree's own file, so that it works outside a container too.
fn make_links_relative(sh: &Shell, tree: &Utf8Path) -> Result<()> {
    let links = cmd!(sh, "find {tree} -type l -lname /* -printf '%P\\n'").read()?;
    for link in links.lines() {
        let target = tree.join(link).read_link_utf8()?;
        fs::remove_file(tree.join(link))?;
        let up = "../".repeat(link.matches('/').count());
        symlink(format!("{up}{}", target.strip_prefix("/")?), tree.join(link))?;
    }
    Ok(())
}
