//! A Maven project whose tests use a real PostgreSQL.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use xtask::script::Script;
use xtask::world::{Sample, World};

use crate::ASDLC;
use crate::container::{containers_of, kill_and_see_no_container_left};

#[test]
fn a_killed_run_leaves_no_database_and_the_next_goes_through_apply_and_verify() {
    let script = Script::fixture("orders-maven");
    let image = xtask::image::java_tag().unwrap();
    let mut world = World::without_runner(ASDLC, Sample::Python);
    world.git(&["rm", "-r", "."]);
    for (path, content) in &script.reply("project", None, "").unwrap().write {
        world.write(path.as_str(), content);
    }
    let policy = format!(
        "[test]\nmutants = 0\n\
         env = {{ DATABASE_URL = 'jdbc:postgresql://127.0.0.1/postgres?user=postgres' }}\n\n\
         [[services]]\nname = 'postgres'\nimage = '{image}'\nreuse = true\n\
         ready = '/usr/lib/postgresql/*/bin/pg_isready --host=127.0.0.1'\n"
    );
    world.write(".asdlc/policy.toml", policy);
    world.commit("Take orders");
    world.use_image(&image);
    world.use_command_agent(&script);

    let mut host = world.command(&["run", "add-takings"]);
    let mut host = host.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(host.stderr.take().unwrap()).lines().map_while(Result::ok);
    let mut said = Vec::new();
    let is_testing = progress.any(|line| {
        said.push(line.clone());
        line.contains("running `maven`")
    });
    assert!(is_testing, "{said:#?}");
    let runs_postgres = |container: &String| {
        let top = world.run_command(world.program("docker").args(["top", container]));
        top.stdout.contains("postgres: checkpointer")
    };
    assert!(containers_of(&world, host.id()).iter().any(runs_postgres));
    kill_and_see_no_container_left(&world, host);

    let run = world.run(&["run", "add-takings"]);
    let said = format!("{}{}", run.success().stdout, run.stderr);
    for words in ["2 tests passed", "1 did not build", "1 of 1 named test caught a fault"] {
        assert!(said.contains(words), "it does not say {words:?}:\n{said}");
    }
    let code = world.git(&["show", "impl/add-takings:src/main/java/shop/Orders.java"]);
    assert!(code.contains("sum(cents)"));
}
