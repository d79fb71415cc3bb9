//! Functions that are declared with no keyword, as in C, Java and a JavaScript class.

use super::{is_definer, last_word};
use crate::dialect::Dialect;
use crate::words::is_word_byte;

fn is_of_type(byte: u8) -> bool {
    is_word_byte(byte)
        || matches!(
            byte,
            b' ' | b'\t'
                | b'*'
                | b'&'
                | b':'
                | b'<'
                | b'>'
                | b','
                | b'['
                | b']'
                | b'?'
                | b'~'
                | b'.'
        )
}

/// The name in `int *name(…) {`. `text` is a line without its modifiers.
pub(super) fn name(
    text: &str,
    dialect: Dialect,
    is_outermost: bool,
    has_modifier: bool,
) -> Option<&str> {
    let is_typed = dialect == Dialect::Signatures;
    // A prototype is no definition, but a method of an interface or one with `=>` is all there will be.
    if !is_typed && dialect != Dialect::Methods || text.ends_with(';') && is_outermost {
        return None;
    }
    let (head, rest) = text.split_at(text.bytes().take_while(|byte| is_of_type(*byte)).count());
    let head = head.trim_ascii_end();
    let head = head
        .strip_suffix('>')
        .and_then(|generic| generic.rsplit_once('<'))
        .map_or(head, |(head, _)| head);
    let name = Some(last_word(head)).filter(|name| !is_definer(name))?;
    let before = &head[..head.len() - name.len()];
    if before.ends_with('.')
        || before.contains(": ")
        || before.contains(',') && !before.contains('<')
    {
        return None;
    }
    let has_type = before.contains([' ', '\t']);
    let Some(arguments) = rest.strip_prefix('(') else {
        let is_property = rest.starts_with("{ get") || rest.starts_with("=>");
        return (is_typed && has_type && is_property).then_some(name);
    };
    let opens_body =
        text.ends_with('{') && arguments.matches('(').count() < arguments.matches(')').count();
    let is_declared = has_modifier || is_typed && (has_type || is_outermost);
    (opens_body || is_declared && !arguments.contains(['"', '\''])).then_some(name)
}
