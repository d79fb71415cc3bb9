//! Bounded tree-sitter parsing.

use std::cell::Cell;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::{SyntaxError, TooComplex};

const MAX_BYTES: usize = 4 << 20;

/// Backtracking and recovering from errors can take time that grows faster than the input.
pub(crate) const MAX_TIME: Duration = Duration::from_secs(5);

thread_local! {
    /// Making a parser takes a quarter of the time for a short command.
    static PARSER: Cell<Option<Parser>> = const { Cell::new(None) };
}

/// A syntax tree, which may hold errors.
#[derive(Debug)]
pub struct Tree<'s> {
    tree: tree_sitter::Tree,
    source: &'s str,
}

/// A node of a [`Tree`]. Kinds and field names are those of the language's tree-sitter grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node<'t> {
    pub(crate) node: tree_sitter::Node<'t>,
    pub(crate) source: &'t str,
}

impl<'s> Tree<'s> {
    pub(crate) fn parse(
        grammar: &tree_sitter::Language,
        source: &'s str,
    ) -> Result<Self, TooComplex> {
        let mut parser = PARSER.take().unwrap_or_default();
        if source.len() > MAX_BYTES || parser.set_language(grammar).is_err() {
            return Err(TooComplex);
        }
        let started = Instant::now();
        let mut progress = |_: &ParseState| match started.elapsed() > MAX_TIME {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let options = ParseOptions::new().progress_callback(&mut progress);
        let mut read = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options)).ok_or(TooComplex)?;
        PARSER.set(Some(parser));
        Ok(Self { tree, source })
    }

    /// The node that spans the whole source.
    pub fn root(&self) -> Node<'_> {
        Node { node: self.tree.root_node(), source: self.source }
    }

    /// Whether any part failed to parse.
    pub fn has_errors(&self) -> bool {
        self.tree.root_node().has_error()
    }

    /// Visits nodes in source order, without recursion. `visit` gets a node and the value that it
    /// returned for the node's parent; it returns `None` to skip the node's children.
    pub(crate) fn walk<T: Copy>(&self, start: T, mut visit: impl FnMut(Node<'_>, T) -> Option<T>) {
        let mut cursor = self.tree.walk();
        let mut above = Vec::new();
        loop {
            let node = Node { node: cursor.node(), source: self.source };
            if let Some(value) = visit(node, above.last().copied().unwrap_or(start))
                && cursor.goto_first_child()
            {
                above.push(value);
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
                above.pop();
            }
        }
    }

    /// How deep a recursive parser may go. Where nesting was never closed, the tree holds its
    /// tokens side by side in an error node, so each of those counts as a level.
    pub(crate) fn nesting(&self) -> usize {
        let mut deepest = 0;
        self.walk(0, |Node { node, .. }, above| {
            let flat = node.is_error() || node.kind() == "token_tree" && node.has_error();
            let depth = above + if flat { node.child_count() as usize } else { 1 };
            deepest = deepest.max(depth);
            Some(depth)
        });
        deepest
    }

    /// Every place where the parser had to recover.
    pub(crate) fn errors(&self) -> Vec<SyntaxError> {
        const MOST: usize = 200;
        let mut errors = Vec::new();
        self.walk((), |Node { node, .. }, ()| {
            if errors.len() == MOST || !node.has_error() {
                return None;
            }
            let offset = self.error_offset(node);
            let missing = node.is_missing().then(|| format!("missing `{}`", node.kind()));
            let message = missing.unwrap_or_else(|| "invalid syntax".to_owned());
            errors.extend(offset.map(|offset| SyntaxError::at(self.source, offset, message)));
            Some(())
        });
        errors
    }

    /// Where to report a node that has an error; `None` if the error is a child's.
    fn error_offset(&self, node: tree_sitter::Node<'_>) -> Option<usize> {
        // An error node that opens the source holds all that was read before the parser gave up.
        let is_prefix = node.start_byte() == self.tree.root_node().start_byte()
            && node.end_position().row > node.start_position().row;
        if node.is_missing() || node.is_error() && !is_prefix {
            return Some(node.start_byte());
        }
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        if children.iter().any(tree_sitter::Node::has_error) {
            return None;
        }
        // A missing token may have no node. It is then most often the end of a statement.
        let rest = self.source.get(children.last().unwrap_or(&node).end_byte()..)?;
        Some(self.source.len() - if is_prefix { rest.trim_start() } else { rest }.len())
    }
}

impl<'t> Node<'t> {
    /// What the grammar calls it.
    pub fn kind(self) -> &'t str {
        self.node.kind()
    }

    /// Its source text.
    pub fn text(self) -> &'t str {
        self.source.get(self.node.byte_range()).unwrap_or_default()
    }

    /// Its bytes in the source.
    pub fn range(self) -> Range<usize> {
        self.node.byte_range()
    }

    /// The line that it starts on, from 1.
    pub fn line(self) -> usize {
        self.node.start_position().row + 1
    }

    /// The bytes before it on its line.
    pub(crate) fn column(self) -> usize {
        self.node.start_position().column
    }

    /// Its children, without punctuation and keywords.
    pub fn children(self) -> Vec<Self> {
        let mut cursor = self.node.walk();
        self.node.named_children(&mut cursor).map(|node| Self { node, ..self }).collect()
    }

    /// The first child that has this role.
    pub fn field(self, name: &str) -> Option<Self> {
        self.node.child_by_field_name(name).map(|node| Self { node, ..self })
    }
}
