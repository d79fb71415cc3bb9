//! The files that a shell command starts or sources. Those that it only reads or writes are no scripts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toprope_syntax::{Node, Tree};
use toprope_types::Environment;

use super::ROOT_VARIABLES;

/// Stands for text that is known only when the command runs.
const UNKNOWN: &str = "\u{e000}";

const MAX_DEPTH: usize = 100;
const MAX_VALUE_BYTES: usize = 64 << 10;

const SHELLS: &str = "sh bash dash zsh ksh source .";
/// Each runs the file that it is given. A version may follow the name.
const INTERPRETERS: &str =
    "python pypy node deno bun tsx ts-node ruby perl php lua java pwsh Rscript";
/// Each starts the command that follows its options.
const WRAPPERS: &str = "env exec command timeout nice nohup time sudo xargs uv uvx npx pnpm yarn poetry pipenv bundle go";
/// Each runs the file after `-f`.
const FILTERS: &str = "awk gawk jq sed make";
const ENDINGS: &str = "sh bash zsh py js mjs cjs ts mts rb pl php lua go java jar ps1";

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|one| one == word)
}

pub(super) enum Found {
    Script(PathBuf),
    /// Code on the command line, which imports from the folder that it runs in.
    Python {
        code: String,
        folder: PathBuf,
    },
}

pub(super) struct Shell<'a> {
    root: &'a Path,
    environment: &'a Environment,
    script: Option<&'a Path>,
    /// Each folder that it may be in, the latest last.
    folders: Vec<PathBuf>,
    variables: BTreeMap<String, String>,
    found: Vec<Found>,
}

impl<'a> Shell<'a> {
    pub(super) fn new(
        root: &'a Path,
        environment: &'a Environment,
        script: Option<&'a Path>,
    ) -> Self {
        let (variables, found) = Default::default();
        Self { root, environment, script, folders: vec![root.to_owned()], variables, found }
    }

    pub(super) fn run(mut self, text: &str) -> Vec<Found> {
        self.parse(text, 0);
        self.found
    }

    fn parse(&mut self, text: &str, depth: usize) {
        if let Ok(tree) = Tree::shell(text) {
            self.visit(tree.root(), tree.root(), depth);
        }
    }

