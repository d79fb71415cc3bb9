//! Declarations in the parts of a file that the grammar could not read, found by their lines.

use super::{Outline, add};
use crate::Node;

/// Words that start a declaration, in any language that has them.
const KEYWORDS: &[&str] =
    &["class", "def", "fn", "func", "function", "impl", "interface", "module", "trait"];

/// Words that may stand before those.
const MODIFIERS: &[&str] =
    &["abstract", "async", "default", "export", "pub", "pub(crate)", "public"];

/// No declaration starts further to the right.
const MAX_COLUMN: usize = 80;

/// Adds the line of a piece that the parser could not place, if a declaration starts on it.
pub(super) fn rescue(piece: Node<'_>, depth: usize, outline: &mut Outline) {
    let is_start = piece.kind() == "function_declarator" || KEYWORDS.contains(&piece.text());
    if is_start
        && piece.column() <= MAX_COLUMN
        && let Some(rest) = piece.source.get(piece.range().start.saturating_sub(piece.column())..)
    {
        add_line(outline, piece.line(), depth, rest.lines().next().unwrap_or_default());
    }
}

/// A function with an open bracket swallows those after it, which are indented no further than it.
pub(super) fn rescue_swallowed(function: Node<'_>, depth: usize, outline: &mut Outline) {
    // The lines above the body are the function's own header.
    let above = function.field("body").filter(|_| function.field("declarator").is_some());
    let first = above.unwrap_or(function).line();
    for (text, line) in function.text().lines().zip(function.line()..) {
        let indent = text.len() - text.trim_start().len();
        if line > first && indent <= function.column() {
            add_line(outline, line, if indent == 0 { 0 } else { depth }, text);
        }
    }
}

/// Adds the declarations at the margin of the damaged parts that are still missing.
pub(super) fn rescue_at_margin(root: Node<'_>, outline: &mut Outline) {
    let mut found = Outline::new();
    let parts = if root.node.is_error() { vec![root] } else { root.children() };
    for part in parts.into_iter().filter(|part| part.node.has_error()) {
        for (text, line) in part.text().lines().zip(part.line()..).skip(1) {
            let first = text.split(' ').find(|word| !MODIFIERS.contains(word));
            if first.is_some_and(|word| KEYWORDS.contains(&word)) {
                add_line(&mut found, line, 0, text);
            }
        }
    }
    outline.append(&mut found);
    outline.sort_by_key(|(line, _)| *line);
    outline.dedup_by_key(|(line, _)| *line);
}

fn add_line(outline: &mut Outline, line: usize, depth: usize, text: &str) {
    let header = text.split('{').next().unwrap_or_default().trim_end();
    let first = header.split_whitespace().find(|word| !MODIFIERS.contains(word));
    // C has no keyword for a function, but starts one at the margin.
    let is_at_margin = text.starts_with(char::is_alphabetic) && header.contains('(');
    if (is_at_margin || first.is_some_and(|word| KEYWORDS.contains(&word)))
        && outline.last().is_none_or(|(last, _)| *last < line)
    {
        add(outline, line, depth, header);
    }
}
