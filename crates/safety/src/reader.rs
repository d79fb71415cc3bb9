//! The state of one inspection, and its bounds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toprope_types::{Verdict, excerpt};

use crate::rule::Rule;
use crate::shell::{Flow, Scope};
use crate::text::{self, UNKNOWN};
use crate::{Inspection, Place};

/// How deep commands, calls and expressions may nest, across all the scripts that start each other.
const MAX_DEPTH: usize = 160;

/// The bytes that one inspection may parse, expand and pass on.
const FUEL: usize = 16 << 20;

/// What each step costs besides its bytes.
const STEP: usize = 24;

/// More findings than this tell nothing new.
const MAX_FINDINGS_A_RULE: usize = 200;

/// Why code is inspected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Purpose {
    /// It is about to run, in a clean environment.
    Run,
    /// It is being written to a file, and nothing is known of how it will run.
    Write,
}

/// Gives the text of a script that is to be followed, by its absolute path.
pub(crate) type Scripts<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// A finding's cause, with its line in the outermost script and in the innermost.
type Occasion = (String, usize, usize);

/// Follows commands and code, and collects what they would do.
pub(crate) struct Reader<'a> {
    pub(crate) place: &'a Place,
    pub(crate) purpose: Purpose,
    pub(crate) found: Inspection,
    /// The source file of each program that has been compiled, and its language.
    pub(crate) compiled: BTreeMap<PathBuf, (String, &'static str)>,
    pub(crate) flow: Flow,
    /// The line of the outermost script.
    pub(crate) line: usize,
    /// That of the innermost.
    inner_line: usize,
    /// For each rule and verdict, what has been reported.
    reported: BTreeMap<(String, Verdict), BTreeSet<Occasion>>,
    scripts: Scripts<'a>,
    /// The command or the call that findings are about.
    subject: String,
    /// The script file that it is in.
    file: Option<String>,
    /// How many scripts are around it.
    level: usize,
    depth: usize,
    /// `None` once a bound is reached.
    fuel: Option<usize>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(place: &'a Place, purpose: Purpose, scripts: Scripts<'a>) -> Self {
        let (found, compiled, flow, subject, file, level, depth) = Default::default();
        let (line, inner_line, reported, fuel) = (1, 1, BTreeMap::new(), Some(FUEL));
        Self {
            place,
            purpose,
            found,
            compiled,
            flow,
            line,
            inner_line,
            reported,
            scripts,
            subject,
            file,
            level,
            depth,
            fuel,
        }
    }

    /// Sets the text that the findings which follow quote.
    pub(crate) fn now_at(&mut self, subject: &str) {
        self.subject.clear();
        self.subject += &subject[..subject.floor_char_boundary(400)];
    }

    pub(crate) fn on_line(&mut self, line: usize) {
        self.inner_line = line;
        if self.level == 1 {
            self.line = line;
        }
    }

    /// `effect` goes on from the subject: "would delete …".
    pub(crate) fn report(&mut self, rule: Rule, effect: &str) {
        let subject = text::shown(&self.subject).split_whitespace().collect::<Vec<_>>().join(" ");
        let file = self.file.as_ref().map(|file| format!(" in {file}")).unwrap_or_default();
        let cause = format!("`{}`{file} {}", excerpt(&subject, 120), text::shown(effect));
        let Some(finding) = rule.finding(self.purpose, &cause) else { return };
        let places = self.reported.entry((finding.rule.clone(), finding.verdict)).or_default();
        if places.len() < MAX_FINDINGS_A_RULE && places.insert((cause, self.line, self.inner_line))
        {
            self.found.findings.push(finding.at_line(self.line));
        }
    }

    /// Takes `bytes` from the fuel, and gives whether to go on.
    pub(crate) fn spend(&mut self, bytes: usize) -> bool {
        match self.fuel.map(|left| left.checked_sub(bytes.saturating_add(STEP))) {
            Some(None) => _ = self.give_up(),
            left => self.fuel = left.flatten(),
        }
        self.fuel.is_some()
    }

    /// Takes `bytes` from the fuel, and only then makes the text, which may be far longer than its parts.
    pub(crate) fn afford(&mut self, bytes: usize, make: impl FnOnce() -> String) -> String {
        if self.spend(bytes) { make() } else { UNKNOWN.to_owned() }
    }

    /// The value of a variable that is to be copied.
    pub(crate) fn copy_of(&mut self, name: &str, scope: &Scope) -> String {
        let value = scope.get(name);
        self.afford(value.len(), || value)
    }

    /// Refuses the input, and ends the work on it.
    pub(crate) fn give_up(&mut self) -> String {
        if self.fuel.take().is_some() {
            let cause = "This is too large or too deeply nested to check";
            self.found.findings.extend(Rule::TooComplex.finding(self.purpose, cause));
        }
        UNKNOWN.to_owned()
    }

    /// Goes one level down if the bounds allow it, and gives whether they do.
    pub(crate) fn enter(&mut self, bytes: usize) -> bool {
        if self.depth == MAX_DEPTH {
            self.give_up();
        }
        let may = self.spend(bytes);
        self.depth += usize::from(may);
        may
    }

    pub(crate) fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Runs `go` one level down.
    pub(crate) fn deeper(&mut self, bytes: usize, go: impl FnOnce(&mut Self) -> String) -> String {
        if !self.enter(bytes) {
            return UNKNOWN.to_owned();
        }
        let output = go(self);
        self.leave();
        output
    }

    /// The same, into a script of so many bytes.
    pub(crate) fn inside(&mut self, bytes: usize, go: impl FnOnce(&mut Self) -> String) -> String {
        let subject = self.subject.clone();
        self.level += 1;
        let output = self.deeper(4 * bytes, go);
        (self.level, self.subject) = (self.level - 1, subject);
        output
    }

    /// Findings name `file` while `go` runs.
    pub(crate) fn in_file(&mut self, file: &str, go: impl FnOnce(&mut Self) -> String) -> String {
        let name =
            (!file.starts_with("/dev/")).then(|| excerpt(&text::shown(file), 120).into_owned());
        let outer = std::mem::replace(&mut self.file, name);
        let output = go(self);
        self.file = outer;
        output
    }

    /// The text of the script `file`, if it was written earlier in this command or this run.
    pub(crate) fn script_text(&mut self, file: &str, input: &str, scope: &Scope) -> Option<String> {
        let path = scope.resolve(file)?;
        let script = match self.found.written.get(&path) {
            _ if file == "-" || file == "/dev/stdin" => input.to_owned(),
            Some(script) => script.clone(),
            None => self.earlier_script(path)?,
        };
        self.check_origin(&script);
        Some(script)
    }

    /// The text of a file that the caller wants followed.
    pub(crate) fn earlier_script(&mut self, path: PathBuf) -> Option<String> {
        let script = (self.scripts)(&path);
        self.found.scripts.insert(path);
        script.map(|script| text::unmarked(&script).into_owned())
    }

    /// The name of a pipe that yields `content`.
    pub(crate) fn pipe_file(&mut self, content: String) -> String {
        let name = format!("/dev/fd/{}", 63 + self.found.written.len());
        self.found.written.insert(name.clone().into(), content);
        name
    }
}
