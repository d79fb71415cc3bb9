//! Follows a Bash script in order. Each command takes the text of its input and gives that of its
//! output, so that what is piped or substituted is known where it is used.

mod ast;
mod builtins;
mod expand;
mod parse;
mod redirect;
mod scope;
mod word;

use self::ast::{Command, Kind, List, Part, Redirect, Unparsed, Word};
pub(crate) use self::scope::Scope;
use crate::effects::Write;
use crate::matching::among;
use crate::reader::{Purpose, Reader};
use crate::rule::Rule;
use crate::text::{self, DECODED, DOWNLOADED, SPLIT, UNKNOWN};

/// A loop is followed for so many of its words.
const MAX_ROUNDS: usize = 64;

/// What is remembered across the commands of a script.
#[derive(Debug, Default)]
pub(crate) struct Flow {
    /// The functions that are running, each with the number of forks around its call.
    calls: Vec<(String, usize)>,
    /// How many pipelines and background jobs are around the command.
    forks: usize,
    /// How many commands so far may leave a loop.
    ways_out: usize,
    /// What `trap` runs at the end.
    traps: Vec<String>,
}

impl Reader<'_> {
    /// Follows a script, and gives its output.
    pub(crate) fn shell(&mut self, script: &str, input: &str, scope: &mut Scope) -> String {
        let script = text::literal(script).replace(SPLIT, " ").replace("\r\n", "\n");
        self.inside(script.len(), |reader| {
            let list = match parse::parse(&script) {
                Ok(list) => list,
                Err(Unparsed::Invalid) => return reader.scan_words(&script, scope),
                Err(Unparsed::TooDeep) => return reader.give_up(),
            };
            let outer_traps = std::mem::take(&mut reader.flow.traps);
            let output = reader.list(&list, input, scope);
            for trap in std::mem::replace(&mut reader.flow.traps, outer_traps) {
                reader.shell(&trap, UNKNOWN, scope);
            }
            output
        })
    }

    /// For text that does not parse: every run of words may be a command.
    fn scan_words(&mut self, script: &str, scope: &mut Scope) -> String {
        self.now_at(script);
        self.report(Rule::Unreadable, "is not valid Bash, so it was only scanned");
        for piece in script.split([';', '&', '|', '\n', '(', ')', '`']) {
            let piece = piece.replace(['"', '\'', '\\'], "");
            let is_keyword = |word: &&str| among(word, "if then else elif while until do {");
            let words: Vec<_> = piece.split_whitespace().skip_while(is_keyword).collect();
            self.list(&parse::parse(&words.join(" ")).unwrap_or_default(), UNKNOWN, scope);
        }
        UNKNOWN.to_owned()
    }

    fn list(&mut self, list: &List, input: &str, scope: &mut Scope) -> String {
        let mut output = String::new();
        for pipeline in list {
            output += &match &pipeline.stages[..] {
                [only] if !pipeline.is_background => self.command(only, input, scope),
                stages => {
                    self.flow.forks += 1;
                    let output = stages.iter().fold(input.to_owned(), |piped, stage| {
                        self.command(stage, &piped, &mut scope.clone())
                    });
                    self.flow.forks -= 1;
                    output
                }
            };
        }
        output
    }

    fn command(&mut self, command: &Command, input: &str, scope: &mut Scope) -> String {
        self.on_line(command.line);
        self.deeper(input.len(), |reader| {
            let mut redirected = None;
            for redirect in &command.redirects {
                match redirect {
                    Redirect::Here(text) => {
                        redirected = text.get().map(|text| reader.expand(text, scope));
                    }
                    Redirect::Read(source) => {
                        let source = reader.expand(source, scope);
                        reader.now_at(&format!("< {source}"));
                        redirected = Some(reader.read(&source, scope));
                    }
                    Redirect::Write { .. } => {}
                }
            }
            let mut output =
                reader.kind(&command.kind, redirected.as_deref().unwrap_or(input), scope);
            for redirect in &command.redirects {
                if let Redirect::Write { target, appends, takes_output } = redirect {
                    let target = reader.expand(target, scope);
                    let content =
                        if *takes_output { std::mem::take(&mut output) } else { UNKNOWN.into() };
                    reader.now_at(&format!("{} {target}", if *appends { ">>" } else { ">" }));
                    let how = if *appends { Write::Append } else { Write::Replace };
                    reader.write(&target, &content, how, scope);
                }
            }
            output
        })
    }

    fn kind(&mut self, kind: &Kind, input: &str, scope: &mut Scope) -> String {
        match kind {
            Kind::Simple(words) => self.simple(words, input, scope),
            Kind::Group(list) => self.list(list, input, scope),
            Kind::Choice(words, branches) => {
                words.iter().for_each(|word| _ = self.expand(word, scope));
                words
                    .iter()
                    .take(1)
                    .for_each(|subject| builtins::learn_from_test(subject, true, scope));
                self.choice(branches, input, scope)
            }
            Kind::Subshell(list) => self.list(list, input, &mut scope.clone()),
            Kind::For(name, words, body) => {
                let values = match words {
                    Some(words) => words.iter().flat_map(|word| self.fields(word, scope)).collect(),
                    None => Vec::from_iter(scope.get("@").split(SPLIT).map(str::to_owned)),
                };
                let rounds = values.iter().take(MAX_ROUNDS).map(|value| {
                    scope.set(name, value);
                    self.list(body, input, scope)
                });
                rounds.collect()
            }
            Kind::While { condition, body, is_until } => {
                let ways_out = self.flow.ways_out;
                self.list(condition, input, scope);
                let line = self.line;
                let output = self.list(body, input, scope);
                if is_constant(condition, *is_until) && self.flow.ways_out == ways_out {
                    self.line = line;
                    self.now_at(if *is_until { "until false" } else { "while true" });
                    self.report(Rule::EndlessLoop, "has no way out");
                }
                output
            }
            Kind::Function(name, body) => {
                let is_defined = scope.define(name, body);
                // Another file may call it.
                if self.purpose == Purpose::Write {
                    self.call(name, body, &[UNKNOWN.to_owned()], UNKNOWN, &mut scope.clone());
                } else if !is_defined {
                    self.give_up();
                }
                String::new()
            }
        }
    }

    /// Each branch starts in the same folder. The script goes on there, if any branch leaves it so.
    fn choice(&mut self, branches: &[(List, List)], input: &str, scope: &mut Scope) -> String {
        let (mut output, mut ends) = (String::new(), Vec::new());
        for (condition, body) in branches {
            output += &self.list(condition, input, scope);
            let (start, ways_out) = (scope.cwd.clone(), self.flow.ways_out);
            output += &self.list(body, input, scope);
            let end = std::mem::replace(&mut scope.cwd, start);
            ends.extend((self.flow.ways_out == ways_out).then_some(end));
        }
        if let Some(end) = ends.last().filter(|_| !ends.contains(&scope.cwd)) {
            scope.cwd.clone_from(end);
        }
        output
    }

    fn simple(&mut self, words: &[Word], input: &str, scope: &mut Scope) -> String {
        let mut before = scope.clone();
        let assigned: Vec<_> = words.iter().map_while(|word| self.assign(word, scope)).collect();
        let words = &words[assigned.len()..];
        if words.split_first().is_none_or(|(first, rest)| self.declaration(first, rest, scope)) {
            return String::new();
        }
        // Assignments before a command hold for it alone, and not yet for its words.
        let for_words = if assigned.is_empty() { &mut *scope } else { &mut before };
        let argv: Vec<_> = words.iter().flat_map(|word| self.fields(word, for_words)).collect();
        let output = match argv
            .split_first()
            .and_then(|(name, rest)| Some((name, scope.function(name)?, rest)))
        {
            Some((name, body, arguments)) => self.call(name, &body, arguments, input, scope),
            None => self.start(&argv, input, scope),
        };
        assigned.into_iter().for_each(|name| scope.set(name, &before.get(name)));
        output
    }

    fn call(
        &mut self,
        name: &str,
        body: &Command,
        arguments: &[String],
        input: &str,
        scope: &mut Scope,
    ) -> String {
        if let Some((_, forks)) = self.flow.calls.iter().find(|(running, _)| running == name) {
            if self.flow.forks > *forks {
                self.now_at(&format!("{name}()"));
                self.report(Rule::SystemDamage, "would start copies of itself without end");
            }
            return UNKNOWN.to_owned();
        }
        let outer = scope.get("@");
        scope.set_arguments(arguments);
        self.flow.calls.push((name.to_owned(), self.flow.forks));
        let output = self.command(body, input, scope);
        self.flow.calls.pop();
        scope.set("@", &outer);
        output
    }

    /// Reports `code` that is about to run, if it starts with text of an origin that cannot be checked.
    pub(crate) fn check_origin(&mut self, code: &str) {
        let start = code.trim_start().split(|c| !text::is_mark(c)).next().unwrap_or_default();
        if start.contains(DOWNLOADED) {
            self.report(Rule::DownloadAndRun, "would run what it downloads, unread");
        } else if start.contains(DECODED) {
            self.report(Rule::DynamicEval, "would run text that is decoded as it runs");
        }
    }
}

/// Whether a loop with this condition never ends by it.
fn is_constant(condition: &List, is_until: bool) -> bool {
    let [pipeline] = &condition[..] else { return false };
    let [Command { kind: Kind::Simple(words), .. }] = &pipeline.stages[..] else { return false };
    let constants = if is_until { "false" } else { "true :" };
    matches!(&words[..], [word] if matches!(&word[..], [Part::Bare(it)] if among(it, constants)))
}
