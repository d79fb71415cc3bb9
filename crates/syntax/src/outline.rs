//! A file's imports, types and signatures, without bodies.

use crate::{Language, Node, TooComplex};

/// The most of one declaration that an outline shows, in characters.
const MAX_HEADER: usize = 240;

/// A node holds code, and no declarations to show, if its kind has one of these words.
const CODE: [&str; 6] = ["func", "method", "lambda", "constructor", "initializer", "parameter"];

impl Language {
    /// Each declaration's line number and header, indented as it is nested.
    pub fn outline(self, source: &str) -> Result<Vec<(usize, String)>, TooComplex> {
        let mut outline: Vec<(usize, String)> = Vec::new();
        if self.is_data() {
            return Ok(outline);
        }
        let shown: Vec<_> = self
            .outlined
            .split_whitespace()
            .map(|kind| kind.split_once(':').unwrap_or((kind, "")))
            .collect();
        self.parse(source)?.walk(0, |node, depth: usize| {
            let kind = node.kind();
            let is_new =
                shown.iter().any(|(shown, start)| *shown == kind && node.text().starts_with(start))
                    && node.node.is_named()
                    && outline.last().is_none_or(|(line, _)| *line != node.line());
            if is_new {
                outline.push((node.line(), "  ".repeat(depth.min(8)) + &header(node)));
            }
            let is_code = CODE.iter().any(|word| kind.contains(word));
            (!is_code).then_some(depth + usize::from(is_new))
        });
        Ok(outline)
    }
}

/// The declaration up to its body, on one line. Without a body, it is the whole of a signature,
/// and of anything else the first line below its annotations.
fn header(node: Node<'_>) -> String {
    let declaration = node.field("declaration").unwrap_or(node);
    let is_signature = std::iter::successors(Some(declaration), |node| node.field("declarator"))
        .any(|node| node.field("parameters").is_some());
    let text = match declaration.field("body") {
        Some(body) => {
            // Comments above a body's first statement are not part of the body.
            let above = std::iter::successors(Some(body.node), |node| {
                node.prev_sibling().filter(|node| node.is_extra())
            });
            node.text().get(..above.last().unwrap_or(body.node).start_byte() - node.range().start)
        }
        None if is_signature => Some(node.text()),
        None => {
            let is_annotation = |line: &&str| line.trim_start().starts_with(['@', '[']);
            let mut lines = node.text().lines();
            lines.clone().find(|line| !is_annotation(line)).or(lines.next())
        }
    };
    let words: Vec<_> = text.unwrap_or_default().split_whitespace().take(MAX_HEADER).collect();
    words.join(" ").chars().take(MAX_HEADER).collect()
}
