//! What a line of source defines, told from its words alone.
//!
//! A parser would take over ten times as long, and would know fewer languages.

use crate::words::{is_word_byte, is_word_char};

/// The name after one of these is defined, at any depth.
fn is_definer(word: &str) -> bool {
    matches!(
        word,
        "class"
            | "def"
            | "define"
            | "defmacro"
            | "defmodule"
            | "defp"
            | "enum"
            | "fn"
            | "fun"
            | "func"
            | "function"
            | "interface"
            | "macro_rules"
            | "module"
            | "object"
            | "protocol"
            | "record"
            | "struct"
            | "sub"
            | "trait"
            | "type"
            | "union"
    )
}

fn is_modifier(word: &str) -> bool {
    matches!(
        word,
        "abstract"
            | "async"
            | "const"
            | "data"
            | "declare"
            | "default"
            | "export"
            | "extern"
            | "final"
            | "inline"
            | "internal"
            | "let"
            | "local"
            | "open"
            | "override"
            | "partial"
            | "private"
            | "protected"
            | "pub"
            | "public"
            | "readonly"
            | "sealed"
            | "static"
            | "suspend"
            | "typedef"
            | "unsafe"
            | "val"
            | "var"
    )
}

/// A line that starts with one of these is a statement, whatever follows.
fn is_statement(word: &str) -> bool {
    matches!(
        word,
        "and"
            | "assert"
            | "await"
            | "case"
            | "catch"
            | "defer"
            | "do"
            | "elif"
            | "else"
            | "for"
            | "foreach"
            | "from"
            | "go"
            | "if"
            | "impl"
            | "import"
            | "lock"
            | "match"
            | "new"
            | "not"
            | "or"
            | "raise"
            | "return"
            | "switch"
            | "throw"
            | "try"
            | "use"
            | "using"
            | "when"
            | "while"
            | "with"
            | "yield"
    )
}

/// The word that `text` starts with, and what follows it.
fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(|byte| is_word_byte(*byte)).count())
}

/// The last name of `a.b::c` at the start of `text`, and what follows it.
fn split_qualified(text: &str) -> (&str, &str) {
    let (mut name, mut rest) = split_word(text);
    while let Some((next, after)) =
        rest.strip_prefix("::").or(rest.strip_prefix('.')).map(split_word)
        && !next.is_empty()
    {
        (name, rest) = (next, after);
    }
    (name, rest)
}

/// `text` after the brackets that it starts with, if it does.
fn after_brackets(text: &str) -> &str {
    text.strip_prefix('(').and_then(|inner| inner.split_once(')')).map_or(text, |(_, rest)| rest)
}

/// The name that `line` defines. `has_signatures` says whether the language declares functions with
/// no keyword, as C and Java do.
pub(crate) fn defined_by(line: &str, has_signatures: bool) -> Option<&str> {
    let (text, is_outermost) = (line.trim_ascii(), !line.starts_with([' ', '\t']));
    let mut rest = text.strip_prefix('#').filter(|rest| rest.starts_with("define")).unwrap_or(text);
    let (first, _) = split_word(rest);
    if first.is_empty() || is_statement(first) {
        return None;
    }
    while let (word, after) = split_word(rest)
        && is_modifier(word)
        && (after.starts_with(' ') || word == "pub")
    {
        rest = after_brackets(after).trim_ascii_start();
    }
    let name = after_keyword(rest)
        .or_else(|| assigned(rest, is_outermost || matches!(first, "pub" | "public" | "export")))
        .or_else(|| {
            has_signatures.then(|| signature(rest, is_outermost || rest.len() < text.len()))?
        });
    name.filter(|name| name.len() > 1 && !name.starts_with(|c: char| c.is_ascii_digit()))
}

