//! The code map of a made-up repository in five languages, without its cache and with it.

use std::{fs, process::Command};

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use xtask::{fixtures::write_file, git};

use super::{Figure, medians, time};

const FILES: usize = 10_000;
const FUNCTIONS_PER_FILE: usize = 20;
const MAX_MEGABYTES: u64 = 500;
const WORDS: &[&str] = &[
    "order", "item", "stock", "price", "cart", "queue", "batch", "report", "label", "page", "user",
    "shelf", "parcel", "route", "depot", "ticket", "note", "count", "limit", "state", "event",
    "source", "target", "window", "buffer", "entry", "field", "value", "load", "store", "merge",
    "split", "parse", "render", "check", "retry", "close", "open", "send", "track",
];
const REQUIREMENT: &str = "Rewind a stalled conveyor\n\nWhen a parcel is stuck, retry the route \
    and report the state of the queue to the depot, up to the limit of the batch.";

/// An extension, a file's start, a function and a file's end. Capitals stand for names.
const SHAPES: [[&str; 4]; 5] = [
    [
        "rs",
        "",
        "/// NOTE\npub fn NAME(ONE: &[u32], TWO: u32) -> u32 {\n    let mut sum = 0;\n    for it in ONE {\n        if *it > TWO {\n            sum += CALL(*it, \"NOTE\");\n        }\n    }\n    sum\n}\n\n",
        "",
    ],
    [
        "py",
        "",
        "def NAME(ONE: list[int], TWO: int) -> int:\n    \"\"\"NOTE\"\"\"\n    total = 0\n    for it in ONE:\n        if it > TWO:\n            total += CALL(it, \"NOTE\")\n    return total\n\n\n",
        "",
    ],
    [
        "go",
        "package part\n\n",
        "// NOTE\nfunc NAME(ONE []int, TWO int) int {\n\tsum := 0\n\tfor _, it := range ONE {\n\t\tif it > TWO {\n\t\t\tsum += CALL(it, \"NOTE\")\n\t\t}\n\t}\n\treturn sum\n}\n\n",
        "",
    ],
    [
        "java",
        "public class Part {\n",
        "  /** NOTE */\n  public int NAME(int[] ONE, int TWO) {\n    int sum = 0;\n    for (int it : ONE) {\n      if (it > TWO) {\n        sum += CALL(it, \"NOTE\");\n      }\n    }\n    return sum;\n  }\n\n",
        "}\n",
    ],
    [
        "ts",
        "",
        "/** NOTE */\nexport function NAME(ONE: number[], TWO: number): number {\n  let sum = 0;\n  for (const it of ONE) {\n    if (it > TWO) {\n      sum += CALL(it, \"NOTE\");\n    }\n  }\n  return sum;\n}\n\n",
        "",
    ],
];

pub fn run(asdlc: &Utf8Path) -> Result<Vec<Figure>> {
    let folder = tempfile::tempdir()?;
    let root = <&Utf8Path>::try_from(folder.path())?;
    let repository = root.join("repository");
    generate(&repository)?;
    let map = |mut command: Command, home: &str| {
        command.current_dir(&repository).env("ASDLC_HOME", root.join(home));
        command.args(["map", REQUIREMENT]);
        command
    };

    let mut measured = Command::new("time");
    measured.args(["-f", "%M", asdlc.as_str()]);
    let output = map(measured, "warm").output().context("cannot start GNU time: install it")?;
    let shown = String::from_utf8_lossy(&output.stdout);
    // A map that passed the files over would look fast.
    ensure!(shown.contains("rewind_conveyor"), "the map lacks the function:\n{shown}");
    let megabytes = String::from_utf8_lossy(&output.stderr).trim().parse::<u64>()? / 1000;
    println!("map, 10,000 files: {megabytes} MB at its peak; at most {MAX_MEGABYTES} MB");
    ensure!(megabytes <= MAX_MEGABYTES, "the map took too much memory");

    let mut cold = || {
        let elapsed = time(&mut map(Command::new(asdlc), "cold"))?;
        fs::remove_dir_all(root.join("cold"))?;
        Ok(elapsed)
    };
    let [cold, warm] =
        medians(3, [&mut cold, &mut || time(&mut map(Command::new(asdlc), "warm"))])?;
    let what = "map, 10,000 files, warm";
    Ok(vec![Figure { what, time: warm, against: "cold", baseline: cold, limit: 0.1 }])
}

fn generate(repository: &Utf8Path) -> Result<()> {
    let mut state = 1_u64;
    let mut phrase = |length: usize, joint: &str| {
        let word = |_| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            WORDS[(state >> 33) as usize % WORDS.len()]
        };
        Vec::from_iter((0..length).map(word)).join(joint)
    };
    for number in 0..FILES {
        let [extension, start, function, end] = SHAPES[number % SHAPES.len()];
        let mut text = start.to_owned();
        for _ in 0..FUNCTIONS_PER_FILE {
            let blanks = [
                ("NAME", 3, "_"),
                ("CALL", 3, "_"),
                ("ONE", 2, "_"),
                ("TWO", 2, "_"),
                ("NOTE", 8, " "),
            ];
            text += &blanks.iter().fold(function.to_owned(), |text, (blank, length, joint)| {
                text.replace(blank, &phrase(*length, joint))
            });
        }
        let path = format!("{}/{}_{number}.{extension}", phrase(2, "/"), phrase(2, "_"));
        write_file(&repository.join(path), text + end)?;
    }
    write_file(&repository.join("depot/belt.py"), "def rewind_conveyor(belt):\n    pass\n")?;
    for args in [
        &["init", "-q"][..],
        &["add", "."],
        &["-c", "gc.auto=0", "commit", "-qm", "Start"],
        &["gc", "-q"],
    ] {
        git::run_as(repository, "developer", "2026-01-01T00:00:00Z", args)?;
    }
    Ok(())
}
