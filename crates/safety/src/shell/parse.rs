//! Bash's grammar, down to words. One pass, with no backtracking.

use super::ast::{Command, Kind, List, Part, Pipeline, Redirect, Unparsed, Word};
use super::redirect::HereDocument;
use crate::matching::among;

/// How deep commands, substitutions and quotes may nest.
const MAX_DEPTH: usize = 48;

pub(super) type Parsed<T> = Result<T, Unparsed>;

pub(super) struct Parser<'s> {
    pub(super) rest: &'s str,
    pub(super) line: usize,
    pub(super) depth: usize,
    /// The here-documents that start after this line.
    pub(super) open: Vec<HereDocument>,
}

pub(super) fn parse(script: &str) -> Parsed<List> {
    Parser { rest: script, line: 1, depth: 0, open: Vec::new() }.whole()
}

/// Whether `c` ends a word.
pub(super) fn is_meta(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')')
}

impl<'s> Parser<'s> {
    /// A parser for text that this one has cut out.
    pub(super) fn inner<'t>(&self, text: &'t str) -> Parser<'t> {
        Parser { rest: text, line: self.line, depth: self.depth, open: Vec::new() }
    }

    pub(super) fn whole(mut self) -> Parsed<List> {
        let list = self.list()?;
        if self.rest.is_empty() { Ok(list) } else { Err(Unparsed::Invalid) }
    }

    pub(super) fn take(&mut self, bytes: usize) -> &'s str {
        let (taken, rest) = self.rest.split_at(self.rest.ceil_char_boundary(bytes));
        (self.rest, self.line) = (rest, self.line + taken.bytes().filter(|b| *b == b'\n').count());
        taken
    }

    pub(super) fn take_until(&mut self, is_end: impl Fn(char) -> bool) -> &'s str {
        self.take(self.rest.find(is_end).unwrap_or(self.rest.len()))
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.take(token.len()).is_empty()
    }

    pub(super) fn expect(&mut self, token: &str) -> Parsed<()> {
        self.eat(token).then_some(()).ok_or(Unparsed::Invalid)
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(Unparsed::TooDeep);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Skips blanks and a comment.
    pub(super) fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.take_until(|c| c == '\n');
        }
    }

    /// Skips line ends too, with the here-documents that follow them.
    pub(super) fn blank_lines(&mut self) -> Parsed<()> {
        self.blanks();
        while self.eat("\n") {
            for document in std::mem::take(&mut self.open) {
                self.here_document(&document)?;
            }
            self.blanks();
        }
        Ok(())
    }

    /// The next word as it is written, if it may be a keyword.
    fn keyword(&self) -> &'s str {
        let start = &self.rest[..self.rest.ceil_char_boundary(12)];
        start.split(is_meta).next().unwrap_or_default()
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.keyword() == keyword && self.eat(keyword)
    }

    /// Commands up to whatever closes them.
    pub(super) fn list(&mut self) -> Parsed<List> {
        let mut list = Vec::new();
        loop {
            self.blank_lines()?;
            if self.rest.is_empty()
                || [")", ";;", ";&"].iter().any(|end| self.rest.starts_with(end))
                || among(self.keyword(), "then elif else fi do done esac }")
            {
                return Ok(list);
            }
            let mut stages = vec![self.nested(Self::command)?];
            while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
                self.blank_lines()?;
                stages.push(self.nested(Self::command)?);
            }
            let is_chained = self.eat("&&") || self.eat("||");
            let is_background = !is_chained && self.eat("&");
            _ = !self.rest.starts_with(";;") && !self.rest.starts_with(";&") && self.eat(";");
            list.push(Pipeline { stages, is_background });
        }
    }

    fn list_until(&mut self, end: &str) -> Parsed<List> {
        let list = self.list()?;
        self.expect(end).map(|()| list)
    }

    fn command(&mut self) -> Parsed<Command> {
        while ["!", "time", "coproc"].iter().any(|prefix| self.eat_keyword(prefix)) {
            self.blanks();
            _ = self.eat("-p ");
        }
        let (line, mut redirects) = (self.line, Vec::new());
        let kind = match self.compound()? {
            Some(kind) => kind,
            None => self.simple(&mut redirects)?,
        };
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
        }
        Ok(Command { kind, redirects, line })
    }

    fn compound(&mut self) -> Parsed<Option<Kind>> {
        if let Some(sum) = self.arithmetic()? {
            return Ok(Some(Kind::Choice(vec![sum], Vec::new())));
        } else if self.eat("(") {
            return Ok(Some(Kind::Subshell(self.list_until(")")?)));
        }
        let keyword = self.keyword();
        if !among(keyword, "{ if while until for select case [[ function") {
            return Ok(None);
        }
        self.take(keyword.len());
        self.blanks();
        Ok(Some(match keyword {
            "{" => Kind::Group(self.list_until("}")?),
            "if" => self.branches()?,
            "for" | "select" => self.for_loop()?,
            "case" => self.cases()?,
            "[[" => self.test()?,
            "function" => {
                let name = self.take_until(is_meta).to_owned();
                self.function(name)?
            }
            _ => Kind::While {
                condition: self.list_until("do")?,
                body: self.list_until("done")?,
                is_until: keyword == "until",
            },
        }))
    }

    fn branches(&mut self) -> Parsed<Kind> {
        let mut all = vec![(self.list_until("then")?, self.list()?)];
        while self.eat_keyword("elif") {
            all.push((self.list_until("then")?, self.list()?));
        }
        all.push((Vec::new(), if self.eat_keyword("else") { self.list()? } else { Vec::new() }));
        self.expect("fi").map(|()| Kind::Choice(Vec::new(), all))
    }

    fn for_loop(&mut self) -> Parsed<Kind> {
        let (name, mut words) = (self.take_until(is_meta).to_owned(), None);
        self.blank_lines()?;
        if let Some(counter) = self.arithmetic()? {
            words = Some(vec![vec![Part::Arithmetic(counter)]]);
        } else if self.eat_keyword("in") {
            words = Some(self.words()?);
        }
        self.blanks();
        self.eat(";");
        self.blank_lines()?;
        let end = if self.eat("{") { "}" } else { self.expect("do").map(|()| "done")? };
        Ok(Kind::For(name, words, self.list_until(end)?))
    }

    fn cases(&mut self) -> Parsed<Kind> {
        let (mut words, mut all) = (vec![self.word()?], Vec::new());
        self.blank_lines()?;
        self.expect("in")?;
        loop {
            self.blank_lines()?;
            if self.eat_keyword("esac") {
                return Ok(Kind::Choice(words, all));
            }
            self.eat("(");
            words.extend(self.words()?);
            while self.eat("|") {
                words.extend(self.words()?);
            }
            self.expect(")")?;
            all.push((Vec::new(), self.list()?));
            _ = self.eat(";;&") || self.eat(";;") || self.eat(";&");
        }
    }

    /// Between `[[` and `]]`, operators are only words.
    fn test(&mut self) -> Parsed<Kind> {
        let mut words = vec![vec![Part::Bare("test".to_owned())]];
        while !self.eat_keyword("]]") {
            match self.rest.chars().next().ok_or(Unparsed::Invalid)? {
                c if is_meta(c) => _ = self.take(1),
                _ => words.push(self.word()?),
            }
        }
        Ok(Kind::Simple(words))
    }

    fn function(&mut self, name: String) -> Parsed<Kind> {
        self.blanks();
        if self.eat("(") {
            self.blanks();
            self.expect(")")?;
        }
        self.blank_lines()?;
        Ok(Kind::Function(name, self.nested(Self::command)?.into()))
    }

    fn simple(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<Kind> {
        let mut words = Vec::new();
        loop {
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if self.is_at_word() {
                words.push(self.word()?);
            } else {
                break;
            }
        }
        match &words[..] {
            [name] if self.rest.starts_with('(') => match &name[..] {
                [Part::Bare(name)] => self.function(name.clone()),
                _ => Err(Unparsed::Invalid),
            },
            [] if redirects.is_empty() => Err(Unparsed::Invalid),
            _ if self.rest.starts_with('(') => Err(Unparsed::Invalid),
            _ => Ok(Kind::Simple(words)),
        }
    }

    pub(super) fn is_at_word(&self) -> bool {
        self.rest.starts_with(|c| !is_meta(c))
            || self.rest.starts_with("<(")
            || self.rest.starts_with(">(")
    }

    /// The words up to the next operator or line end.
    pub(super) fn words(&mut self) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        self.blanks();
        while self.is_at_word() {
            words.push(self.word()?);
            self.blanks();
        }
        Ok(words)
    }
}
