//! What each line of source defines, told from its words alone.
//!
//! A parser would take over ten times as long, and would know fewer languages.
//!
//! Once its modifiers are set aside, a line is tried as a keyword and a name ([`after_keyword`]), as
//! an assignment ([`assigned`]), and as a function with no keyword ([`signature`]).

mod signature;

use crate::dialect::Dialect;
use crate::words::is_word_byte;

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
            | "typealias"
            | "union"
    )
}

fn is_modifier(word: &str) -> bool {
    matches!(
        word,
        "abstract"
            | "async"
            | "case"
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
            | "using"
            | "val"
            | "value"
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

fn last_word(text: &str) -> &str {
    &text[text.len() - text.bytes().rev().take_while(|byte| is_word_byte(*byte)).count()..]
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

/// `text` after the brackets that it starts with, if it does, and after any space.
fn after_brackets<'t>(text: &'t str, (open, close): (char, &str)) -> &'t str {
    let rest = text.strip_prefix(open).and_then(|inner| inner.split_once(close));
    rest.map_or(text, |(_, rest)| rest).trim_ascii_start()
}

/// Reads a file's lines in order.
pub(crate) struct Scanner {
    dialect: Dialect,
    /// The indentation of the `enum`, or of Go's `var (`, whose members these lines are.
    group: Option<usize>,
}

impl Scanner {
    pub(crate) fn new(dialect: Dialect) -> Self {
        Self { dialect, group: None }
    }

    /// The name that the next line defines.
    pub(crate) fn defined_by<'l>(&mut self, line: &'l str) -> Option<&'l str> {
        let text = line.trim_ascii();
        if self.dialect == Dialect::NotCode || text.is_empty() {
            return None;
        }
        let indent = line.len() - line.trim_ascii_start().len();
        let group = self.group.take().filter(|outer| indent > *outer || text == "{");
        let rest = without_modifiers(text);
        let opens = matches!(text, "var (" | "const (" | "type (")
            || rest.starts_with("enum")
                && split_word(rest).0 == "enum"
                && !text.ends_with([';', '}', ')', ',']);
        self.group = if opens { Some(indent) } else { group };

        let (first, after) = split_word(text);
        let is_member = group.is_some_and(|outer| {
            (outer + 1..=outer + 4).contains(&indent)
                && !line[outer..].starts_with("\t\t")
                && rest.len() == text.len()
                && !after.starts_with(['.', ':'])
        });
        let name = match first {
            _ if is_statement(first) => None,
            // The end of a `typedef`.
            "" if indent == 0 && text.ends_with(';') => {
                text.strip_prefix("} ").map(|name| split_word(name).0)
            }
            _ => self.declared(text, rest, indent == 0).or(is_member.then_some(first)),
        };
        name.filter(|name| name.len() > 1 && !name.starts_with(|c: char| c.is_ascii_digit()))
    }

    /// `rest` is `text` without its modifiers.
    fn declared<'l>(&self, text: &'l str, rest: &'l str, is_outermost: bool) -> Option<&'l str> {
        let first = split_word(text).0;
        if !rest.as_bytes().first().is_some_and(|byte| is_word_byte(*byte) || *byte == b'<') {
            return None;
        } else if first == "typedef"
            && let Some(head) = text.strip_suffix(';')
        {
            return Some(
                head.split_once("(*").map_or(last_word(head), |(_, name)| split_word(name).0),
            );
        }
        let is_global = is_outermost || matches!(first, "pub" | "public" | "export" | "using");
        let has_modifier =
            rest.len() < text.len() && !matches!(first, "case" | "using" | "const" | "let" | "var");
        after_keyword(rest, self.dialect)
            .or_else(|| assigned(rest, is_global))
            .or_else(|| signature::name(rest, self.dialect, is_outermost, has_modifier))
    }
}

/// `text` from its first word that says what is declared.
fn without_modifiers(text: &str) -> &str {
    if let Some(directive) = text.strip_prefix('#').map(str::trim_ascii_start) {
        return if directive.starts_with("define") { directive } else { text };
    }
    let mut rest = text;
    loop {
        rest = match split_word(rest) {
            ("", _) if rest.starts_with("@interface ") => &rest[1..],
            ("", _) if rest.starts_with('@') => {
                after_brackets(split_qualified(&rest[1..]).1, ('(', ")"))
            }
            ("pub", after) => after_brackets(after, ('(', ")")),
            ("extern", after) => after_brackets(after.trim_ascii_start(), ('"', "\"")),
            ("template", after) => after_brackets(after.trim_ascii_start(), ('<', "> ")),
            (word, after) if is_modifier(word) && after.starts_with(' ') => {
                after.trim_ascii_start()
            }
            _ => return rest,
        };
    }
}

