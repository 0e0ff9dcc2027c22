//! Setup in a monorepo.

use xtask::fixtures::write_file;
use xtask::world::Sample;

use crate::index::Index;
use crate::{APPLY, probe, without_forge};

#[test]
fn each_project_that_a_change_needs_gets_its_own_dependencies_once() {
    let mirror = Index::start("");
    let mut world = without_forge();
    let settings = format!("[global]\nindex-url = {}/simple\n", mirror.url);
    write_file(&world.home().join(".config/pip/pip.conf"), settings).unwrap();
    world.write("api/requirements.txt", "firstdep\r\n");
    world.write("api/app.py", "");
    world.write("worker/jobs.txt", "mail\n");
    world.write(
        ".asdlc/policy.toml",
        "[sandbox]\nsetup_inputs = ['jobs.txt']\n[[projects]]\npath = 'api'\n\
         [[projects]]\npath = '.'\ndepends_on = ['api', 'worker']\n\
         [[projects]]\npath = 'web'\nsetup = ['false']\n\
         [[projects]]\npath = 'worker'\nsetup = ['cp jobs.txt made.txt']\n",
    );
    world.write("web/package.json", "{}");
    world.commit_spec(Sample::Python);

    let look = "cat worker/made.txt; api/.venv/bin/python -c 'import firstdep' && echo own\n\
        python3 -c 'import firstdep' 2>/dev/null || echo apart; git status --short";
    assert_eq!(probe(&mut world, APPLY, look).0, "mail\nown\napart");
    assert!(mirror.requests().contains("GET /firstdep-1.0"));

    world.write("api/app.py", "import firstdep\n");
    world.commit("Edit code that setup does not read");
    assert_eq!(probe(&mut world, APPLY, look).0, "mail\nown\napart");
    assert_eq!(mirror.requests(), "");
}
