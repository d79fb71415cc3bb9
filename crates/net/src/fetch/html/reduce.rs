//! Reduces a page to what Markdown can say, as HTML that is balanced, shallow and of bounded size.
//!
//! It works on tokens. Building a tree takes time that grows with the square of the depth, and
//! converting one recurses, so neither may see a page as it came.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use html5ever::TokenizerResult;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{
    BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer,
};
use url::Url;

use super::MAX_REPEATED;

/// Deeper elements are left out, and their text stays.
const MAX_DEPTH: usize = 64;

/// The most Markdown that a page may come to, by an estimate.
const MAX_BYTES: usize = 2 * crate::fetch::MAX_BYTES;
const MAX_LINK_BYTES: usize = 2000;

/// The tokenizer is slow on one tag with very many attributes, so it gets the page in pieces.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const PIECE_BYTES: usize = 4096;

const KEPT: &str = "a b blockquote caption code dd dl dt em h1 h2 h3 h4 h5 h6 i li ol p pre strong \
    table tbody td tfoot th thead tr ul";
const BLOCKS: &str = "address article aside center details div fieldset figcaption figure footer form \
    header legend main nav option section summary textarea title";
const UNREAD: &str = "iframe noembed noframes script style svg template";

/// What ends a drawing that was never closed, as in a browser.
const BREAKOUTS: &str = "blockquote dl h1 h2 h3 h4 h5 h6 li ol p pre table ul";

/// Elements that change what their text says, with the marks that stand for them.
const MARKED: &[(&str, &str, &str)] =
    &[("sup", "^", ""), ("sub", "_", ""), ("del", "~~", "~~"), ("s", "~~", "~~")];

/// The most rows or columns that one cell spans.
const MAX_SPAN: u8 = 20;

/// Elements whose end tag may be left out: the ones that end them, and those that shield them from that.
const IMPLIED: &[(&str, &str, &str)] = &[
    ("a", "a", "table"),
    ("li", "li", "ol ul table"),
    ("dd dt", "dd dt", "dl table"),
    ("caption td th", "td th tr tbody tfoot thead", "table"),
    ("tr", "tr tbody tfoot thead", "table"),
    ("tbody tfoot thead", "tbody tfoot thead", "table"),
    ("option", "option", ""),
    ("p", "p blockquote div dl h1 h2 h3 h4 h5 h6 ol pre table ul", "table"),
];

/// `html` reduced, with its links absolute and its navigation last, and whether that is all of it.
pub(super) fn reduce(html: &str, url: &Url) -> (String, bool) {
    let page = Page {
        base: url.clone(),
        open: Vec::new(),
        unread: None,
        parts: Default::default(),
        bytes: 0,
    };
    let (tokenizer, queue) =
        (Tokenizer::new(Sink(page.into()), Default::default()), BufferQueue::default());
    let (start, mut rest) = (Instant::now(), html);
    let is_full = || tokenizer.sink.0.borrow().bytes > MAX_BYTES;
    while !rest.is_empty() && !is_full() && start.elapsed() < TIME_LIMIT {
        let piece;
        (piece, rest) = rest.split_at(rest.ceil_char_boundary(PIECE_BYTES));
        queue.push_back(piece.into());
        while !matches!(tokenizer.feed(&queue), TokenizerResult::Done) {}
    }
    tokenizer.end();
    let mut page = tokenizer.sink.0.into_inner();
    page.close_from(0);
    (page.parts.concat(), rest.is_empty())
}

struct Sink(RefCell<Page>);

impl TokenSink for Sink {
    type Handle = ();