/// The name in `def name` or `class Name`. `text` is a line without its modifiers.
fn after_keyword(text: &str, dialect: Dialect) -> Option<&str> {
    let (keyword, rest) = split_word(text);
    if !is_definer(keyword) || !rest.starts_with([' ', '\t', '!', '*']) {
        return None;
    }
    let rest = match (keyword, rest.trim_start_matches([' ', '\t', '!', '*', '&'])) {
        ("func", rest) => after_brackets(rest, ('(', ")")),
        ("fun", rest) => after_brackets(rest, ('<', "> ")),
        (_, rest) => rest,
    };
    let (mut name, mut after) = split_qualified(rest);
    // `enum class Name`, or `class EXPORT Name`.
    let is_macro =
        keyword == "class" && dialect == Dialect::Signatures && !name.contains(char::is_lowercase);
    if let (next, more) = split_word(after.trim_ascii_start())
        && (matches!(name, "class" | "interface" | "struct")
            || is_macro && next.starts_with(char::is_uppercase))
    {
        (name, after) = (next, more);
    }
    let after = after.trim_ascii_start();
    let goes_on = matches!(
        split_word(after).0,
        "do" | "extends" | "final" | "implements" | "permits" | "private" | "where"
    );
    let is_definition = match keyword {
        "def" | "type" => true,
        "define" => dialect == Dialect::Signatures,
        _ if after == ";" => dialect != Dialect::Signatures,
        // In C these also start a variable or a function.
        "struct" | "enum" | "union" => {
            goes_on || after.is_empty() || after.starts_with(['{', '<', '(', ':'])
        }
        // Prose goes on with another word.
        _ => goes_on || split_word(after).0.is_empty(),
    };
    is_definition.then_some(name)
}

/// A constant, or a function that is given a name by assignment.
fn assigned(text: &str, is_global: bool) -> Option<&str> {
    let (name, rest) = split_qualified(text);
    let is_plain = name.len() + rest.len() == text.len();
    let is_function = |value: &str| {
        matches!(split_word(value.trim_ascii_start()).0, "function" | "async")
            || value.ends_with("=> {")
    };
    if rest.strip_prefix(':').is_some_and(is_function) {
        return Some(name);
    }
    let (target, value) =
        text.split_at(text.bytes().take_while(|byte| !matches!(byte, b'=' | b'(')).count());
    let value =
        value.strip_prefix('=').filter(|value| !value.starts_with(['=', '>']))?.trim_ascii_start();
    if value.starts_with("require(")
        || target.ends_with(['+', '-', '|', '&', '!', '<', '>', '*', ':'])
    {
        return None;
    } else if rest.starts_with(':') || rest.trim_ascii_start().starts_with('=') {
        let is_shared =
            is_plain && is_constant(name) || is_global && (is_plain || text.contains("exports."));
        return (is_shared || is_function(value)).then_some(name);
    }
    // After a type.
    Some(last_word(target.trim_ascii_end()))
        .filter(|name| is_global && !target.contains(',') || is_constant(name))
}

fn is_constant(name: &str) -> bool {
    name.len() > 2 && !name.bytes().any(|byte| byte.is_ascii_lowercase() || !byte.is_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_told_from_uses() {
        use Dialect::{Keywords, Methods, Signatures};
        for (dialect, text, names) in [
            (
                Keywords,
                "class Invoice(Base):\n    async def fetch_all(self):\n        total = price(item)",
                "Invoice fetch_all",
            ),
            (
                Keywords,
                "MAX_SIZE = 10\nlimit: int = 3\nsettings.DEBUG = 1\n    class of the object",
                "MAX_SIZE limit",
            ),
            (Keywords, "  def self.parse!(text)\n  def add a, b\n  RATE = 2", "parse add RATE"),
            (
                Keywords,
                "    pub(crate) const fn total() {\npub extern \"C\" fn run() {\n// fn gone() {}",
                "total run",
            ),
            (
                Keywords,
                "macro_rules! bail {\npub enum Kind {\n    Plain,\n    Boxed {\n        size: u8,\n    },\n}",
                "bail Kind Plain Boxed",
            ),
            (
                Keywords,
                "func (s *Server) Close() error {\nvar (\n\tErrGone = fail()\n)\ntype Port int",
                "Close ErrGone Port",
            ),
            (
                Keywords,
                "fun <T> first() = 1\nvalue class Id(val n: Int)\ncase class Row(a: Int)",
                "first Id Row",
            ),
            (
                Methods,
                "export default async function* pages(url) {\nexport const useCart = () => {",
                "pages useCart",
            ),
            (
                Methods,
                "Cart.prototype.add = function (item) {\n  render<T>(done: () => void) {",
                "add render",
            ),
            (
                Methods,
                "const total = require('./a').total\nstart(app)\n  describe('cart', function () {",
                "",
            ),
            (
                Signatures,
                "public final class Cart extends Base {\n  private static final int MAX_ITEMS = 3;",
                "Cart MAX_ITEMS",
            ),
            (
                Signatures,
                "  @Override public Map.Entry<K, V> first(List<T> all) {\n    if (ready) {",
                "first",
            ),
            (
                Signatures,
                "  public int Count { get; }\n  public T Get<T>(int n) => all[n];",
                "Count Get",
            ),
            (
                Signatures,
                "static struct page *find_page(int id)\nvoid Cart::clear() {\n# define PAGE_SIZE 4",
                "find_page clear PAGE_SIZE",
            ),
            (
                Signatures,
                "typedef struct {\n\tstruct page *next;\n} list_t;\ntypedef int (*visit)(void);",
                "list_t visit",
            ),
            (
                Signatures,
                "template <class T> class API Vector final {\nusing Bytes = Vector<char>;",
                "Vector Bytes",
            ),
            (
                Signatures,
                "int close(int fd);\nclass Later;\n\t\tb, price(c),\n\treturn price(item) {",
                "",
            ),
        ] {
            let mut scanner = Scanner::new(dialect);
            let found: Vec<_> = text.lines().filter_map(|line| scanner.defined_by(line)).collect();
            assert_eq!(found.join(" "), names, "{text}");
        }
    }
}
