//! A file's imports, types and signatures, without bodies.

use crate::{Language, Node, TooComplex};

/// The most of one declaration that an outline shows, in characters.
const MAX_HEADER: usize = 240;

impl Language {
    /// Each declaration's line number and header, indented as it is nested.
    pub fn outline(self, source: &str) -> Result<Vec<(usize, String)>, TooComplex> {
        let kinds: Vec<_> = self.outlined.split_whitespace().collect();
        let mut outline: Vec<(usize, String)> = Vec::new();
        self.parse(source)?.walk(0, |node, depth: usize| {
            let kind = node.kind();
            let is_new = kinds.contains(&kind)
                && outline.last().is_none_or(|(line, _)| *line != node.line());
            if is_new {
                outline.push((node.line(), "  ".repeat(depth.min(8)) + &header(node)));
            }
            let is_code = ["function", "method", "lambda"].iter().any(|word| kind.contains(word));
            (!is_code).then_some(depth + usize::from(is_new))
        });
        Ok(outline)
    }
}

/// The declaration up to its body, on one line; without a body, its first line.
fn header(node: Node<'_>) -> String {
    let body = node.field("declaration").unwrap_or(node).field("body");
    let text = match body {
        Some(body) => node.text().get(..body.node.start_byte() - node.node.start_byte()),
        None => node.text().lines().next(),
    };
    let words: Vec<_> = text.unwrap_or_default().split_whitespace().take(MAX_HEADER).collect();
    words.join(" ").chars().take(MAX_HEADER).collect()
}
