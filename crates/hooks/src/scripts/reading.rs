//! What one command or script starts and reads, as `safety` follows it.

use std::path::{Path, PathBuf};

use toprope_safety::{Inspection, Place, Purpose, inspect_code};
use toprope_syntax::Language;
use toprope_types::{Environment, quote, without_dots};

use super::words::{self, ENDINGS, Start, UNKNOWN};
use super::{DATA_ENDINGS, ROOT_VARIABLES, has_ending};
use crate::Hook;

const MAX_FOLDERS: usize = 8;

#[derive(Default)]
pub(super) struct Reading {
    pub(super) text: String,
    pub(super) starts: Vec<Start>,
    inspection: Inspection,
    /// The root, and each folder that a `cd` may lead to.
    folders: Vec<PathBuf>,
    /// The script's folder.
    beside: Option<PathBuf>,
}

/// Assignments of the variables that `text` names and a hook is given.
fn variables(text: &str, root: &Path, environment: &Environment) -> String {
    let root = root.to_string_lossy();
    let own = ROOT_VARIABLES.iter().map(|name| (*name, &*root));
    let is_used = |(name, _): &(&str, &str)| {
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name && *name != "PWD" && text.contains(name)
    };
    let used = environment.iter().chain(own).filter(is_used);
    used.map(|(name, value)| format!("{name}={}\n", quote([value]))).collect()
}

/// The last name in `path`, with [`UNKNOWN`] for each character by which `safety` marks a text.
fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.replace(|c| ('\u{e000}'..='\u{e005}').contains(&c), &UNKNOWN.to_string())
}

impl Reading {
    pub(super) fn of_hook(hook: &Hook, root: &Path, environment: &Environment) -> Self {
        Self::of_command(&super::command(hook, root), root, environment)
    }

    pub(super) fn of_command(command: &str, root: &Path, environment: &Environment) -> Self {
        let read = |shell| Self::new(command, shell, None, root, environment);
        Language::named("sh").map(read).unwrap_or_default()
    }

    pub(super) fn new(
        text: &str,
        language: Language,
        script: Option<&Path>,
        root: &Path,
        environment: &Environment,
    ) -> Self {
        let source = match language.name() {
            "Shell" => variables(text, root, environment) + text,
            _ => text.to_owned(),
        };
        // With this purpose, functions that nothing here calls are followed too.
        let (path, place) =
            (script.unwrap_or(Path::new("sh")), Place::new(root, environment.home()));
        let inspection = inspect_code(&source, language, path, Purpose::Write, &place);
        // The root may hold any number of spaces.
        let (whole, short) = (format!(" {}/", root.display()), format!(" {UNKNOWN}/"));
        let start = |line: &String| Start::new(line.replace(&whole, &short), &inspection.programs);
        let mut reading = Self {
            text: text.to_owned(),
            starts: inspection.starts.iter().map(start).collect(),
            folders: vec![root.to_owned()],
            beside: script.and_then(Path::parent).map(Path::to_owned),
            inspection,
        };
        for start in reading.starts.clone().iter().filter(|start| start.is("cd pushd")) {
            for folder in reading.places(start.line.split_once(' ').unwrap_or_default().1) {
                if !reading.folders.contains(&folder) && reading.folders.len() < MAX_FOLDERS {
                    reading.folders.push(folder);
                }
            }
        }
        reading
    }

    pub(super) fn working_folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// Where a word may lead. A start that is not known is taken for the script's folder or the root.
    pub(super) fn places(&self, word: &str) -> Vec<PathBuf> {
        let (tail, beside) = match word.strip_prefix(UNKNOWN) {
            Some(tail) => (tail.strip_prefix('/').unwrap_or_default(), self.beside.as_ref()),
            None => (word, None),
        };
        let folders = self.folders.iter().chain(beside).filter(|_| !tail.is_empty());
        folders.map(|folder| without_dots(&folder.join(tail))).collect()
    }

    /// The files that it is known to run, each with the start that does.
    fn surely_run(&self) -> impl Iterator<Item = (&PathBuf, &Start)> {
        self.inspection.scripts.iter().filter_map(|path| {
            let name = file_name(path);
            // A log may be given to a script too.
            let may_be_data =
                self.inspection.written.contains_key(path) || has_ending(path, DATA_ENDINGS);
            let is_operand = |word: &str| word.rsplit('/').next() == Some(&name);
            let runs = |start: &&Start| {
                format!("{} ", start.line).starts_with(&format!("{name} "))
                    || start.is_interpreter()
                        && start.has(&name)
                        && (!may_be_data || start.operand().is_some_and(is_operand))
            };
            Some((path, self.starts.iter().find(runs)?))
        })
    }

