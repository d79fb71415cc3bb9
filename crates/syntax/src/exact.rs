//! The exact parsers, and a stack deep enough to run them on.

pub(crate) mod javascript;
pub(crate) mod json;
pub(crate) mod python;
mod python_scopes;
pub(crate) mod rust;
mod rust_2015;
pub(crate) mod toml;

use std::sync::mpsc;

use crate::tree::MAX_TIME;
use crate::{SyntaxError, TooComplex};

pub(crate) type ExactParser = fn(&str) -> Option<SyntaxError>;

/// What finds a language's errors.
#[derive(Clone, Copy)]
pub(crate) enum Judge {
    /// An exact parser that recurses as deep as the source is nested.
    Recursive(ExactParser),
    /// An exact parser that needs little stack and linear time.
    Bounded(ExactParser),
    /// The grammar, which can be wrong.
    TreeSitter,
}

const MAX_NESTING: usize = 8000;
const BASE_STACK: usize = 16 << 20;
const STACK_PER_LEVEL: usize = 64 << 10;

/// Runs a parser on a thread of its own. These parsers recurse, and a stack overflow cannot be
/// caught, so the stack is sized by the source's nesting. They also backtrack, and cannot be
/// interrupted, so one that takes too long is left behind. The thread's end frees the table of
/// source positions that `proc_macro2` keeps per thread.
pub(crate) fn run(
    parser: ExactParser,
    source: &str,
    nesting: usize,
) -> Result<Option<SyntaxError>, TooComplex> {
    if nesting > MAX_NESTING {
        return Err(TooComplex);
    }
    let (source, (sender, receiver)) = (source.to_owned(), mpsc::channel());
    let thread = std::thread::Builder::new().stack_size(BASE_STACK + nesting * STACK_PER_LEVEL);
    thread.spawn(move || sender.send(parser(&source))).map_err(|_| TooComplex)?;
    receiver.recv_timeout(MAX_TIME).map_err(|_| TooComplex)
}
