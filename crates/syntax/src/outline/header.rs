//! One declaration on one line, without its comments, code, members and long values.

use std::ops::Range;

use super::is_short;
use super::role::{Role, Roles};
use crate::Node;

/// The most of one declaration that an outline shows, in bytes.
pub(super) const MAX_HEADER: usize = 240;

/// How much of the end of a longer one is kept, for a return type or an import's source.
const TAIL: usize = 50;

/// The longest literal or list of arguments that is shown.
const MAX_VALUE: usize = 60;

/// A type that is written on one line of up to this length is shown with its members.
const MAX_INLINE: usize = 120;

const MAX_NESTING: usize = 40;

#[derive(Default)]
pub(super) struct Header {
    pub(super) text: String,
    line: usize,
    /// Where the declaration ends in the source, and the parts of it that are left out.
    end: usize,
    gaps: Vec<Range<usize>>,
}

impl Header {
    pub(super) fn of(node: Node<'_>, roles: &Roles) -> Self {
        let mut writer = Writer {
            roles,
            declaration: node,
            is_inline: is_short(node, MAX_INLINE),
            text: String::new(),
            copied: node.range().start,
            gaps: Vec::new(),
            last_body: None,
        };
        writer.visit(node, roles.of(node), false, 0);
        writer.finish()
    }

    /// Whether a node is part of this header, and so needs none of its own.
    pub(super) fn covers(&self, node: Node<'_>) -> bool {
        let start = node.range().start;
        let is_in_gap = || self.gaps.iter().any(|gap| gap.contains(&start));
        start < self.end && (node.line() == self.line || !is_in_gap())
    }
}

/// Copies a declaration's text, leaving gaps.
struct Writer<'a> {
    roles: &'a Roles,
    declaration: Node<'a>,
    is_inline: bool,
    text: String,
    /// The byte of the source up to which `text` goes.
    copied: usize,
    gaps: Vec<Range<usize>>,
    /// Where in `text` the mark for the last body is.
    last_body: Option<Range<usize>>,
}

impl Writer<'_> {
    fn visit(&mut self, node: Node<'_>, role: Role, mut is_value: bool, nesting: usize) {
        is_value |= role.is_value;
        let mut cursor = node.node.walk();
        let mut has_child = cursor.goto_first_child();
        while has_child {
            let (child, field) = (Node { node: cursor.node(), ..node }, cursor.field_name());
            let own = self.roles.of(child);
            let is_damage = child.node.is_error() && !is_short(child, MAX_VALUE);
            let is_body = field == Some("body") || role.is_function && field == Some("value");
            if !child.node.is_named() {
                match child.text() {
                    "{" | "(" if role.is_list && !self.is_inline => {
                        return self
                            .leave_out(child.range().start..node.range().end, child.text() == "{");
                    }
                    ";" if role.is_list && !self.is_inline => {
                        return self.leave_out(child.range().end..node.range().end, true);
                    }
                    "=" => is_value = true,
                    _ => {}
                }
            } else if child.node.is_extra() && !child.node.is_error() {
                self.replace(child.range(), " ");
            } else if is_damage || own.is_code || is_body && (role.is_function || !self.is_inline) {
                self.leave_out(child.range(), !is_value);
            } else if field == Some("parameters") && nesting < MAX_NESTING {
                self.visit(child, own, false, nesting + 1);
            } else {
                let is_value = is_value || field == Some("value");
                let is_long = (is_value || own.is_value) && !is_short(child, MAX_VALUE);
                if is_long && is_literal(child) && !self.passes_function(child)
                    || nesting >= MAX_NESTING
                {
                    self.leave_out(child.range(), false);
                } else if child.node.child_count() > 0 {
                    self.visit(child, own, is_value, nesting + 1);
                }
            }
            has_child = cursor.goto_next_sibling();
        }
    }

    fn leave_out(&mut self, range: Range<usize>, is_body: bool) {
        let text = self.declaration.source.get(range.clone()).unwrap_or_default();
        let mark = match text.as_bytes() {
            [b'{', .., b'}'] => "{…}",
            [b'[', .., b']'] => "[…]",
            [b'(', .., b')'] => "(…)",
            [b'=', b'>', ..] => "=> …",
            _ => "…",
        };
        self.gaps.push(range.clone());
        self.replace(range, mark);
        // A constructor's initializers and its block are one body.
        let start = self.text.len() - mark.len();
        let joined =
            self.last_body.take().filter(|last| self.text[last.end..start].trim().is_empty());
        self.last_body = is_body.then(|| joined.map_or(start, |last| last.start)..self.text.len());
    }

    fn replace(&mut self, range: Range<usize>, with: &str) {
        let before = self.declaration.source.get(self.copied..range.start).unwrap_or_default();
        self.text.extend([before, with]);
        self.copied = range.end;
    }

    /// A body that ends the declaration needs no mark.
    fn finish(mut self) -> Header {
        let end = self.declaration.range().end;
        self.replace(end..end, "");
        let last_token =
            self.declaration.node.child(self.declaration.node.child_count().max(1) - 1);
        let kept = match self.last_body {
            Some(mark) if matches!(self.text[mark.end..].trim(), "" | ";" | "end") => {
                self.text[..mark.start].trim_end().trim_end_matches(['\\', ';'])
            }
            // An empty definition in Ruby has no body to leave out.
            _ if last_token.is_some_and(|last| last.kind() == "end") && !self.is_inline => {
                self.text.trim_end_matches("end")
            }
            _ => &self.text,
        };
        self.text.truncate(kept.len());
        Header { text: self.text, line: self.declaration.line(), end, gaps: self.gaps }
    }

    /// Whether it is a list of arguments with a function in it, whose signature is worth showing.
    fn passes_function(&self, node: Node<'_>) -> bool {
        node.text().starts_with('(')
            && node.children().into_iter().any(|child| self.roles.of(child).is_function)
    }
}

/// Whether it is one token, a string, or something in brackets.
fn is_literal(node: Node<'_>) -> bool {
    let is_token = |index, tokens: &[&str]| {
        node.node.child(index).is_some_and(|child| tokens.contains(&child.kind()))
    };
    let count = node.node.child_count();
    count == 0
        || ["string", "symbol_array"].iter().any(|word| node.kind().contains(word))
        || is_token(0, &["{", "[", "(", "$("]) && is_token(count - 1, &["}", "]", ")"])
}

/// The text on one line. Of a long one, the middle is left out.
pub(super) fn squeezed(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        let is_break = !line.is_empty() && !line.ends_with(['(', '[']);
        if word.starts_with([')', ']', '}']) && line.ends_with(',') {
            line.pop();
        }
        if is_break && !word.starts_with([')', ']']) {
            line.push(' ');
        }
        line += word;
    }
    if line.len() > MAX_HEADER {
        let start = line.floor_char_boundary(MAX_HEADER - TAIL - '…'.len_utf8());
        line.replace_range(start..line.ceil_char_boundary(line.len() - TAIL), "…");
    }
    line
}
