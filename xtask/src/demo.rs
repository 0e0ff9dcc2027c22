//! `cargo xtask demo`: the whole life of one change, with the real binary.

use std::{
    env,
    io::{IsTerminal, stdout},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use xshell::{Shell, cmd};
use xtask::{
    github::{MergeMethod, PullState},
    image,
    story::{CHANGE, IMPL_PR, SPEC_PR},
    tools,
    world::{Sample, World},
};

const SAMPLE: Sample = Sample::Rust;
const PUBLIC_IMAGE: &str = "rust:latest";

/// Where the agent runs.
pub enum Place {
    TestImage(String),
    PublicImage,
    Host { why: String },
}

impl Place {
    pub fn best_available() -> Self {
        if env::consts::OS != "linux" {
            return Self::Host { why: "a container needs a Linux build of asdlc".to_owned() };
        }
        if let Err(error) = image::check_docker() {
            return Self::Host { why: error.to_string() };
        }
        match image::build() {
            Ok(tag) => return Self::TestImage(tag),
            Err(error) => eprintln!("No test image ({error}). Trying {PUBLIC_IMAGE}."),
        }
        let pull = || Shell::new().and_then(|sh| cmd!(sh, "docker pull {PUBLIC_IMAGE}").run());
        if image::exists(PUBLIC_IMAGE) || pull().is_ok() {
            return Self::PublicImage;
        }
        Self::Host { why: "no image could be built or pulled".to_owned() }
    }
}

pub fn run(asdlc: &Utf8Path, place: &Place) -> Result<()> {
    let (world, parts) = set_up(asdlc, place)?;
    heading("What this demo uses");
    println!("{parts}");
    let demo = Demo { world, place };
    demo.agree_on_the_spec()?;
    demo.implement()?;
    demo.answer_the_review()?;
    demo.archive()?;
    heading("Done: one requirement, two merged pull requests. This demo used");
    println!("{parts}");
    Ok(())
}

/// Makes the world, and says what is in it.
fn set_up(asdlc: &Utf8Path, place: &Place) -> Result<(World, String)> {
    let (gh, which_gh) = match tools::gh() {
        Ok(gh) => (gh, "the real gh"),
        Err(_) => {
            (env::current_exe()?.try_into()?, "a small substitute for gh, which is not installed")
        }
    };
    let mut world = World::on_github_with(asdlc, SAMPLE, "payments", &gh);
    // The developer's Docker settings say where their engine is.
    if let Ok(config) = env::var("DOCKER_CONFIG")
        .or_else(|_| env::var("HOME").map(|home| format!("{home}/.docker")))
    {
        world.set_var("DOCKER_CONFIG", config);
    }
    let agent = if matches!(place, Place::TestImage(_)) {
        tools::fetch_claude()?;
        world.use_claude(&SAMPLE.script());
        "the real Claude Code"
    } else {
        world.use_command_agent(&SAMPLE.script());
        "a shell script, through the `command` harness"
    };
    let mut container = |image: &str| {
        world.use_image(image);
        format!("Docker, with the image {image}")
    };
    let sandbox = match place {
        Place::TestImage(tag) => container(tag),
        Place::PublicImage => container(PUBLIC_IMAGE),
        Place::Host { why } => format!("none, because {why}; the agent works in a temporary clone"),
    };
    let sample = SAMPLE.name();
    let parts = [
        format!(
            "  asdlc      built from this checkout, run on a copy of fixtures/samples/{sample}"
        ),
        format!("  container  {sandbox}"),
        format!("  agent      {agent}"),
        format!("  model      none: its replies are scripted, in fixtures/replies/{sample}.toml"),
        format!("  GitHub     a stand-in on this machine, reached by the real git and {which_gh}"),
        "  people     scripted too: `lead` and `reviewer`".to_owned(),
    ];
    Ok((world, parts.join("\n")))
}

struct Demo<'a> {
    world: World,
    place: &'a Place,
}