fn after_keyword(text: &str) -> Option<&str> {
    let (keyword, rest) = split_word(text);
    if !is_definer(keyword) || !rest.starts_with([' ', '\t', '!', '*']) {
        return None;
    }
    let rest = rest.trim_start_matches([' ', '\t', '!', '*', '&']);
    // A receiver in Go, or `enum class` in C++.
    let rest = if keyword == "func" { after_brackets(rest).trim_ascii_start() } else { rest };
    let (name, after) = split_qualified(rest.strip_prefix("class ").unwrap_or(rest));
    let after = after.trim_ascii_start();
    let is_definition = match keyword {
        "define" | "type" => true,
        // In C these also start a variable or a function.
        "struct" | "enum" | "union" => {
            after.is_empty()
                || after.starts_with(['{', '<', '(', ':'])
                || after == ";"
                || after.starts_with("implements")
        }
        // Prose goes on with another word.
        _ => {
            matches!(split_word(after).0, "" | "extends" | "implements" | "final" | "do" | "where")
        }
    };
    is_definition.then_some(name)
}

/// A constant, or a function that is given a name by assignment.
fn assigned(text: &str, is_global: bool) -> Option<&str> {
    let (name, rest) = split_qualified(text);
    let rest = rest.trim_ascii_start();
    let value = match rest.strip_prefix(':') {
        Some(typed) if is_global => typed.split_once(" = ").map_or(typed, |(_, value)| value),
        Some(value) => value,
        None => rest.strip_prefix('=').filter(|value| !value.starts_with(['=', '>']))?,
    };
    let value = value.trim_ascii();
    let is_function =
        matches!(split_word(value).0, "function" | "async") || value.ends_with("=> {");
    (is_function || is_global && rest.contains('=')).then_some(name)
}

/// `static int *name(…) {`, or a method with no type before it.
fn signature(text: &str, is_declaration: bool) -> Option<&str> {
    if text.ends_with(';') {
        return None;
    }
    let (head, arguments) = text.split_once('(')?;
    let head = head.trim_ascii_end();
    let is_type = |byte: u8| {
        is_word_byte(byte)
            || matches!(
                byte,
                b' ' | b'\t' | b'*' | b'&' | b':' | b'<' | b'>' | b',' | b'[' | b']' | b'?' | b'~'
            )
    };
    if !head.bytes().all(is_type) || arguments.contains(['"', '\'']) && !text.ends_with('{') {
        return None;
    }
    let name = head.rsplit(|c| !is_word_char(c)).next()?;
    let has_type = head.contains([' ', '\t']) && !head.contains(": ");
    let opens_body =
        text.ends_with('{') && !arguments.contains("=>") && !arguments.contains("function");
    (is_declaration || has_type || opens_body).then_some(name).filter(|name| !is_definer(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_told_from_uses() {
        for (line, name) in [
            ("    async def fetch_all(self):", Some("fetch_all")),
            ("class Invoice(Base):", Some("Invoice")),
            ("  def self.parse!(text)", Some("parse")),
            ("MAX_SIZE = 10", Some("MAX_SIZE")),
            ("    pub(crate) const fn total(&self) -> u32 {", Some("total")),
            ("pub const LIMIT: usize = 4;", Some("LIMIT")),
            ("macro_rules! bail {", Some("bail")),
            ("func (s *Server) Close() error {", Some("Close")),
            ("type Server struct {", Some("Server")),
            ("export default async function* pages(url) {", Some("pages")),
            ("export const useCart = () => {", Some("useCart")),
            ("Cart.prototype.add = function (item) {", Some("add")),
            ("  render(props) {", Some("render")),
            ("  public static <T> List<T> sorted(List<T> all) {", Some("sorted")),
            ("public final class Cart extends Base {", Some("Cart")),
            ("static struct page *find_page(int id)", Some("find_page")),
            ("void Cart::clear() {", Some("clear")),
            ("#define PAGE_SIZE 4096", Some("PAGE_SIZE")),
            ("struct page {", Some("page")),
            ("\tstruct page *next;", None),
            ("int close(int fd);", None),
            ("    total = price(item)", None),
            ("    return price(item) {", None),
            ("    if (ready) {", None),
            ("  describe('cart', function () {", None),
            ("    class of the object to make", None),
            ("// fn gone() {}", None),
        ] {
            assert_eq!(defined_by(line, true), name, "{line}");
        }
    }
}
