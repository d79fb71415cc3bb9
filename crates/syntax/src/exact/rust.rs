//! Rust, through syn.

use super::rust_2015;
use crate::SyntaxError;

/// A file does not say which edition it is in, so any will do.
pub(crate) fn check(source: &str) -> Option<SyntaxError> {
    let error = locate(source, &syn::parse_file(source).err()?);
    // A file for `include!` may be one table or value.
    if source.trim_start().starts_with(['[', '&', '(', '{', '"'])
        && syn::parse_str::<syn::Expr>(source).is_ok()
    {
        return None;
    }
    let Ok(tokens) = source.parse() else { return Some(error) };
    let as_2015 = syn::parse2::<syn::File>(rust_2015::modernize(tokens, false)).err()?;
    Some(error.or_later(locate(source, &as_2015)))
}

fn locate(source: &str, error: &syn::Error) -> SyntaxError {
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
    SyntaxError::at(source, if at_end { source.len() } else { above + left }, message)
}
