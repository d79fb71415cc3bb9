//! Bash's words: quotes, escapes and substitutions.

use super::ast::{Part, Unparsed, Word};
use super::parse::{Parsed, Parser, is_meta};
use crate::decode::unescape;

impl Parser<'_> {
    pub(super) fn word(&mut self) -> Parsed<Word> {
        self.unquoted(is_meta)
    }

    fn unquoted(&mut self, is_end: fn(char) -> bool) -> Parsed<Word> {
        let mut word = Vec::new();
        loop {
            let bare = self.take_until(|c| is_end(c) || "\\'\"$`".contains(c));
            if let Some(Part::Bare(start)) = word.last_mut() {
                *start += bare;
            } else if !bare.is_empty() {
                word.push(Part::Bare(bare.to_owned()));
            }
            let at_bracket = self.rest.starts_with('(');
            if self.eat("\\\n") {
            } else if self.eat("\\") {
                word.push(Part::Quoted(self.take(1).to_owned()));
            } else if self.eat("'") {
                word.push(Part::Quoted(self.take_until(|c| c == '\'').to_owned()));
                self.expect("'")?;
            } else if self.eat("$'") {
                word.push(Part::Quoted(unescape(self.escaped_until('\'')?)));
            } else if self.eat("\"") || self.eat("$\"") {
                word.extend(self.quoted(Some('"'))?);
            } else if self.rest.starts_with(['$', '`']) {
                word.push(self.substitution(false)?);
            } else if self.eat("<(") || self.eat(">(") {
                word.push(Part::Process(self.list()?));
                self.expect(")")?;
            } else if at_bracket && bare.ends_with('=') {
                word.push(self.nested(Self::array)?);
            } else if at_bracket && bare.ends_with(['!', '@', '*', '+', '?']) {
                let length = closing(self.rest).ok_or(Unparsed::Invalid)?;
                word.push(Part::Bare(self.take(length).to_owned()));
            } else {
                return Ok(word);
            }
        }
    }

    /// Text in double quotes, up to `end`; with none, the text of a here-document.
    pub(super) fn quoted(&mut self, end: Option<char>) -> Parsed<Word> {
        let mut word = Vec::new();
        loop {
            let text = self.take_until(|c| Some(c) == end || "\\$`".contains(c));
            word.push(Part::Quoted(text.to_owned()));
            if self.eat("\\\n") {
            } else if self.eat("\\") {
                let is_escape = self.rest.starts_with(|c| Some(c) == end || "\\$`".contains(c));
                word.push(Part::Quoted(if is_escape { self.take(1) } else { "\\" }.to_owned()));
            } else if self.rest.starts_with(['$', '`']) {
                word.push(self.substitution(true)?);
            } else if self.take(1).is_empty() && end.is_some() {
                return Err(Unparsed::Invalid);
            } else {
                return Ok(word);
            }
        }
    }

    /// The text before the next `end` that has no backslash.
    fn escaped_until(&mut self, end: char) -> Parsed<&str> {
        let start = self.rest;
        loop {
            self.take_until(|c| c == end || c == '\\');
            let length = start.len() - self.rest.len();
            match self.take(1) {
                "" => return Err(Unparsed::Invalid),
                "\\" => _ = self.take(1),
                _ => return Ok(&start[..length]),
            }
        }
    }

    fn array(&mut self) -> Parsed<Part> {
        let mut all = Vec::new();
        self.expect("(")?;
        loop {
            self.blank_lines()?;
            match self.words()? {
                words if words.is_empty() => return self.expect(")").map(|()| Part::Array(all)),
                words => all.extend(words),
            }
        }
    }

    /// `((…))`, unless those are two subshells.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        let inner = self.rest.strip_prefix('(').filter(|inner| inner.starts_with('('));
        let length =
            inner.and_then(|inner| closing(inner).filter(|at| inner[*at..].starts_with(')')));
        let Some(text) = length.map(|length| self.take(length + 2)) else { return Ok(None) };
        self.nested(|parser| parser.inner(text).quoted(None)).map(Some)
    }

    /// What starts with `$` or a backtick.
    fn substitution(&mut self, is_quoted: bool) -> Parsed<Part> {
        if self.eat("`") {
            let pieces = self.escaped_until('`')?.split("\\\\");
            let pieces = pieces.map(|piece| piece.replace("\\`", "`").replace("\\$", "$"));
            let script = pieces.collect::<Vec<_>>().join("\\");
            // Bash parses this only when it runs, and goes on if that fails.
            return match self.inner(&script).whole() {
                Err(Unparsed::Invalid) => Ok(Part::Quoted(script)),
                list => Ok(Part::Output { list: list?, is_quoted }),
            };
        }
        self.expect("$")?;
        if let Some(sum) = self.arithmetic()? {
            return Ok(Part::Arithmetic(sum));
        } else if self.eat("(") {
            let list = self.list()?;
            return self.expect(")").map(|()| Part::Output { list, is_quoted });
        } else if self.eat("{") {
            return self.nested(|parser| parser.braced(is_quoted));
        }
        let name = match self.rest.chars().next() {
            Some(c) if c.is_ascii_digit() || "@*#?$!-".contains(c) => self.take(1),
            _ => self.take_until(|c| !is_name_part(c)),
        };
        let (operator, operand) = Default::default();
        Ok(match name {
            "" => Part::Quoted("$".to_owned()),
            _ => Part::Parameter { name: name.to_owned(), operator, operand, is_quoted },
        })
    }

    /// What follows `${`. A subscript is left out, so an array stands for each of its items.
    fn braced(&mut self, is_quoted: bool) -> Parsed<Part> {
        let mut name = if self.rest.starts_with('}') { "" } else { self.take(1) }.to_owned();
        name += self.take_until(|c| !is_name_part(c));
        if self.rest.starts_with('[') {
            self.take_until(|c| c == ']');
            self.expect("]")?;
        }
        const OPERATORS: &[&str] =
            &[":-", ":=", ":?", ":+", "-", "=", "?", "+", "##", "#", "%%", "%"];
        let operator = OPERATORS.iter().find(|operator| self.eat(operator));
        let operator = operator.map(|it| it.trim_start_matches(':').to_owned()).unwrap_or_default();
        let operand = self.unquoted(|c| c == '}')?;
        self.expect("}").map(|()| Part::Parameter { name, operator, operand, is_quoted })
    }
}

pub(super) fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The length of `text` up to the bracket that closes its first one, if that is near.
fn closing(text: &str) -> Option<usize> {
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    };
    text.bytes().take(1024).position(closes).map(|at| at + 1)
}
