//! The fenced code blocks of a reply.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::Language;

/// A fenced code block.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The first word after the opening fence, without attributes; empty if there is none.
    pub tag: String,
    /// The language that the tag names.
    pub language: Option<Language>,
    /// The lines between the fences, byte for byte, less the indentation of a list or a quote.
    pub code: String,
    /// The line of the reply that the code starts on, from 1.
    pub line: usize,
}

/// Every fenced block, by CommonMark's rules. One that is never closed runs to the end.
///
/// Unlike in CommonMark, a fence also counts right below an HTML tag, such as `<answer>`.
pub fn fenced_blocks(reply: &str) -> Vec<Block> {
    // Without `<` there is no HTML. Offsets stay the same, so code is copied from the reply.
    let markdown = reply.replace('<', "?");
    let (mut blocks, mut open) = (Vec::new(), None);
    let (mut line, mut counted) = (1, 0);
    for (event, range) in Parser::new(&markdown).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                line += reply[counted..range.start].matches('\n').count();
                counted = range.start;
                let mut words = info.split(|c: char| c.is_whitespace() || ",:{}".contains(c));
                let tag = words.find(|word| !word.is_empty()).unwrap_or_default();
                let tag = tag.trim_start_matches('.').to_owned();
                let language = Language::named(&tag).or_else(|| Language::of(tag.as_ref()));
                open = Some(Block { tag, language, code: String::new(), line: line + 1 });
            }
            // The rest of a tab that was partly indentation.
            (Event::Text(spaces), Some(block)) if range.is_empty() => block.code += &spaces,
            (Event::Text(_), Some(block)) => {
                // The parser steps over the first half of a CRLF.
                if reply[..range.start].ends_with('\r') && reply[range.start..].starts_with('\n') {
                    block.code.push('\r');
                }
                block.code += &reply[range];
            }
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}
