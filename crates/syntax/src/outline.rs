//! A file's imports, types and signatures, without bodies.

mod bodies;
mod damage;
mod data;
mod header;
pub(crate) mod kinds;
mod role;

use self::header::{Header, MAX_HEADER, squeezed};
use self::role::Roles;
use crate::{Language, Node, TooComplex, Tree};

/// Deeper declarations are indented no further.
const MAX_INDENT: usize = 8;

/// Nothing deeper in the tree is looked at, since finding a node's parent takes a step a level.
const MAX_NESTING: usize = 100;

type Outline = Vec<(usize, String)>;

impl Language {
    /// Each declaration's line number and header, indented as it is nested. The numbers rise, and
    /// `…` stands for what is left out. For JSON, YAML and TOML, the keys near the top.
    pub fn outline(self, source: &str) -> Result<Vec<(usize, String)>, TooComplex> {
        let source = source.strip_prefix('\u{feff}').unwrap_or(source);
        let Some(kinds) = self.outlined else { return Ok(data::keys(&self.parse(source)?)) };
        let source = kinds.opens_body.map_or(source.into(), |opens| bodies::emptied(source, opens));
        Ok(declarations(&self.parse(&source)?, &Roles::new(kinds)))
    }
}

/// Where a node stands.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The declarations around it.
    depth: usize,
    /// The nodes around it.
    nesting: usize,
    is_in_error: bool,
}

fn declarations(tree: &Tree<'_>, roles: &Roles) -> Outline {
    let (mut outline, mut last, is_broken) = (Outline::new(), Header::default(), tree.has_errors());
    tree.walk(Place::default(), |node, Place { depth, nesting, is_in_error }| {
        let role = roles.of(node);
        // Where a function's start is not understood, its locals seem to be at the top.
        let is_stray =
            is_broken && role.is_variable && (depth == 0 || is_in_error) && node.column() > 0;
        let is_new = role.is_shown && !is_stray && !last.covers(node);
        if is_new {
            last = Header::of(node, roles);
            add(&mut outline, node.line(), depth, &last.text);
        } else if is_in_error {
            damage::rescue(node, depth, &mut outline);
        }
        if role.is_leaf && (is_in_error || role.is_shown) && node.node.has_error() {
            damage::rescue_swallowed(node, depth, &mut outline);
        }
        (!role.is_leaf && nesting < MAX_NESTING).then_some(Place {
            depth: depth + usize::from(is_new),
            nesting: nesting + 1,
            is_in_error: node.node.is_error(),
        })
    });
    if is_broken {
        damage::rescue_at_margin(tree.root(), &mut outline);
    }
    outline
}

/// Declarations that share a line share an entry.
fn add(outline: &mut Outline, line: usize, depth: usize, text: &str) {
    let text = squeezed(text);
    match outline.last_mut() {
        _ if text.is_empty() => {}
        Some((last, entry)) if *last >= line => {
            if entry.len() + text.len() < MAX_HEADER {
                entry.extend([" ", &text]);
            }
        }
        _ => outline.push((line, "  ".repeat(depth.min(MAX_INDENT)) + &text)),
    }
}

/// Whether a node's text is on one line, and no longer than `bytes`.
fn is_short(node: Node<'_>, bytes: usize) -> bool {
    let text = node.text().trim_end();
    text.len() <= bytes && !text.contains('\n')
}
