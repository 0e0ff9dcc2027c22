//! tox: the commands of its environments, each with what that environment installs.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::ecosystems::interface::{
    CiCommand, SetupFiles, UNKNOWN, json_entries, json_strings, path_from, shell_word, toml_as_json,
};

const MAX_ENVIRONMENTS: usize = 64;
/// How often a value may refer to another.
const MAX_DEPTH: usize = 4;
const MAX_LINES: usize = 500;

/// The lines of each key, in each section. Keys have no underscores, since tox takes both forms.
#[derive(Default)]
struct Config(BTreeMap<String, BTreeMap<String, Vec<String>>>);

/// The commands that `tox` runs.
pub fn commands(tox: &CiCommand, files: &dyn SetupFiles) -> Vec<CiCommand> {
    let config = Config::read(|name| files.text_in(&tox.folder, name));
    let mut named = tox.values_of(&["-e"]);
    named.extend(tox.variables.get("TOXENV").map(String::as_str));
    let mut names = expand(&named.join(","));
    // Plug-ins pick from the whole list by the job's Python.
    if names.is_empty() || names.iter().any(|name| name.contains(UNKNOWN)) {
        names = expand(&config.written("tox", "envlist").join(","));
        names.push("py".to_owned());
    }
    let mut all = Vec::new();
    for command in names.iter().flat_map(|name| config.commands_of(name, tox)) {
        if !all.contains(&command) {
            all.push(command);
        }
    }
    all
}

impl Config {
    fn read(text_of: impl Fn(&str) -> String) -> Config {
        let manifest = toml_as_json(&text_of("pyproject.toml"));
        let in_manifest = &manifest["tool"]["tox"];
        let ini =
            ["tox.ini", "setup.cfg"].map(&text_of).into_iter().find(|it| it.contains("[testenv"));
        let toml = toml_as_json(&text_of("tox.toml"));
        if let Some(ini) = ini {
            Config::of_ini(&ini.replace("[tox:tox]", "[tox]"))
        } else if let Some(ini) = in_manifest["legacy_tox_ini"].as_str() {
            Config::of_ini(ini)
        } else if in_manifest.is_object() {
            Config::of_toml(in_manifest)
        } else {
            Config::of_toml(&toml)
        }
    }

    fn of_ini(text: &str) -> Config {
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        // Inside a TOML string, the whole file may be indented.
        let indent_of = |line: &str| line.len() - line.trim_start().len();
        let is_filled =
            |line: &&str| !line.trim().is_empty() && !line.trim().starts_with(['#', ';']);
        let lines = text.lines().filter(is_filled);
        let margin = lines.clone().map(indent_of).min().unwrap_or_default();

        let mut config = Config::default();
        let mut sections = Vec::new();
        let mut key = String::new();
        for line in lines {
            let mut value = line.trim();
            if indent_of(line) == margin {
                if let Some(header) = value.strip_prefix('[') {
                    sections = expand(header.trim_end_matches(']'));
                    continue;
                }
                let Some((name, rest)) = value.split_once('=') else { continue };
                key = name.trim().replace('_', "");
                value = rest.trim();
            }
            for section in &sections {
                let values = config.0.entry(section.clone()).or_default().entry(key.clone());
                values.or_default().extend((!value.is_empty()).then(|| value.to_owned()));
            }
        }
        config
    }

    fn of_toml(root: &Value) -> Config {
        let named = json_entries(&root["env"]).map(|(name, it)| (format!("testenv:{name}"), it));
        let fixed = [("tox".to_owned(), root), ("testenv".to_owned(), &root["env_run_base"])];
        let section = |table: &Value| {
            json_entries(table).map(|(key, it)| (key.replace('_', ""), toml_lines(it))).collect()
        };
        Config(named.chain(fixed).map(|(name, table)| (name, section(table))).collect())
    }

    fn written(&self, section: &str, key: &str) -> &[String] {
        self.0.get(section).and_then(|keys| keys.get(key)).map_or(&[], Vec::as_slice)
    }

    fn commands_of(&self, environment: &str, tox: &CiCommand) -> Vec<CiCommand> {
        let own_section = format!("testenv:{environment}");
        let lines = |key: &str| {
            let has_own = self.0.get(&own_section).is_some_and(|keys| keys.contains_key(key));
            self.lines(if has_own { &own_section } else { "testenv" }, key, environment, 0)
        };
        let mut start = CiCommand { packages: Vec::new(), ..tox.clone() };
        for line in lines("deps") {
            let line = line.split(" #").next().unwrap_or_default().trim();
            match line.split_once(' ').filter(|_| line.starts_with('-')) {
                Some((option, value)) => {
                    start.packages.extend([option.into(), value.trim().into()])
                }
                None => start.packages.push(line.to_owned()),
            }
        }
        let names = |key: &str| expand(&lines(key).join(","));
        start.packages.extend(names("extras").iter().map(|extra| format!(".[{extra}]")));
        start.packages.extend(names("dependencygroups").iter().map(|it| format!("--group={it}")));
        for line in lines("setenv") {
            if let Some((name, value)) = line.split_once('=') {
                start.variables.insert(name.trim().to_owned(), value.trim().to_owned());
            }
        }
        if let Some(folder) = lines("changedir").first().filter(|it| !it.contains(UNKNOWN)) {
            start.folder = path_from(&tox.folder, folder).unwrap_or(start.folder);
        }
        let script = |line: &String| match line.strip_prefix('-') {
            Some(line) => CiCommand { may_fail: true, ..start.clone() }.script(line),
            None => start.script(line),
        };
        lines("commands").iter().flat_map(script).collect()
    }

