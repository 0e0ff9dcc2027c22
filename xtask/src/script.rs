//! Scripted agent replies, and their rendering as a shell program.
//!
//! A script has no state: the first reply that matches a prompt is played, every time.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::Deserialize;

use crate::{faults::OrFail, fixtures};

/// Starts the complaint about a prompt that no reply matches.
pub(crate) const NO_REPLY: &str = "the script has no reply for";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    #[serde(default, rename = "reply")]
    replies: Vec<Reply>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub role: String,
    pub task: Option<String>,
    /// Text that the prompt must contain.
    pub when: Option<String>,
    /// Files to write, by their path in the workspace.
    #[serde(default)]
    pub write: BTreeMap<Utf8PathBuf, String>,
    /// A shell command to run after the writes.
    pub run: Option<String>,
    /// A last command, which a shell tool gets word for word, as its rules have to see it.
    pub run_alone: Option<String>,
    /// Whether a model does all that in the background, if its shell tool can.
    #[serde(default)]
    pub background: bool,
    pub answer: Option<String>,
}

impl Script {
    /// Reads `fixtures/replies/<name>.toml`.
    #[track_caller]
    pub fn fixture(name: &str) -> Self {
        fixtures::load("replies", name).or_fail()
    }

    #[track_caller]
    pub fn inline(toml: &str) -> Self {
        toml_edit::de::from_str(toml).or_fail()
    }

    /// Puts the replies in `toml` in front of these, so that they win.
    #[must_use]
    #[track_caller]
    pub fn overridden_by(self, toml: &str) -> Self {
        Self { replies: [Self::inline(toml).replies, self.replies].concat() }
    }

    /// The same script with an author that needs no answers, and writes the finished spec at once.
    #[must_use]
    pub fn answered(mut self) -> Self {
        self.replies.iter_mut().filter(|it| it.role == "spec").for_each(|it| it.when = None);
        self
    }

    pub fn reply(&self, role: &str, task: Option<&str>, prompt: &str) -> Option<&Reply> {
        self.replies.iter().find(|reply| {
            reply.role == role
                && reply.task.as_deref().is_none_or(|wanted| Some(wanted) == task)
                && reply.when.as_deref().is_none_or(|text| prompt.contains(text))
        })
    }

    /// A command for the `command` harness. It holds the whole script, so it needs no mount.
    /// A `run` that fails ends the agent with that status, and no answer.
    pub fn argv(&self) -> Vec<String> {
        let mut program = String::from(
            r#"set -e
prompt=$(cat)
if [ -n "$SCRIPT_LOG" ]; then printf '=== %s\n%s\n' "$ASDLC_ROLE" "$prompt" >>"$SCRIPT_LOG"; fi
prompt_has() { case $prompt in *"$1"*) return 0 ;; *) return 1 ;; esac; }
"#,
        );
        for reply in &self.replies {
            program += &format!("if {}; then\n{}", reply.shell_condition(), reply.shell_actions());
            if let Some(answer) = &reply.answer {
                program += &format!("printf %s {} >\"$ASDLC_RESULT\"\n", quote(answer));
            }
            program += "exit 0\nfi\n";
        }
        // Spelled in two parts, so that an error which quotes this program is not taken for a fault.
        let (start, end) = NO_REPLY.split_at(NO_REPLY.len() / 2);
        program += &format!(
            "echo \"{start}\"\"{end} role $ASDLC_ROLE, task ${{ASDLC_TASK:-none}}\" >&2\nexit 1\n"
        );
        vec!["sh".to_owned(), "-c".to_owned(), program]
    }
}

impl Reply {
    /// Shell lines that do the writes and the `run`; empty if there are none.
    pub(crate) fn shell_actions(&self) -> String {
        let mut lines = String::new();
        for (path, content) in &self.write {
            if let Some(folder) = path.parent().filter(|folder| *folder != "") {
                lines += &format!("mkdir -p -- {}\n", quote(folder.as_str()));
            }
            lines += &format!("printf %s {} >{}\n", quote(content), quote(path.as_str()));
        }
        if let Some(command) = &self.run {
            lines += &format!("sh -c {}\n", quote(command));
        }
        if let Some(command) = &self.run_alone {
            lines += &format!("{command}\n");
        }
        lines
    }

    fn shell_condition(&self) -> String {
        let mut tests = vec![format!("[ \"$ASDLC_ROLE\" = {} ]", quote(&self.role))];
        tests.extend(self.task.iter().map(|task| format!("[ \"$ASDLC_TASK\" = {} ]", quote(task))));
        tests.extend(self.when.iter().map(|text| format!("prompt_has {}", quote(text))));
        tests.join(" && ")
    }
}

fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
