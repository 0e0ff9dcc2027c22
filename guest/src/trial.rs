//! A trial: a command that a judge has the host run in another sandbox. Here are its two messages,
//! and the client that the judge starts.

use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::streams::read_head;

/// The name under which a judge finds the client on PATH.
pub const COMMAND: &str = "asdlc-try";
/// The first argument of a program that is to be the client. The gateway's port and `--` follow.
pub const SUBCOMMAND: &str = "guest-try";
/// The path at the gateway that a [`Trial`] is posted to.
pub const PATH: &str = "/asdlc/try";
/// The exit code of a command that ran out of time, as `timeout` has it.
pub const TIMED_OUT: u8 = 124;
/// The exit code when the command did not run, through no fault of its own.
pub const NOT_RUN: u8 = 125;
const MAX_INPUT: u64 = 8 << 20;

/// A command to run.
#[derive(Debug, PartialEq, Eq)]
pub struct Trial {
    pub argv: Vec<String>,
    pub stdin: Vec<u8>,
}

/// How a [`Trial`] ended.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub code: u8,
    pub stderr: String,
    #[serde(skip)]
    pub stdout: Vec<u8>,
}

impl Trial {
    pub fn encode(&self) -> Vec<u8> {
        encode(&self.argv, &self.stdin)
    }

    pub fn decode(message: &[u8]) -> Result<Trial> {
        let (argv, stdin): (Vec<String>, _) = decode(message)?;
        ensure!(!argv.is_empty(), "it names no program");
        Ok(Trial { argv, stdin })
    }
}

impl Outcome {
    /// The outcome of a command that did not run.
    pub fn not_run(reason: &str) -> Outcome {
        Outcome { code: NOT_RUN, stderr: format!("{COMMAND}: {reason}\n"), stdout: Vec::new() }
    }

    pub fn encode(&self) -> Vec<u8> {
        encode(self, &self.stdout)
    }

    pub fn decode(message: &[u8]) -> Result<Outcome> {
        let (outcome, stdout) = decode(message)?;
        Ok(Outcome { stdout, ..outcome })
    }
}

/// Has the host run `words`, prints what they printed, and exits with their code. One word is shell
/// text, and several are a program and its arguments.
pub fn run_client(gateway_port: u16, words: Vec<String>) -> ! {
    let outcome = trial_of(words)
        .and_then(|trial| post(gateway_port, &trial))
        .unwrap_or_else(|cause| Outcome::not_run(&format!("{cause:#}")));
    // A reader that has seen enough, such as `head`, is no failure.
    let _ = io::stdout().write_all(&outcome.stdout).and_then(|()| io::stdout().flush());
    let _ = io::stderr().write_all(outcome.stderr.as_bytes());
    std::process::exit(outcome.code.into())
}

fn trial_of(words: Vec<String>) -> Result<Trial> {
    let argv = match words.as_slice() {
        [] => bail!("give it a command, as in: {COMMAND} 'ls | wc -l'"),
        [text] => vec!["sh".to_owned(), "-c".to_owned(), text.clone()],
        _ => words,
    };
    let mut stdin = Vec::new();
    if is_stdin_redirected() {
        io::stdin().take(MAX_INPUT + 1).read_to_end(&mut stdin)?;
    }
    ensure!(stdin.len() as u64 <= MAX_INPUT, "its input is over {} MiB", MAX_INPUT >> 20);
    Ok(Trial { argv, stdin })
}

/// Whether standard input is a pipe or a file. An agent's shell tool may leave a terminal or a
/// socket there, which never ends.
#[cfg(unix)]
fn is_stdin_redirected() -> bool {
    use rustix::fs::{FileType, fstat};
    let kind = fstat(io::stdin()).map(|status| FileType::from_raw_mode(status.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::RegularFile))
}

#[cfg(not(unix))]
fn is_stdin_redirected() -> bool {
    false
}

/// Sends the trial, and waits. The host ends the command if this connection closes meanwhile.
fn post(gateway_port: u16, trial: &Trial) -> Result<Outcome> {
    let mut gateway = TcpStream::connect((Ipv4Addr::LOCALHOST, gateway_port))
        .context("cannot reach asdlc. Give this command alone, with no pipe or redirection")?;
    let body = trial.encode();
    write!(gateway, "POST {PATH} HTTP/1.1\r\ncontent-length: {}\r\n\r\n", body.len())?;
    gateway.write_all(&body)?;

    let mut reply = BufReader::new(gateway);
    let head = read_head(&mut reply)?;
    let mut body = Vec::new();
    reply.read_to_end(&mut body)?;
    ensure!(head.starts_with(b"HTTP/1.1 200"), "{}", String::from_utf8_lossy(&body).trim());
    Outcome::decode(&body)
}

/// A line of JSON, and then bytes of any kind.
fn encode(header: &impl Serialize, bytes: &[u8]) -> Vec<u8> {
    let line = serde_json::to_vec(header).expect("the header is plain data");
    [&line[..], b"\n", bytes].concat()
}

fn decode<T: DeserializeOwned>(message: &[u8]) -> Result<(T, Vec<u8>)> {
    let end = message.iter().position(|byte| *byte == b'\n').context("it is cut short")?;
    Ok((serde_json::from_slice(&message[..end])?, message[end + 1..].to_vec()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_words_and_bytes_arrive_as_they_were(
            argv in prop::collection::vec("(\\PC|\n|\0){0,9}", 1..4),
            bytes: Vec<u8>,
            code: u8,
        ) {
            let outcome = Outcome { code, stderr: argv.concat(), stdout: bytes.clone() };
            prop_assert_eq!(Outcome::decode(&outcome.encode()).unwrap(), outcome);
            let trial = Trial { argv, stdin: bytes };
            prop_assert_eq!(Trial::decode(&trial.encode()).unwrap(), trial);
        }
    }
}