    /// `statement` is the command with its redirections, a here-document among them.
    fn visit<'t>(&mut self, node: Node<'t>, statement: Node<'t>, depth: usize) {
        let statement = if node.kind() == "redirected_statement" { node } else { statement };
        let children = node.children();
        for child in children.iter().filter(|_| depth < MAX_DEPTH) {
            self.visit(*child, statement, depth + 1);
        }
        if let Some((name, value)) = node.field("name").zip(node.field("value")) {
            self.variables.insert(name.text().to_owned(), self.expand(value, depth));
        } else if node.kind() == "command" {
            let is_word = |child: &&Node<'_>| {
                child.kind() != "variable_assignment" && !child.kind().ends_with("redirect")
            };
            let words: Vec<_> =
                children.iter().filter(is_word).map(|child| self.expand(*child, depth)).collect();
            self.command(&words, statement.text(), depth);
        }
    }

    fn command(&mut self, words: &[String], statement: &str, depth: usize) {
        let Some((first, rest)) = words.split_first().filter(|_| depth < MAX_DEPTH) else { return };
        if first.contains('/') {
            self.add(first);
        }
        let program = program(first);
        let after = |flags: &dyn Fn(&str) -> bool| {
            rest.windows(2).find(|pair| flags(&pair[0])).map(|pair| pair[1].as_str())
        };
        let is_script = |word: &&String| {
            !word.starts_with('-')
                && word.rsplit_once('.').is_some_and(|(_, end)| is_among(end, ENDINGS))
        };
        let is_inline =
            |flag: &str| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c');
        match (program, after(&is_inline)) {
            ("cd" | "pushd", _) => {
                let folders = rest.last().map(|folder| self.places(folder)).unwrap_or_default();
                self.folders.extend(folders);
                self.folders.truncate(8);
            }
            (_, Some(text)) if is_among(program, SHELLS) => self.parse(text, depth + 10),
            ("python", Some(code)) => self.add_python(code),
            ("python", None) if rest.first().is_none_or(|word| word == "-") => {
                self.add_python(statement)
            }
            ("python", None)
                if rest
                    .iter()
                    .take_while(|word| word.starts_with('-'))
                    .any(|word| word == "-m") =>
            {
                let module = after(&|flag| flag == "-m").unwrap_or_default();
                self.add_python(&format!("import {module}, {module}.__main__"));
            }
            _ if is_among(program, SHELLS) || is_among(program, INTERPRETERS) => {
                let is_code =
                    rest.first().is_some_and(|flag| is_among(flag, "-e -p -pe -ne --eval"));
                let plain = rest.iter().find(|word| !word.starts_with('-') && *word != "run");
                // After an option that takes a value, only its ending tells the script.
                let is_first = plain == rest.first();
                let script = rest.iter().find(is_script).filter(|_| !is_first).or(plain);
                script.filter(|_| !is_code).into_iter().for_each(|script| self.add(script));
            }
            _ if is_among(program, FILTERS) => {
                after(&|flag| {
                    flag.starts_with('-') && flag.ends_with('f') || flag == "--from-file"
                })
                .into_iter()
                .for_each(|script| self.add(script));
            }
            _ if is_among(program, WRAPPERS) => {
                let starts = |word: &String| {
                    let is_known = [SHELLS, INTERPRETERS, FILTERS]
                        .iter()
                        .any(|list| is_among(self::program(word), list));
                    word != "." && is_known
                        || !word.contains('=') && (word.contains('/') || is_script(&word))
                };
                // What follows the name of a tool, as in `npx prettier src/a.js`, is that tool's input.
                let is_tool = |pair: &[String]| {
                    !pair[0].starts_with('-')
                        && pair[1].starts_with(char::is_alphabetic)
                        && !pair[1].contains('=')
                        && !is_among(&pair[1], "run exec")
                        && !is_among(&pair[1], WRAPPERS)
                };
                if let Some(start) = rest.iter().position(starts)
                    && !words[..=start].windows(2).any(is_tool)
                {
                    rest.get(start)
                        .filter(is_script)
                        .into_iter()
                        .for_each(|script| self.add(script));
                    self.command(&rest[start..], statement, depth + 10);
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, word: &str) {
        self.found.extend(self.places(word).into_iter().map(Found::Script));
    }

    fn add_python(&mut self, code: &str) {
        let found =
            |folder: &PathBuf| Found::Python { code: code.to_owned(), folder: folder.clone() };
        self.found.extend(self.folders.iter().map(found));
    }

    /// Where a word may lead. A start that is not known is taken for the script's folder or the root.
    fn places(&self, word: &str) -> Vec<PathBuf> {
        match word.rsplit_once(UNKNOWN) {
            None if word.is_empty() => Vec::new(),
            None if word.starts_with('/') => vec![word.into()],
            None => self.folders.iter().map(|folder| folder.join(word)).collect(),
            Some((_, tail)) => {
                let tail = tail.strip_prefix('/').filter(|tail| !tail.is_empty());
                let starts = self.script.and_then(Path::parent).into_iter().chain([self.root]);
                starts.filter_map(|start| Some(start.join(tail?))).collect()
            }
        }
    }

    fn expand(&self, node: Node<'_>, depth: usize) -> String {
        let (text, root) = (node.text(), || self.root.to_string_lossy().into_owned());
        let value = match node.kind() {
            _ if depth > MAX_DEPTH => UNKNOWN.to_owned(),
            "word" if text.starts_with("~/") => {
                self.variable("HOME") + &text[1..].replace('\\', "")
            }
            "word" => text.replace('\\', ""),
            "number" | "string_content" => text.replace("\\\"", "\""),
            "raw_string" => text.trim_matches('\'').to_owned(),
            "string" if node.children().iter().all(|child| child.kind() == "string_content") => {
                text.trim_matches('"').replace("\\\"", "\"")
            }
            "command_name" | "string" | "concatenation" => {
                node.children().into_iter().map(|child| self.expand(child, depth + 1)).collect()
            }
            "simple_expansion" | "expansion" => {
                let inner = text.trim().trim_start_matches(['$', '{']).trim_end_matches('}');
                match inner.split_once(":-").or_else(|| inner.split_once(":?")) {
                    Some((name, _)) if self.variable(name) != UNKNOWN => self.variable(name),
                    Some((_, default)) if !default.contains(['$', '`']) => default.to_owned(),
                    _ => self.variable(inner),
                }
            }
            "command_substitution" if text.contains("--show-toplevel") || text == "$(pwd)" => {
                root()
            }
            _ => UNKNOWN.to_owned(),
        };
        if value.len() > MAX_VALUE_BYTES { UNKNOWN.to_owned() } else { value }
    }

    fn variable(&self, name: &str) -> String {
        match self.variables.get(name) {
            Some(value) => value.clone(),
            None if ROOT_VARIABLES.contains(&name) => self.root.to_string_lossy().into_owned(),
            None => self.environment.get(name).unwrap_or(UNKNOWN).to_owned(),
        }
    }
}

/// A program's name, without its folder and its version.
fn program(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "" => name,
        bare => bare,
    }
}
