//! The exact parsers, and a stack deep enough to run them on.

use oxc_span::SourceType;

use crate::{SyntaxError, TooComplex};

pub(crate) type ExactParser = fn(&str) -> Option<SyntaxError>;

const MAX_NESTING: usize = 8000;
const BASE_STACK: usize = 16 << 20;
const STACK_PER_LEVEL: usize = 64 << 10;

/// Runs a parser on a thread of its own. These parsers recurse, and a stack overflow cannot be
/// caught, so the stack is sized by the source's nesting. The thread also frees the table of
/// source positions that `proc_macro2` keeps per thread.
pub(crate) fn run(
    parser: ExactParser,
    source: &str,
    nesting: usize,
) -> Result<Option<SyntaxError>, TooComplex> {
    if nesting > MAX_NESTING {
        return Err(TooComplex);
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(BASE_STACK + nesting * STACK_PER_LEVEL);
        let thread = thread.spawn_scoped(scope, || parser(source)).map_err(|_| TooComplex)?;
        thread.join().map_err(|_| TooComplex)
    })
}

pub(crate) fn rust(source: &str) -> Option<SyntaxError> {
    let error = syn::parse_file(source).err()?;
    let message = match error.to_string() {
        lexer if lexer.contains("into token stream") => {
            "unbalanced delimiter or unfinished literal".to_owned()
        }
        message => message,
    };
    // Byte ranges leave out a shebang line, but lines and columns are right.
    let start = error.span().start();
    let mut lines = source.split_inclusive('\n');
    let above: usize = lines.by_ref().take(start.line.saturating_sub(1)).map(str::len).sum();
    let left: usize =
        lines.next().unwrap_or("").chars().take(start.column).map(char::len_utf8).sum();
    let at_end = message.contains("end of input") && above + left == 0;
    Some(SyntaxError::at(source, if at_end { source.len() } else { above + left }, message))
}

pub(crate) fn python(source: &str) -> Option<SyntaxError> {
    let error = ruff_python_parser::parse_module(source).err()?;
    Some(SyntaxError::at(source, error.location.start().to_usize(), error.error))
}

pub(crate) fn typescript(source: &str) -> Option<SyntaxError> {
    oxc(source, SourceType::ts())
}

pub(crate) fn declarations(source: &str) -> Option<SyntaxError> {
    oxc(source, SourceType::d_ts())
}

pub(crate) fn tsx(source: &str) -> Option<SyntaxError> {
    oxc(source, SourceType::tsx())
}

fn oxc(source: &str, dialect: SourceType) -> Option<SyntaxError> {
    let allocator = oxc_allocator::Allocator::default();
    let parsed = oxc_parser::Parser::new(&allocator, source, dialect).parse();
    let error = parsed.diagnostics.errors().next()?;
    let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
    Some(SyntaxError::at(source, offset, &error.message))
}