    fn process_token(&self, token: Token, _: u64) -> TokenSinkResult<()> {
        let mut page = self.0.borrow_mut();
        match token {
            Token::CharacterTokens(text) if page.unread.is_none() => page.text(&text),
            Token::TagToken(tag) if tag.kind == TagKind::EndTag => page.end(&tag.name),
            Token::TagToken(tag) => {
                page.start(&tag);
                return match &*tag.name {
                    _ if tag.self_closing => TokenSinkResult::Continue,
                    "script" => TokenSinkResult::RawData(RawKind::ScriptData),
                    "iframe" | "noembed" | "noframes" | "style" => {
                        TokenSinkResult::RawData(RawKind::Rawtext)
                    }
                    "textarea" | "title" => TokenSinkResult::RawData(RawKind::Rcdata),
                    _ => TokenSinkResult::Continue,
                };
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

struct Page {
    base: Url,
    /// The elements that are open, each with the text that closes it.
    open: Vec<(&'static str, String)>,
    /// The element that is being passed over, and how many of its name are open.
    unread: Option<(&'static str, usize)>,
    /// The content, and the navigation.
    parts: [String; 2],
    bytes: usize,
}

impl Page {
    fn start(&mut self, tag: &Tag) {
        let attribute =
            |name| tag.attrs.iter().find(|it| &*it.name.local == name).map(|it| &*it.value);
        let name = &*tag.name;
        self.unread.take_if(|(unread, _)| *unread == "svg" && among(BREAKOUTS, name).is_some());
        if let Some((unread, count)) = &mut self.unread {
            *count += usize::from(name == *unread && !tag.self_closing);
            return;
        } else if let Some(name) = among(UNREAD, name) {
            self.unread = (!tag.self_closing).then_some((name, 1));
            return;
        }
        match (name, self.is_in("pre")) {
            ("br", true) => self.write("\n"),
            ("code", true) => self.name_language(attribute("class")),
            (_, true) => {}
            ("base", _) => self.base = self.link(attribute("href")).unwrap_or(self.base.clone()),
            ("br" | "hr", _) => self.write(&format!("<{name}>")),
            ("img", _) => self.image(attribute("alt").unwrap_or_default().trim(), attribute("src")),
            _ if self.is_in("a") && is_block(name) => self.write(" "),
            _ => {
                if let Some((name, start, end)) = MARKED.iter().find(|(marked, ..)| *marked == name)
                    && self.open.len() < MAX_DEPTH
                {
                    self.open.push((name, (*end).to_owned()));
                    self.write(start);
                } else if let Some(name) = among(KEPT, name).or_else(|| among(BLOCKS, name)) {
                    self.open(name, attribute);
                }
            }
        }
    }

    /// An image with no description tells a reader nothing.
    fn image(&mut self, description: &str, source: Option<&str>) {
        match self.link(source).filter(|_| !description.is_empty()) {
            Some(url) => {
                let (description, url) = (escape(description), escape(url.as_str()));
                self.write(&format!(r#"<img alt="{description}" src="{url}">"#));
            }
            None => self.text(description),
        }
    }

    fn open<'t>(
        &mut self,
        name: &'static str,
        attribute: impl Fn(&'static str) -> Option<&'t str>,
    ) {
        for (ended, _, shields) in IMPLIED.iter().filter(|(_, by, _)| among(by, name).is_some()) {
            self.close(ended, shields);
        }
        if self.open.len() == MAX_DEPTH {
            return self.write(" ");
        }
        let (start, end) = match name {
            "a" => match self.link(attribute("href")) {
                Some(url) => (format!(r#"<a href="{}">"#, escape(url.as_str())), "</a>".to_owned()),
                None => Default::default(),
            },
            "ol" => {
                let first = attribute("start").and_then(|number| number.parse::<u16>().ok());
                (format!(r#"<ol start="{}">"#, first.unwrap_or(1)), "</ol>".to_owned())
            }
            "td" | "th" => {
                let span = |name| attribute(name).and_then(|it| it.parse().ok()).unwrap_or(1_u8);
                let [rows, columns] =
                    ["rowspan", "colspan"].map(|name| usize::from(span(name).clamp(1, MAX_SPAN)));
                // Markdown has a cell for each place that this one covers, and its text in each row.
                self.bytes += (rows * columns - 1) * " | ".len() + (rows - 1) * MAX_REPEATED;
                (format!(r#"<{name} rowspan="{rows}" colspan="{columns}">"#), format!("</{name}>"))
            }
            "pre" => ("<pre><code>".to_owned(), "</code></pre>".to_owned()),
            _ if among(KEPT, name).is_some() => (format!("<{name}>"), format!("</{name}>")),
            _ => ("<div>".to_owned(), "</div>".to_owned()),
        };
        // An anchor that is no link may hold any part of the page.
        if !start.is_empty() {
            self.open.push((name, end));
        }
        self.write(&start);
        if name == "pre" {
            self.name_language(attribute("class"));
        }
    }

    /// If a block of code has just begun, gives it the language that `classes` name.
    fn name_language(&mut self, classes: Option<&str>) {
        let mut classes = classes.unwrap_or_default().split_whitespace();
        if let Some(class) = classes.find(|class| class.starts_with("language-"))
            && self.part().ends_with("<code>")
        {
            self.part().pop();
            self.write(&format!(r#" class="{}">"#, escape(class)));
        }
    }

    fn end(&mut self, name: &str) {
        match self.unread {
            Some((unread, count)) if unread == name => {
                self.unread = (count > 1).then(|| (unread, count - 1))
            }
            Some(_) => {}
            // Some highlighters make a block of each line.
            None if among("div li p tr", name).is_some() && self.is_in("pre") => {
                let is_fresh = self.part().ends_with(['\n', '>']);
                self.write(if is_fresh { "" } else { "\n" });
            }
            None if self.is_in("a") && is_block(name) && !self.is_in(name) => self.write(" "),
            None if name == "pre" || name == "table" => self.close(name, ""),
            None => self.close(name, "pre table"),
        }
    }

    /// Closes the innermost element among `names`, unless one among `shields` lies within it.
    fn close(&mut self, names: &str, shields: &'static str) {
        let is_named = |name| names.split(' ').any(|one| one == name);
        let found = self
            .open
            .iter()
            .rposition(|(name, _)| is_named(*name) || among(shields, name).is_some());
        if let Some(index) = found.filter(|index| is_named(self.open[*index].0)) {
            self.close_from(index);
        }
    }

    fn close_from(&mut self, index: usize) {
        while let Some((_, end)) = self.open.get(index..).and_then(<[_]>::last).cloned() {
            if end != "</a>" || !self.drop_empty_link() {
                self.write(&end);
            }
            self.open.pop();
        }
    }

    /// Takes back a link that has just begun. With no text it is an icon, and its URL only takes room.
    fn drop_empty_link(&mut self) -> bool {
        let part = self.part();
        let start = part.rfind('<').filter(|at| {
            let tag = part[*at..].trim_end();
            tag.starts_with("<a ") && tag.ends_with('>')
        });
        start.inspect(|at| part.replace_range(*at.., " ")).is_some()
    }

    fn text(&mut self, text: &str) {
        let is_code_start = self.is_in("pre") && self.part().ends_with('>');
        self.write(&escape(if is_code_start { text.trim_start_matches('\n') } else { text }));
    }

    fn write(&mut self, html: &str) {
        // Markdown repeats the marks of a list or a quotation on each line.
        let marks =
            self.open.iter().filter(|(name, _)| matches!(*name, "li" | "blockquote")).count();
        self.bytes += html.len() + 2 * marks * html.matches(['\n', '<']).count();
        self.part().push_str(html);
    }

    fn part(&mut self) -> &mut String {
        &mut self.parts[usize::from(self.is_in("nav"))]
    }

    fn is_in(&self, name: &str) -> bool {
        self.open.iter().any(|(open, _)| *open == name)
    }

    /// `target` as an absolute URL, if it is one to follow. A place on the same page is not.
    fn link(&self, target: Option<&str>) -> Option<Url> {
        let url = self.base.join(target.filter(|target| !target.starts_with('#'))?).ok()?;
        let is_usable = matches!(url.scheme(), "http" | "https" | "mailto");
        (is_usable && url.as_str().len() <= MAX_LINK_BYTES).then_some(url)
    }
}

/// Whether it only sets its text apart, which a link's text has no room for.
fn is_block(name: &str) -> bool {
    among("div h1 h2 h3 h4 h5 h6 p", name).is_some()
}

/// `name`, if it is one of the words of `names`.
fn among(names: &'static str, name: &str) -> Option<&'static str> {
    names.split(' ').find(|one| *one == name)
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_count_toward_the_size_of_a_page() {
        let url = Url::parse("https://example.com").unwrap();
        let is_whole = |cell: &str| reduce(&format!("<table><tr>{}", cell.repeat(8000)), &url).1;
        assert!(!is_whole("<td rowspan=20 colspan=20>a"));
        assert!(is_whole("<td rowspan=2 colspan=2>a"));
    }
}
