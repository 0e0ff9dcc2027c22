//! Repositories of any size.

use std::{fmt::Write as _, io::Write, process::Stdio};

use anyhow::{Context, Result, ensure};
use xtask::world::World;

/// Adds `files` to the sample's `main` in one commit, then edits one in each further commit.
pub fn grow(world: &World, files: usize, commits: usize) -> Result<()> {
    let mut import =
        world.program("git").args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
    let mut stream = std::io::BufWriter::new(import.stdin.take().context("stdin is piped")?);
    for commit in 0..commits {
        writeln!(
            stream,
            "commit refs/heads/main\ncommitter developer <> {} +0000\ndata 0",
            1_800_000_000 + commit
        )?;
        let touched = if commit == 0 { 0..files } else { commit % files..commit % files + 1 };
        if commit == 0 {
            writeln!(stream, "from refs/heads/main^0")?;
        }
        for file in touched {
            let source = module(file, commit);
            let path = format!("services/area_{}/part_{}/module_{file}.py", file / 1000, file / 25);
            writeln!(stream, "M 100644 inline {path}\ndata {}\n{source}", source.len())?;
        }
    }
    drop(stream);
    ensure!(import.wait()?.success(), "git could not import the generated repository");
    world.git(&["gc", "--quiet"]);
    world.push_main();
    Ok(())
}

/// About 2 kB, and different for every file and version.
fn module(number: usize, version: usize) -> String {
    let mut source = format!("\"\"\"Module {number}, version {version}.\"\"\"\n");
    for step in 0..14 {
        let mixed = (number * 7919 + step * 104_729) % 99_991;
        let _ = write!(
            source,
            "\n\ndef step_{mixed}(order: dict[str, int]) -> int:\n    \"\"\"Weigh field {step}.\"\"\"\n    \
             return order.get(\"field_{step}\", {number}) * {mixed} + len(order)\n"
        );
    }
    source
}
