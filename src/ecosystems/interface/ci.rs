//! What a repository's CI does, as far as its files tell. It is the best record of how a project
//! is installed, tested and checked.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::support::text::shell_quoted;

/// Stands in a word for a part whose value only CI knows.
pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

/// How many launchers may stand before a command.
const MAX_DEPTH: usize = 8;
/// The most commands that are read from one list.
const MAX_COMMANDS: usize = 10_000;

/// The steps of all jobs that run on Linux.
#[derive(Clone, Debug, Default)]
pub struct Ci {
    /// Each command, followed by those that it starts.
    pub commands: Vec<CiCommand>,
    pub actions: Vec<CiAction>,
    pub services: Vec<CiService>,
}

/// One job, for one entry of its matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct JobId(pub usize);

impl JobId {
    /// The job of the commands that no file of CI names.
    pub const ELSEWHERE: JobId = JobId(usize::MAX);
}

/// One program with its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CiCommand {
    /// The program and its arguments, without quotes.
    pub words: Vec<String>,
    /// The words that the shell takes for patterns of files.
    pub globs: Vec<String>,
    /// The files whose content is passed after the words, as with `$(cat FILE)`.
    pub argument_files: Vec<String>,
    /// The tracked files that are passed after the words.
    pub files: Option<FileFilter>,
    pub variables: BTreeMap<String, String>,
    /// Where it runs, from the repository's root.
    pub folder: Utf8PathBuf,
    pub job: JobId,
    /// What a task runner installs for this command alone, as its installer's arguments.
    pub packages: Vec<String>,
    /// Set if `words` start with the id of a published pre-commit hook: its revision.
    pub hook_revision: Option<String>,
    /// Whether CI goes on if it fails.
    pub may_fail: bool,
    /// Whether its step's name says that it lints, or checks formats or types.
    pub is_named_as_check: bool,
    /// Whether it only starts the commands that follow it.
    pub is_launcher: bool,
}

/// A choice among the tracked files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileFilter {
    /// Git's patterns. Empty leaves them to the tool that gets the files.
    pub pathspecs: Vec<String>,
    /// Regular expressions, all of which a path must match.
    pub included: Vec<String>,
    pub excluded: Vec<String>,
}

/// A published step such as a GitHub Action, or the container image of a job.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CiAction {
    /// `owner/repository`, or the last part of an image's name. It is in lower case.
    pub name: String,
    /// The action's ref, or the image's tag.
    pub version: String,
    pub inputs: BTreeMap<String, String>,
    pub job: JobId,
}

/// A server that runs beside a job, and that the job reaches at `localhost`.
#[derive(Clone, Debug)]
pub struct CiService {
    pub image: String,
    pub variables: BTreeMap<String, String>,
    /// As Docker writes them, such as `5432:5432`.
    pub ports: Vec<String>,
    pub job: JobId,
}

impl Ci {
    /// The commands that run in `folder` itself, and all actions and services.
    pub fn in_folder(&self, folder: &Utf8Path) -> Ci {
        let commands = self.commands.iter().filter(|command| command.folder == folder);
        let commands = commands.cloned().collect();
        Ci { commands, actions: self.actions.clone(), services: self.services.clone() }
    }

    /// The actions of the jobs that run a wanted command. If none does, those of all jobs.
    pub fn actions_beside(&self, is_wanted: fn(&CiCommand) -> bool) -> Vec<&CiAction> {
        let wanted = self.commands.iter().filter(|command| is_wanted(command));
        let jobs: Vec<JobId> = wanted.map(|command| command.job).collect();
        self.actions.iter().filter(|it| jobs.is_empty() || jobs.contains(&it.job)).collect()
    }
}

impl CiAction {
    /// A job's image, such as `library/python:3.12`.
    pub fn of_image(image: &str, job: JobId) -> CiAction {
        let last_part = image.rsplit('/').next().unwrap_or(image);
        let (name, tag) = last_part.split_once(':').unwrap_or((last_part, "latest"));
        CiAction {
            name: name.to_lowercase(),
            version: tag.to_owned(),
            inputs: BTreeMap::new(),
            job,
        }
    }

