//! A parsed Bash script, with no more detail than the rules need.

use std::cell::OnceCell;
use std::rc::Rc;

/// Commands in order. Each counts as run, so `&&` and `||` leave no trace.
pub(crate) type List = Vec<Pipeline>;

#[derive(Debug)]
pub(crate) struct Pipeline {
    pub(crate) stages: Vec<Command>,
    pub(crate) is_background: bool,
}

#[derive(Debug)]
pub(crate) struct Command {
    pub(crate) kind: Kind,
    pub(crate) redirects: Vec<Redirect>,
    pub(crate) line: usize,
}

#[derive(Debug)]
pub(crate) enum Kind {
    /// Assignments, a program and its arguments.
    Simple(Vec<Word>),
    Group(List),
    /// Words that are only expanded, and then each branch with its condition.
    Choice(Vec<Word>, Vec<(List, List)>),
    Subshell(List),
    /// With no words it takes the script's arguments.
    For(String, Option<Vec<Word>>, List),
    While {
        condition: List,
        body: List,
        is_until: bool,
    },
    Function(String, Rc<Command>),
}

#[derive(Debug)]
pub(crate) enum Redirect {
    Read(Word),
    Write {
        target: Word,
        appends: bool,
        takes_output: bool,
    },
    /// A here-string, or a here-document, whose text comes after its line.
    Here(Rc<OnceCell<Word>>),
}

pub(crate) type Word = Vec<Part>;

#[derive(Debug)]
pub(crate) enum Part {
    Bare(String),
    Quoted(String),
    /// `${name operator operand}`
    Parameter {
        name: String,
        operator: String,
        operand: Word,
        is_quoted: bool,
    },
    /// `$(list)`
    Output {
        list: List,
        is_quoted: bool,
    },
    /// `<(list)` or `>(list)`
    Process(List),
    /// `$((word))`
    Arithmetic(Word),
    /// The `(words)` of an assignment.
    Array(Vec<Word>),
}

/// Why a script has no tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unparsed {
    Invalid,
    TooDeep,
}
