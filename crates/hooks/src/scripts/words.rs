//! One start of a program, and which of its words may name a script.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use super::Tops;

/// Stands for text that is known only when the command runs.
pub(super) const UNKNOWN: char = '…';

/// How the names of scripts end.
pub(super) const ENDINGS: &str =
    "sh bash zsh py js mjs cjs ts mts cts rb pl php lua go java jar ps1 awk jq sed mk R";

/// Each runs a script that it is given. A version may follow the name.
const INTERPRETERS: &str = "sh bash dash zsh ksh ash fish source . python pypy node nodejs deno bun \
    tsx ts-node ruby perl php lua java pwsh Rscript";

/// Each runs the file after `-f`.
const FILTERS: &str = "awk gawk jq sed make";

/// Programs and subcommands whose files are their input: formatters, linters, test runners, and
/// what does not pass a file on.
const TOOLS: &str = "prettier eslint biome oxlint dprint stylelint standard tsc jest vitest mocha \
    playwright ruff black isort autopep yapf flake pylint mypy pyright bandit pytest unittest \
    py_compile compileall gofmt goimports golangci-lint rustfmt clang-format clang-tidy shfmt \
    google-java-format checkstyle rubocop rspec phpunit phpcs php-cs-fixer stylua luacheck shellcheck \
    semgrep codespell fmt format lint test vet [ [[ cd pushd echo printf cat head tail wc grep egrep \
    rg diff cmp git ls stat touch mkdir rm tee chmod dirname basename realpath readlink";

/// The most spaces in a name.
const MAX_SPACES: usize = 3;

/// Whether `word` is one of those between the spaces of `list`.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|one| one == word)
}

/// Whether a name has neither a wildcard nor a part that is known only at run time.
pub(super) fn is_known(name: &OsStr) -> bool {
    let is_open = |c| ['*', '?', UNKNOWN].contains(&c) || ('\u{e000}'..='\u{f8ff}').contains(&c);
    !name.to_string_lossy().contains(is_open)
}

/// A program's name, without its folder and its version.
fn program(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "" => name,
        bare => bare,
    }
}

#[derive(Clone, Debug)]
pub(super) struct Start {
    /// The program's name and its arguments, joined by spaces.
    pub(super) line: String,
    pub(super) words: Vec<String>,
    /// How many words come before the name of a tool.
    own: usize,
}

impl Start {
    /// `programs` are all that are known to start, which tells a tool from an option's value.
    pub(super) fn new(line: String, programs: &BTreeSet<String>) -> Self {
        let words: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
        let is_tool = |at: &usize| {
            let name = words[*at].split('@').next().unwrap_or_default();
            let is_value = at.checked_sub(1).is_some_and(|at| words[at].starts_with('-'));
            let is_installed = !name.contains('/') || name.contains("bin/");
            is_among(program(name), TOOLS)
                && is_installed
                && (!is_value || programs.contains(&words[*at]))
        };
        let only_parses = |pair: &[String]| {
            is_among(&format!("{}{}", pair[0], pair[1]), "sh-n bash-n node--check ruby-c php-l")
        };
        // A tool that is named by its path is itself a file that runs.
        let own =
            (0..words.len()).find(is_tool).map(|at| at + usize::from(words[at].contains('/')));
        let own = own.into_iter().chain(words.windows(2).position(only_parses)).min();
        Self { own: own.unwrap_or(words.len()), line, words }
    }

    pub(super) fn is(&self, programs: &str) -> bool {
        self.words.first().is_some_and(|first| is_among(program(first), programs))
    }

    pub(super) fn is_interpreter(&self) -> bool {
        self.own > 0 && self.is(INTERPRETERS)
    }

    pub(super) fn runs_folders(&self) -> bool {
        self.is("run-parts")
    }

    /// Whether the code that it runs comes from a pipe or a substitution.
    pub(super) fn is_fed(&self) -> bool {
        let has = |flags| self.words.iter().any(|word| is_among(word, flags));
        let is_piped =
            |word: &str| word.starts_with("/dev/") || word.starts_with(UNKNOWN) && has("-c -e");
        let is_fed = has("-s -") || self.operand().is_none_or(is_piped);
        self.is("eval") || self.is_interpreter() && is_fed && !has("--version -V")
    }

    /// Its first argument that is no option.
    pub(super) fn operand(&self) -> Option<&str> {
        self.words.iter().skip(1).map(String::as_str).find(|word| !word.starts_with('-'))
    }

    /// Whether `name` ends one of its words, before any tool's input.
    pub(super) fn has(&self, name: &str) -> bool {
        self.names().iter().any(|one| one.rsplit('/').next() == Some(name))
    }

    /// Whether `name` ends one of the words that a tool is given.
    pub(super) fn has_as_input(&self, name: &str) -> bool {
        self.words[self.own..].iter().any(|word| word.rsplit('/').next() == Some(name))
    }

    /// All that may name a script: each word, an option's value, and words with spaces between.
    pub(super) fn names(&self) -> Vec<String> {
        let own = &self.words[..self.own];
        let runs = (1..=MAX_SPACES + 1).flat_map(|count| own.windows(count));
        let values = own.iter().filter_map(|word| Some(word.split_once('=')?.1.to_owned()));
        runs.map(|run| run.join(" ")).chain(values).collect()
    }

    /// The script that a filter is given.
    pub(super) fn filter_script(&self) -> Option<&str> {
        let is_flag = |flag: &str| {
            is_among(flag, "--from-file --file") || flag.starts_with('-') && flag.ends_with('f')
        };
        let pair = self.words.windows(2).find(|pair| is_flag(&pair[0]));
        pair.filter(|_| self.is(FILTERS)).map(|pair| &*pair[1])
    }

    /// Python's own options as letters, and the words after them.
    fn python(&self) -> Option<(String, &[String])> {
        let (mut letters, mut rest) = (String::new(), self.words.get(1..)?);
        while let [flag, after @ ..] = rest
            && flag.starts_with('-')
            && flag != "-"
            && !letters.ends_with(['c', 'm'])
        {
            let has_value = flag.ends_with(['W', 'X']);
            rest = after.get(usize::from(has_value)..).unwrap_or_default();
            if !flag.starts_with("--") && !flag[1..].starts_with(['W', 'X']) {
                letters += &flag[1..];
            }
        }
        self.is("python pypy").then_some((letters, rest))
    }

    /// No folders, if it is a Python that imports neither from its script's nor from the current one.
    pub(super) fn tops(&self) -> Tops {
        self.python().filter(|(letters, _)| letters.contains(['I', 'P'])).map(|_| Vec::new())
    }

    /// The code of a Python that is given no file. What comes on its input is somewhere in `whole`.
    pub(super) fn python_code(&self, whole: &str) -> Option<String> {
        let (letters, rest) = self.python()?;
        match (letters.chars().last(), rest.first()) {
            (Some('c'), _) => Some(self.line.split_once("c ")?.1.to_owned()),
            (Some('m'), Some(module)) => Some(format!("import {module}, {module}.__main__")),
            (_, first) => first.is_none_or(|word| word == "-").then(|| whole.to_owned()),
        }
    }
}
