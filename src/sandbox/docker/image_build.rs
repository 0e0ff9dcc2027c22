//! Runs `docker build`, and shows its steps.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::Mutex;
use std::thread;

use anyhow::Result;
use regex::Regex;

use super::build_network::BuildNetwork;
use super::{dockerfile, engine, seed};
use crate::change::sha256_hex;
use crate::sandbox::home_file::HomeFile;
use crate::secret;
use crate::support::{console, error, os, process, text};

const REPOSITORY: &str = "asdlc-sandbox";
const MAX_LOG: usize = 3000;
/// What is shown of a build, as Podman and both of Docker's builders print it.
const OWN_NOTES: &str = r"^(?:#\d+ [\d.]+ )?asdlc: (.*)";
const STEPS: &str = r"^(?i:step |#\d+ \[\D*)\d+/\d+\W+((?:FROM|RUN) .{0,70})";

/// The tag of the image that is built from `inputs` alone.
pub fn tag_for(inputs: &str) -> String {
    format!("{REPOSITORY}:{}", &sha256_hex(inputs.as_bytes())[..16])
}

/// Builds asdlc's own Dockerfile with these build arguments.
pub fn embedded(tag: &str, text: &str, arguments: &[String]) -> Result<()> {
    let mut files = BuildNetwork::of_user().host_files();
    files.push(HomeFile::new("Dockerfile", text));
    files.push(HomeFile::new("host/install_toolchain.py", dockerfile::INSTALLER));
    let options = arguments.iter().map(|it| format!("--build-arg={it}")).collect();
    let next_step = "Check the network, and that the engine reaches your proxy. Toolchains come from conda-forge, or from the mirror in your \
                     .condarc; `sandbox.toolchains` chooses other versions, and `[]` the \
                     distribution's. Or set `sandbox.image` to an image that has git and the agent: \
                     asdlc can add them only to an image with apt.";
    run(tag, &seed::private_files(&files)?, options, OWN_NOTES, next_step)
}

/// Builds a Dockerfile in `context`, a tar archive. The `options` name it.
pub fn of_repository(tag: &str, context: &[u8], options: Vec<String>) -> Result<()> {
    run(tag, context, options, STEPS, "Fix the repository's Dockerfile.")
}

/// Runs the build, and shows the lines that match the pattern `shown`.
fn run(
    tag: &str,
    context: &[u8],
    mut options: Vec<String>,
    shown: &str,
    next_step: &str,
) -> Result<()> {
    let shown = Regex::new(shown)?;
    engine::check_engine()?;
    console::progress(format_args!("image: building {tag}; later runs reuse it"));
    let network = BuildNetwork::of_user();
    options.extend(network.options("--build-arg"));
    let options = options.iter().map(String::as_str);
    let args = ["build", "--force-rm", "--tag", tag].into_iter().chain(options).chain(["-"]);
    let mut build = network.with_proxies(engine::command(&Vec::from_iter(args))?).stream()?;

    let mut stdin = build.stdin.take().expect("stdin is piped");
    let log = Mutex::default();
    let stdout = build.stdout.take().expect("stdout is piped");
    let stderr = build.stderr.take().expect("stderr is piped");
    let follow_all = || {
        thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(context));
            scope.spawn(|| follow(stdout, &shown, &log));
            follow(stderr, &shown, &log);
        })
    };
    let group = os::Group::of(&build)?;
    process::stoppable(|| drop(group.ask_to_end()), follow_all);
    if build.wait()?.success() {
        return Ok(());
    }
    process::check_stop()?;
    let log = secret::redact(log.lock().unwrap().trim(), &secret::of_host());
    let failure = error::outside(format!("cannot build the sandbox's image:\n{log}"), next_step);
    Err(error::Unsound::Image.mark(failure))
}

/// Shows the lines that match `shown`, and keeps the end of the rest.
fn follow(output: impl Read, shown: &Regex, log: &Mutex<String>) {
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        let line = text::decode(&line);
        if let Some((_, [what])) = shown.captures(&line).map(|step| step.extract()) {
            console::progress(format_args!("image: {what}"));
        }
        let mut log = log.lock().unwrap();
        *log += &format!("{line}\n");
        let start = log.ceil_char_boundary(log.len().saturating_sub(MAX_LOG));
        log.drain(..start);
    }
}