    /// The same, and those that it runs from a folder which cannot be told. None need exist.
    pub(super) fn run(&self) -> Vec<(PathBuf, Start)> {
        let mut run: Vec<_> =
            self.surely_run().map(|(path, start)| (path.clone(), start.clone())).collect();
        let is_lost = self.starts.iter().any(|it| it.is("cd pushd") && it.line.contains(UNKNOWN));
        for start in &self.starts {
            let first = start.words.first().filter(|word| has_ending(Path::new(word), ENDINGS));
            let is_adrift =
                |word: &&str| word.starts_with(UNKNOWN) || is_lost && word.contains('/');
            let operand = start.operand().filter(|_| start.is_interpreter()).filter(is_adrift);
            for word in first.map(String::as_str).into_iter().chain(operand) {
                if !run.iter().any(|(path, _)| word.rsplit('/').next() == Some(&file_name(path))) {
                    run.extend(self.places(word).into_iter().map(|path| (path, start.clone())));
                }
            }
            let filters = start.filter_script().into_iter().flat_map(|word| self.places(word));
            run.extend(filters.map(|path| (path, start.clone())));
            // A start has lost its program's folder, which the text still has.
            let ending = format!("/{}", start.words.first().map_or("", String::as_str));
            if !run.iter().any(|(path, _)| path.to_string_lossy().ends_with(&ending)) {
                let places = self.spellings(&ending).flat_map(|word| self.places(&word));
                run.extend(places.map(|path| (path, start.clone())));
            }
        }
        run
    }

    /// The words of the text that end so, with what comes before their last known folder left open.
    fn spellings(&self, ending: &str) -> impl Iterator<Item = String> {
        let words = self.text.split(|c: char| c.is_whitespace() || "\"'`;|&(){}".contains(c));
        words.filter(move |word| word.ends_with(ending) && !word.starts_with('#')).map(|word| {
            let after = word.rsplit_once('$').and_then(|(_, name)| name.split_once('/'));
            let tail = after.map_or(word.trim_start_matches('/'), |(_, tail)| tail);
            format!("{UNKNOWN}/{tail}")
        })
    }

    /// The other files that it reads, but for its own output and, unless code is piped, tools' input.
    pub(super) fn read(&self) -> Vec<&PathBuf> {
        let (run, is_fed) = (Vec::from_iter(self.surely_run()), self.feeds_an_interpreter());
        let is_data = |path: &PathBuf| {
            self.inspection.written.contains_key(path)
                || !is_fed && self.starts.iter().any(|start| start.has_as_input(&file_name(path)))
        };
        let is_other = |path: &&PathBuf| !run.iter().any(|(one, _)| one == path) && !is_data(path);
        self.inspection.scripts.iter().filter(is_other).collect()
    }

    /// Whether what it reads may end up as code.
    pub(super) fn feeds_an_interpreter(&self) -> bool {
        self.starts.iter().any(Start::is_fed)
    }

    /// The folders that it may put into `PYTHONPATH`.
    pub(super) fn python_path(&self) -> Vec<PathBuf> {
        let values = self.text.split("PYTHONPATH=").skip(1);
        let values = values.filter_map(|rest| rest.split([' ', ';', '\n']).next());
        let place = |entry: &str| {
            let entry = entry.replace(['"', '\''], "");
            match entry.contains('$') {
                true => self
                    .places(&format!("{UNKNOWN}/{}", entry.split_once('/').map_or(".", |it| it.1))),
                false => self.places(&entry),
            }
        };
        values.flat_map(|value| value.split(':')).flat_map(place).collect()
    }

    /// See [`super::needs`]. A command that tests for a file first can do without it.
    pub(super) fn needs(&self, command: &str) -> Vec<(String, String)> {
        let is_tested = |name: &str| {
            command.contains("[[")
                || self.starts.iter().any(|start| start.is("test [") && start.has_as_input(name))
        };
        let mut needs = Vec::new();
        let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if let Some(program) = command.split_whitespace().next().filter(is_plain) {
            needs
                .push((quote(["command", "-v", program]), format!("{program} is not on the PATH")));
        }
        let filters = self.starts.iter().filter(|_| self.folders.len() == 1).filter_map(|start| {
            let first = start.words.first().filter(|word| has_ending(Path::new(word), ENDINGS));
            let is_handed = |word: &&String| {
                !command.contains(&format!("/{word}")) && !command.starts_with(*word)
            };
            let word = start.filter_script().or(first.filter(is_handed).map(String::as_str))?;
            Some((self.places(word).pop()?, false))
        });
        let run = self.surely_run().filter_map(|(path, start)| {
            let (name, is_direct) =
                (file_name(path), start.words.first() == Some(&file_name(path)));
            // `uv run ./a.py` needs no execute bit, and the `x` of `bun x` is no file.
            let is_wrapped = self
                .starts
                .iter()
                .any(|other| other.words.first() != Some(&name) && other.has(&name));
            (!start.is("bun deno") || path.extension().is_some())
                .then(|| (path.clone(), is_direct && !is_wrapped))
        });
        for (path, is_started) in run.chain(filters) {
            if words::is_known(path.as_os_str()) && !is_tested(&file_name(&path)) {
                let (shown, word) = (path.display(), quote([path.to_string_lossy()]));
                // Node finds `guard.js` for `guard`.
                needs.push((
                    format!("test -e {word} || test -e {word}.js"),
                    format!("{shown} is missing"),
                ));
                needs
                    .extend(is_started.then(|| {
                        (format!("test -x {word}"), format!("{shown} is not executable"))
                    }));
            }
        }
        needs
    }
}
