//! Submodules and Git LFS files reach the sandbox, and LFS files come back as pointers.

use xtask::story::IMPL_BRANCH;
use xtask::world::{Sample, World};

use crate::{APPLY, ASDLC};

#[test]
fn tests_see_submodules_and_large_files_and_commits_keep_their_pointers() {
    let mut world = World::with_origin(ASDLC, Sample::Python);
    world.use_image(&xtask::image::tag().unwrap());
    world.put_on_path("git-lfs", &xtask::tools::git_lfs().unwrap());
    let prepare = r#"
        git() { command git -c protocol.file.allow=always "$@"; }
        for name in inner outer; do git init -q ../$name; echo $name > ../$name/name.txt; done
        (cd ../inner && git add . && git commit -qm Start)
        (cd ../outer && git submodule -q add ../inner inner && git add . && git commit -qm Start)
        git submodule -q add ../outer vendor/outer && git submodule -q deinit -f vendor/outer
        git submodule -q add ../inner private && git submodule -q deinit -f private
        git config -f .gitmodules submodule.private.url ../none && git config -f .gitmodules submodule.private.update none
        git lfs install && git lfs track '*.bin' && echo large | tee edited.bin removed.bin > 'data é.bin'
        cat > tests/test_data.py <<END
def test_data():
    paths = ["vendor/outer/name.txt", "vendor/outer/inner/name.txt", "data é.bin"]
    assert [open(path).read() for path in paths] == ["outer\n", "inner\n", "large\n"]
END
        git add --all && git commit -qm 'Add data' && git push -q origin main && rm -r .git/lfs/objects"#;
    world.run_command(world.program("sh").args(["-ec", prepare])).success();
    world.write_by_hand(Sample::Python, "spec", None);
    let push = "git add openspec && git commit -qm 'Add the spec' && git push -q origin main";
    world.run_command(world.program("sh").args(["-ec", push])).success();

    let red = Sample::Python.script().reply("red", Some("1.2"), "").unwrap().clone();
    let tests = red.write.values().next().unwrap();
    let green = Sample::Python.script().reply("green", Some("1.1"), "").unwrap().clone();
    let code = green.write.values().next().unwrap();
    let meddling = format!(
        "[[reply]]\nrole = 'red'\nwhen = 'vendor/outer/name.txt: it lies in a submodule'
         [[reply]]\nrole = 'red'\ntask = '1.2'\nrun = '''python3 -m pytest tests/test_data.py &&
         echo changed > vendor/outer/name.txt'''
         [reply.write]\n'tests/test_retry.py' = '''{tests}'''
         [[reply]]\nrole = 'green'\ntask = '1.1'
         run = 'echo more >> edited.bin && echo new > new.bin && rm removed.bin'
         [reply.write]\n'payments/__init__.py' = '''{code}'''"
    );
    world.use_command_agent(&Sample::Python.script().overridden_by(&meddling));
    assert_eq!(
        world.run(&[&["run", "--json"], APPLY].concat()).success().json()["usage"]["agent_calls"],
        6
    );
    let changed = world.origin_git(&["diff", "--name-only", "main", IMPL_BRANCH]);
    assert!(!changed.contains("vendor") && !changed.contains("data"), "{changed}");

    // Another clone gets the content from the origin's LFS store.
    let look = format!(
        "git clone -q --branch {IMPL_BRANCH} {} ../other && cd ../other && git lfs ls-files --name-only && cat *.bin",
        world.origin()
    );
    let seen = world.run_command(world.program("sh").args(["-ec", &look]));
    assert_eq!(seen.success().stdout, "data é.bin\nedited.bin\nnew.bin\nlarge\nlarge\nmore\nnew\n");
}
