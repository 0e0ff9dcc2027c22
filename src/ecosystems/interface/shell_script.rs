//! Reads the commands out of shell text, without running any. Both sides of each branch count,
//! and a loop's body counts once.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

use camino::Utf8PathBuf;

use super::{CiCommand, FileFilter, UNKNOWN, after_options, path_from};

/// How deep `$(...)` may nest.
const MAX_DEPTH: usize = 4;
/// A longer value of a variable is unknown, so that no script can double one without end.
const MAX_VALUE: usize = 4096;
/// The words that stand before a command, and do not change what it is.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "!", "{", "}", "do", "elif", "else", "env", "exec", "export", "if", "sudo", "then", "time",
    "xargs", "xvfb-run", "cross-env",
];

impl CiCommand {
    /// The commands of a script that starts in this command's folder, with its variables.
    pub fn script(&self, text: &str) -> Vec<CiCommand> {
        read(text, self, 0)
    }
}

fn read(text: &str, surroundings: &CiCommand, depth: usize) -> Vec<CiCommand> {
    let surroundings = CiCommand { words: Vec::new(), ..surroundings.clone() };
    let mut reader = Reader {
        text: text.chars().peekable(),
        depth,
        current: surroundings.clone(),
        surroundings,
        word: None,
        skips_word: false,
        here_document: None,
        outer_folders: Vec::new(),
        found: Vec::new(),
    };
    reader.read_all();
    reader.found
}

struct Reader<'a> {
    text: Peekable<Chars<'a>>,
    depth: usize,
    /// The folder and variables of the next command.
    surroundings: CiCommand,
    current: CiCommand,
    word: Option<Word>,
    /// Whether the next word is the target of a redirection.
    skips_word: bool,
    here_document: Option<HereDocument>,
    /// The folder to go back to at the end of each open subshell.
    outer_folders: Vec<Utf8PathBuf>,
    found: Vec<CiCommand>,
}

#[derive(Default)]
struct Word {
    text: String,
    is_glob: bool,
}

enum HereDocument {
    AwaitsName,
    EndsWith(String),
}