impl Demo<'_> {
    fn agree_on_the_spec(&self) -> Result<()> {
        heading("1. A requirement becomes a draft spec, with questions");
        self.stage("spec", &["Add payment retry", "--from-file", "prd.md"])?;
        heading("2. A person answers, and the spec is finished");
        self.world.github().comment(
            SPEC_PR,
            "lead",
            "Q1: No, retry only after a timeout.\nQ2: Three in all.",
        );
        self.stage("spec", &[&SPEC_PR.to_string()])?;
        heading("3. A person approves the spec by merging it");
        self.merge(SPEC_PR)
    }

    fn implement(&self) -> Result<()> {
        heading("4. Each task's tests fail, and then pass");
        self.stage("apply", &[CHANGE])?;
        heading("5. The gates and a fresh reviewer check the work");
        self.stage("verify", &[CHANGE])
    }

    fn answer_the_review(&self) -> Result<()> {
        heading("6. People review: one thread to fix, one to answer, one to defer");
        self.world.github().add_threads(IMPL_PR, SAMPLE.review());
        self.stage("fix", &[&IMPL_PR.to_string()])?;
        let threads = self.world.github().pull(IMPL_PR).threads;
        ensure!(
            threads.iter().all(|thread| thread.resolved_by.is_some()),
            "asdlc left a review thread open"
        );
        Ok(())
    }

    fn archive(&self) -> Result<()> {
        heading("7. A person merges, and the change joins the living specs");
        self.merge(IMPL_PR)?;
        show_command("git", &["pull"]);
        self.world.git(&["pull", "--ff-only"]);
        self.asdlc(&["archive", CHANGE, "--yes"])?;
        let living_spec = "openspec/specs/payment-retry/spec.md";
        show_command("cat", &[living_spec]);
        print!("{}", self.world.read(living_spec));
        Ok(())
    }

    fn merge(&self, number: u64) -> Result<()> {
        let pull = self.world.github().pull(number);
        ensure!(
            pull.state == PullState::Open && !pull.is_draft,
            "asdlc did not leave #{number} ready for review"
        );
        self.world.github().merge(number, "lead", MergeMethod::Squash);
        self.show_conversation();
        Ok(())
    }

    fn stage(&self, stage: &str, target: &[&str]) -> Result<()> {
        let on_host = matches!(self.place, Place::Host { .. }).then_some("--no-container");
        self.asdlc(&[&["run"], target, &["--stage", stage], on_host.as_slice()].concat())
    }

    fn asdlc(&self, args: &[&str]) -> Result<()> {
        self.show_conversation();
        show_command("asdlc", args);
        let mut child = self.world.command(args).spawn().context("cannot start asdlc")?;
        loop {
            let ended = child.try_wait()?;
            self.show_conversation();
            if let Some(status) = ended {
                ensure!(status.success(), "`asdlc {}` ended with {status}", args.join(" "));
                return Ok(());
            }
            thread::sleep(Duration::from_millis(100));
        }
    }

    fn show_conversation(&self) {
        let lines = readable(&self.world.github().conversation()).into_iter();
        let text = lines.map(|line| match line.strip_prefix("  |") {
            Some(body) => format!("    {}{body}\n", styled(CYAN, "|")),
            None => format!("  {}\n", styled(CYAN, &format!("GitHub: {line}"))),
        });
        // In one write, so that asdlc's progress does not land inside a comment.
        print!("{}", text.collect::<String>());
    }
}

/// The conversation as a browser shows it: no HTML comments, nor the empty lines that they leave.
fn readable(conversation: &str) -> Vec<String> {
    const EMPTY: &str = "  |";
    let mut pieces = conversation.split("<!--");
    let mut visible = pieces.next().unwrap_or_default().to_owned();
    visible.extend(pieces.map(|piece| piece.split_once("-->").map_or(piece, |(_, after)| after)));

    let lines: Vec<&str> = visible.lines().map(str::trim_end).collect();
    let is_text =
        |line: Option<&str>| line.is_some_and(|line| line.starts_with(EMPTY) && line != EMPTY);
    let mut kept: Vec<String> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if *line != EMPTY
            || (is_text(kept.last().map(String::as_str)) && is_text(lines.get(at + 1).copied()))
        {
            kept.push((*line).to_owned());
        }
    }
    kept
}

const BOLD: &str = "1";
const CYAN: &str = "36";

fn heading(text: &str) {
    println!("\n{}", styled(BOLD, text));
}

fn show_command(program: &str, args: &[&str]) {
    let words = args
        .iter()
        .map(|arg| if arg.contains(' ') { format!(" \"{arg}\"") } else { format!(" {arg}") });
    println!("{}", styled(BOLD, &format!("$ {program}{}", words.collect::<String>())));
}

fn styled(code: &str, text: &str) -> String {
    let plain = !stdout().is_terminal() || env::var_os("NO_COLOR").is_some();
    if plain { text.to_owned() } else { format!("\x1b[{code}m{text}\x1b[0m") }
}

#[cfg(test)]
mod tests {
    #[test]
    fn markers_are_hidden_and_paragraphs_kept() {
        let conversation =
            "posted\n  | <!-- a -->\n  | One\n  |\n  | Two\n  |\n  | <!-- b\n  | c -->\nmerged\n";
        assert_eq!(
            super::readable(conversation),
            ["posted", "  | One", "  |", "  | Two", "merged"]
        );
    }
}