    /// The lines of a key that hold for `environment`, with their substitutions made.
    fn lines(&self, section: &str, key: &str, environment: &str, depth: usize) -> Vec<String> {
        static CONDITION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^([\w!{},.-]+(?:, +[\w!{},.-]+)*):\s+(.*)").unwrap());
        static REFERENCE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\{\[([^\]]+)\](\w+)\}").unwrap());
        let mut lines = Vec::new();
        for line in self.written(section, key) {
            let line = match CONDITION.captures(line).map(|parts| parts.extract()) {
                Some((_, [condition, _])) if !holds(condition, environment) => continue,
                Some((_, [_, rest])) => rest,
                None => line,
            };
            let referred = |parts: &Captures| {
                let key = parts[2].replace('_', "");
                let inner = (depth < MAX_DEPTH)
                    .then(|| self.lines(&parts[1], &key, environment, depth + 1));
                inner.unwrap_or_default().join("\n")
            };
            lines.extend(REFERENCE.replace_all(line, referred).lines().map(substitute));
            if lines.len() > MAX_LINES {
                break;
            }
        }
        lines.retain(|line| !line.trim().is_empty());
        lines
    }
}

/// A value of the TOML form, as the lines that the INI form would have.
fn toml_lines(value: &Value) -> Vec<String> {
    let line = |item: &Value| match item {
        Value::Array(words) => {
            let words = words.iter().flat_map(|word| match word.as_str() {
                Some(word) => vec![word.to_owned()],
                None => json_strings(&word["default"]).collect(),
            });
            Some(Vec::from_iter(words.map(|word| shell_word(&substitute(&word)))).join(" "))
        }
        other => other.as_str().map(String::from),
    };
    match value {
        Value::Array(items) => items.iter().filter_map(line).collect(),
        Value::Object(table) => {
            table.iter().filter_map(|(name, it)| Some(format!("{name}={}", it.as_str()?))).collect()
        }
        other => Vec::from_iter(line(other)),
    }
}

/// Whether an environment such as `py312-lint` meets a condition such as `py{311,312}-!docs`.
fn holds(condition: &str, environment: &str) -> bool {
    let has = |factor: &str| environment.split('-').any(|own| own == factor);
    expand(condition).iter().any(|alternative| {
        alternative.split('-').all(|factor| match factor.strip_prefix('!') {
            Some(negated) => !has(negated),
            None => has(factor),
        })
    })
}

/// The names that a list such as `py{311,312}-web, lint` stands for.
fn expand(list: &str) -> Vec<String> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:\{[^{}]*\}|[^,{}\s])+").unwrap());
    let mut pending: Vec<String> = NAME.find_iter(list).map(|name| name.as_str().into()).collect();
    pending.reverse();
    let mut names = Vec::new();
    while let Some(name) = pending.pop().filter(|_| names.len() < MAX_ENVIRONMENTS) {
        let parts =
            name.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
        match parts {
            Some((start, (choices, end))) => {
                pending.extend(choices.rsplit(',').map(|it| format!("{start}{}{end}", it.trim())));
            }
            None => names.push(name),
        }
    }
    names
}

/// Fills in tox's `{...}`, the innermost first.
fn substitute(line: &str) -> String {
    static INNERMOST: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([^{}]*)\}").unwrap());
    let value = |found: &Captures| {
        let (name, rest) = found[1].split_once(':').unwrap_or((&found[1], ""));
        match (name.replace('_', "").as_str(), rest.split_once(':')) {
            ("posargs", _) => rest.to_owned(),
            ("env", Some((_, default))) => default.to_owned(),
            ("tty", _) => String::new(),
            ("toxinidir" | "toxroot", _) => ".".to_owned(),
            ("envpython" | "basepython", _) => "python".to_owned(),
            ("envbindir", _) => "bin".to_owned(),
            ("/", _) => "/".to_owned(),
            _ => UNKNOWN.to_string(),
        }
    };
    (0..MAX_DEPTH).fold(line.to_owned(), |line, _| INNERMOST.replace_all(&line, value).into_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(config: &Config, environment: &str) -> Vec<String> {
        let commands = config.commands_of(environment, &CiCommand::default());
        commands
            .iter()
            .map(|it| format!("{} <- {}", it.words.join(" "), it.packages.join(" ")))
            .collect()
    }

    #[test]
    fn an_environment_has_the_lines_whose_conditions_hold() {
        let config = Config::of_ini(
            "[base]\r\ndeps = six # why\r\n[testenv]\nextras = web\ndeps =\n  {[base]deps}\n  \
             -r {toxinidir}/dev.txt\n  old-!pypy: web<2\ncommands = {envpython} -m pytest \\\n  \
             {posargs:tests}\n[testenv:{lint,style}]\ndeps = ruff\nextras =\ncommands = ruff check",
        );
        let with_old = "python -m pytest tests <- six -r ./dev.txt web<2 .[web]";
        assert_eq!(shown(&config, "py312-old"), [with_old]);
        assert_eq!(shown(&config, "pypy-old"), [with_old.replace(" web<2", "")]);
        assert_eq!(shown(&config, "style"), ["ruff check <- ruff"]);
        assert_eq!(expand("py{38, 39}-a,lint"), ["py38-a", "py39-a", "lint"]);
    }

    #[test]
    fn the_toml_form_says_the_same() {
        let config = Config::of_toml(&toml_as_json(
            "[env_run_base]\ndependency_groups = ['tests']\n\
             commands = [['pytest', {replace = 'posargs', default = ['-v'], extend = true}]]",
        ));
        assert_eq!(shown(&config, "py"), ["pytest -v <- --group=tests"]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_file_is_read(text in r"(\[testenv\]\n|deps=|commands=|\{\[testenv\]deps\}|é|[ \n{},:a!-]){0,30}") {
            shown(&Config::of_ini(&text), "a");
        }
    }
}
