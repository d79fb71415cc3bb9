//! Bash's redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::ast::{Part, Redirect, Unparsed, Word};
use super::parse::{Parsed, Parser};

/// One whose text is still to come.
pub(super) struct HereDocument {
    end: String,
    is_quoted: bool,
    strips_tabs: bool,
    text: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        const OPERATORS: &[&str] =
            &["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">"];
        self.blanks();
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let operator = OPERATORS.iter().find(|operator| after.starts_with(**operator));
        let Some(&operator) = operator.filter(|_| after.get(1..2) != Some("(")) else {
            return Ok(None);
        };
        let stream = self.take(self.rest.len() - after.len());
        self.take(operator.len());
        self.blanks();
        if !self.is_at_word() {
            return Err(Unparsed::Invalid);
        }
        let before = self.rest;
        let mut target = self.word()?;
        let written = &before[..before.len() - self.rest.len()];
        let is_stream =
            operator.ends_with('&') && (written == "-" || written.parse::<u8>().is_ok());
        Ok(Some(match operator {
            "<<" | "<<-" => {
                let (end, text) = (written.replace(['\'', '"', '\\'], ""), Rc::default());
                let (is_quoted, strips_tabs) = (end != written, operator == "<<-");
                self.open.push(HereDocument {
                    end,
                    is_quoted,
                    strips_tabs,
                    text: Rc::clone(&text),
                });
                Redirect::Here(text)
            }
            "<<<" => {
                target.push(Part::Quoted("\n".to_owned()));
                Redirect::Here(Rc::new(target.into()))
            }
            _ if is_stream => {
                Redirect::Write { target: Vec::new(), appends: true, takes_output: false }
            }
            "<" | "<&" | "<>" => Redirect::Read(target),
            _ => Redirect::Write {
                target,
                appends: operator.ends_with(">>"),
                takes_output: matches!(stream, "" | "1"),
            },
        }))
    }

    pub(super) fn here_document(&mut self, document: &HereDocument) -> Parsed<()> {
        let mut text = String::new();
        while !self.rest.is_empty() {
            let line = self.take_until(|c| c == '\n');
            self.eat("\n");
            let line = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            if line == document.end {
                break;
            }
            text.extend([line, "\n"]);
        }
        _ = document.text.set(match document.is_quoted {
            true => vec![Part::Quoted(text)],
            // A fault in the text fails its own command only.
            false => match self.inner(&text).quoted(None) {
                Err(Unparsed::Invalid) => vec![Part::Quoted(text)],
                word => word?,
            },
        });
        Ok(())
    }
}