impl Reader<'_> {
    fn read_all(&mut self) {
        while let Some(character) = self.text.next() {
            match character {
                '\r' => {}
                ' ' | '\t' => self.end_word(),
                '\n' => self.end_line(),
                '#' if self.word.is_none() => {
                    while self.text.next_if(|next| *next != '\n').is_some() {}
                }
                '|' if self.text.next_if_eq(&'|').is_some() => self.end_command_before_or(),
                ';' | '&' | '|' => self.end_command(),
                '(' => {
                    self.end_command();
                    self.outer_folders.push(self.surroundings.folder.clone());
                }
                ')' => self.end_subshell(),
                '<' | '>' => self.redirect(character),
                '\\' => self.escape(),
                '\'' => {
                    let quoted = self.until('\'');
                    self.push(&quoted);
                }
                '"' => self.double_quoted(),
                '$' | '`' => self.unquoted_expansion(character),
                _ => {
                    self.push(character.encode_utf8(&mut [0; 4]));
                    self.word.get_or_insert_default().is_glob |= character == '*';
                }
            }
        }
        self.end_command();
    }

    fn push(&mut self, text: &str) {
        self.word.get_or_insert_default().text.push_str(text);
    }

    fn until(&mut self, end: char) -> String {
        self.text.by_ref().take_while(|character| *character != end).collect()
    }

    fn escape(&mut self) {
        self.text.next_if_eq(&'\r');
        if let Some(escaped) = self.text.next().filter(|escaped| *escaped != '\n') {
            self.push(&escaped.to_string());
        }
    }

    fn double_quoted(&mut self) {
        let mut text = String::new();
        let mut has_expansion = false;
        while let Some(character) = self.text.next().filter(|character| *character != '"') {
            match character {
                '\\' => text.push(self.text.next_if(|it| "\"$`\\".contains(*it)).unwrap_or('\\')),
                '$' | '`' => {
                    has_expansion = true;
                    text += &self.expansion(character);
                }
                _ => text.push(character),
            }
        }
        // "$@" with no arguments is no word at all.
        if !has_expansion || !text.is_empty() {
            self.push(&text);
        }
    }

    fn unquoted_expansion(&mut self, start: char) {
        let value = self.expansion(start);
        let is_assigned = self.word.as_ref().is_some_and(|word| is_assignment(&word.text));
        if is_assigned {
            return self.push(&value);
        }
        for (index, part) in value.split_whitespace().enumerate() {
            if index > 0 {
                self.end_word();
            }
            self.push(part);
        }
    }

    /// The value of what follows a `$` or a backtick.
    fn expansion(&mut self, start: char) -> String {
        if start == '`' {
            let script = self.until('`');
            return self.substitute(&script);
        }
        if self.text.next_if_eq(&'(').is_some() {
            let script = self.until_closed();
            return self.substitute(&script);
        }
        let mut name = String::new();
        if self.text.next_if_eq(&'{').is_some() {
            name = self.until('}');
        } else if let Some(special) = self.text.next_if(|it| "@*".contains(*it)) {
            name.push(special);
        } else {
            while let Some(next) = self.text.next_if(|it| it.is_alphanumeric() || *it == '_') {
                name.push(next);
            }
        }
        self.value_of(&name)
    }

    fn value_of(&self, expression: &str) -> String {
        let (name, default) = match expression.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (expression, None),
        };
        let known = self.surroundings.variables.get(name).filter(|it| it.len() <= MAX_VALUE);
        match (name, known.map(String::as_str).or(default)) {
            (_, Some(value)) => value.to_owned(),
            ("", None) => "$".to_owned(),
            ("@" | "*", None) => String::new(),
            _ => UNKNOWN.to_string(),
        }
    }

    /// The text up to the bracket that closes an open one.
    fn until_closed(&mut self) -> String {
        let mut open = 1;
        let is_inside = |character: &char| {
            open += i32::from(*character == '(') - i32::from(*character == ')');
            open > 0
        };
        self.text.by_ref().take_while(is_inside).collect()
    }

    /// Takes in the commands of `$(script)`. Their output is unknown, unless it is a file or a list of them.
    fn substitute(&mut self, script: &str) -> String {
        if self.depth == MAX_DEPTH {
            return UNKNOWN.to_string();
        }
        let commands = read(script, &self.surroundings, self.depth + 1);
        if let [only] = &commands[..]
            && let Some(arguments) = only.after(&["git", "ls-files"])
        {
            let pathspecs = after_options(arguments, &[]).to_vec();
            self.current.files = Some(FileFilter { pathspecs, ..FileFilter::default() });
            return String::new();
        }
        if let [only] = &commands[..]
            && let Some(files) = only.after(&["cat"])
            && self.word.is_none()
        {
            self.current.argument_files.extend_from_slice(files);
            return String::new();
        }
        self.found.extend(commands);
        UNKNOWN.to_string()
    }

    fn redirect(&mut self, sign: char) {
        // A number right before the sign names a stream.
        self.word.take_if(|word| word.text.chars().all(|it| it.is_ascii_digit()));
        self.end_word();
        let mut signs = String::from(sign);
        while let Some(next) = self.text.next_if(|it| "<>&-".contains(*it)) {
            signs.push(next);
        }
        if signs.trim_end_matches('-') == "<<" {
            self.here_document = Some(HereDocument::AwaitsName);
        }
        self.skips_word = true;
    }

    fn end_word(&mut self) {
        let Some(Word { text, is_glob }) = self.word.take() else { return };
        if take(&mut self.skips_word) {
            if let Some(document @ HereDocument::AwaitsName) = &mut self.here_document {
                *document = HereDocument::EndsWith(text);
            }
            return;
        }
        self.current.globs.extend(is_glob.then(|| text.clone()));
        self.current.words.push(text);
    }

    fn end_line(&mut self) {
        self.end_command();
        if let Some(HereDocument::EndsWith(name)) = self.here_document.take() {
            while self.text.peek().is_some() && self.until('\n').trim() != name {}
        }
    }

    fn end_subshell(&mut self) {
        self.end_command();
        if let Some(folder) = self.outer_folders.pop() {
            self.current.folder.clone_from(&folder);
            self.surroundings.folder = folder;
        }
    }

    fn end_command_before_or(&mut self) {
        while self.text.next_if_eq(&' ').is_some() {}
        let next = self.text.clone().take_while(|it| !it.is_whitespace() && !";)".contains(*it));
        self.current.may_fail |= ["true", ":"].contains(&next.collect::<String>().as_str());
        self.end_command();
    }

    fn end_command(&mut self) {
        self.end_word();
        self.skips_word = false;
        let mut command = take(&mut self.current);
        let written = take(&mut command.words);
        let mut words = &written[..];
        while let Some((first, rest)) = words.split_first() {
            if let Some((name, value)) = first.split_once('=').filter(|_| is_assignment(first)) {
                command.variables.insert(name.to_owned(), value.to_owned());
                words = rest;
            } else if PREFIXES.contains(&first.as_str()) {
                words = after_options(rest, &[]);
            } else {
                break;
            }
        }
        match words {
            [] => self.surroundings.variables = command.variables,
            [cd, target] if cd == "cd" || cd == "pushd" => {
                // A script that finds the root from its own place has an unknown target.
                let folder = path_from(&command.folder, target);
                if let Some(folder) = folder.filter(|_| !target.contains(UNKNOWN)) {
                    self.surroundings.folder = folder;
                }
            }
            _ => self.found.push(command.with_words(words)),
        }
        self.current = self.surroundings.clone();
    }
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(script: &str) -> Vec<String> {
        let commands = CiCommand::default().script(script);
        let show = |it: &CiCommand| format!("{}$ {}", it.folder, it.shell_text(&it.words));
        commands.iter().map(show).collect()
    }

    #[test]
    fn commands_come_with_their_folder_and_the_values_of_their_variables() {
        let script = "export FILES=\"src tests\" # all\r\n\
            (cd web && TZ=UTC lint 'a b' $FILES *.js '*.ts') 2>&1 | tee log\r\n\
            if [ -d x ]; then ${PREFIX:-bin/}check \\\r\n --all \"$@\" > /dev/null; fi\n\
            cat <<EOF\nnot a command\nEOF\ntest -z \"$(format -l $WHERE)\"";
        let expected = [
            "web$ lint 'a b' src tests *.js '*.ts'",
            "$ tee log",
            "$ '[' -d x ']'",
            "$ bin/check --all",
            "$ fi",
            "$ cat",
            "$ format -l '\u{fffd}'",
            "$ test -z '\u{fffd}'",
        ];
        assert_eq!(shown(script), expected);
    }

    #[test]
    fn a_failure_that_is_ignored_and_a_list_of_tracked_files_are_noted() {
        let commands = CiCommand::default().script("a || true; b $(git ls-files '*.c') || exit 1");
        assert!(commands[0].may_fail && !commands[2].may_fail);
        assert_eq!(commands[2].files.as_ref().unwrap().pathspecs, ["*.c"]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_text_is_read(text in r#"(\$\(|<<|A=\$A|cd |é|[ a\n'"`$(){}|&;<>\\#*]){0,30}"#) {
            shown(&text);
        }

        #[test]
        fn words_that_are_written_for_a_shell_are_read_back(word in r#"[ a\n'"`$()|&;<\\#*é]{0,8}"#) {
            let command = CiCommand::default().with_words(["tool", &word]);
            let read = command.script(&command.shell_text(&command.words));
            prop_assert_eq!(read, [command]);
        }
    }
}