    /// The value of an input. Empty if it has none.
    pub fn input(&self, name: &str) -> &str {
        self.inputs.get(name).map_or("", String::as_str)
    }
}

impl CiCommand {
    /// The program's name, without its folder.
    pub fn program(&self) -> &str {
        let path = self.words.first().map_or("", String::as_str);
        path.rsplit('/').next().unwrap_or(path)
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The words after `start`, if the command begins with that program and those arguments.
    pub fn after(&self, start: &[&str]) -> Option<&[String]> {
        let (program, subcommands) = start.split_first()?;
        let (own, rest) = self.arguments().split_at_checked(subcommands.len())?;
        (self.program() == *program && own == subcommands).then_some(rest)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.arguments().iter().any(|word| word == flag)
    }

    /// The values of an option with these names, as in `--name value` and `--name=value`.
    pub fn values_of(&self, names: &[&str]) -> Vec<&str> {
        option_values(self.arguments(), names)
    }

    /// Another command in the same surroundings.
    pub fn with_words(&self, words: impl IntoIterator<Item = impl Into<String>>) -> CiCommand {
        CiCommand { words: words.into_iter().map(Into::into).collect(), ..self.clone() }
    }

    /// `words` as shell text, in which only this command's globs have a meaning.
    pub fn shell_text(&self, words: &[String]) -> String {
        let written = words.iter().map(|word| {
            let is_glob =
                self.globs.contains(word) && word.chars().all(|c| is_plain(c) || c == '*');
            if is_glob { word.clone() } else { shell_word(word) }
        });
        written.collect::<Vec<_>>().join(" ")
    }
}

/// Each of `commands`, followed by those that it starts, however far removed.
pub fn with_started(
    commands: Vec<CiCommand>,
    started_by: &dyn Fn(&CiCommand) -> Option<Vec<CiCommand>>,
) -> Vec<CiCommand> {
    let mut all = Vec::new();
    let mut pending: Vec<(CiCommand, usize)> =
        commands.into_iter().rev().map(|it| (it, 0)).collect();
    while let Some((mut command, depth)) = pending.pop().filter(|_| all.len() < MAX_COMMANDS) {
        if let Some(started) = (depth < MAX_DEPTH).then(|| started_by(&command)).flatten() {
            pending.extend(started.into_iter().rev().map(|inner| (inner, depth + 1)));
            command.is_launcher = true;
        }
        all.push(command);
    }
    all
}

/// The values that `arguments` give an option with these names.
pub fn option_values<'a>(arguments: &'a [String], names: &[&str]) -> Vec<&'a str> {
    let mut values = Vec::new();
    for (index, word) in arguments.iter().enumerate() {
        match word.split_once('=') {
            Some((name, value)) if names.contains(&name) => values.push(value),
            _ if names.contains(&word.as_str()) => {
                values.extend(arguments.get(index + 1).map(String::as_str));
            }
            _ => {}
        }
    }
    values
}

/// `arguments` from the first that is no option. `with_value` are the options that take one.
pub fn after_options<'a>(arguments: &'a [String], with_value: &[&str]) -> &'a [String] {
    let mut rest = arguments;
    while let Some(option) = rest.first().filter(|word| word.starts_with('-')) {
        let length = if with_value.contains(&option.as_str()) { 2 } else { 1 };
        rest = rest.get(length..).unwrap_or_default();
    }
    rest
}

/// The arguments that are neither options nor their values.
pub fn operands<'a>(arguments: &'a [String], with_value: &[&str]) -> Vec<&'a str> {
    let mut found = Vec::new();
    let mut rest = arguments;
    while let Some((operand, later)) = after_options(rest, with_value).split_first() {
        found.push(operand.as_str());
        rest = later;
    }
    found
}

/// `word` for a shell, in quotes only if it needs them. People and agents read these commands.
pub fn shell_word(word: &str) -> String {
    let needs_no_quotes = !word.is_empty() && word.chars().all(is_plain);
    if needs_no_quotes { word.to_owned() } else { shell_quoted(word) }
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-./=:,+@".contains(character)
}
