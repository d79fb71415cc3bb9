//! What an expression comes to: literals, and what is built from them.

use toprope_syntax::Node;

use super::Code;
use crate::decode::unescape;
use crate::matching::among;
use crate::text::{self, DECODED, PRIVATE, SPLIT, UNKNOWN};

/// What holds the process's environment.
const ENVIRONMENTS: &str = "os.environ process.env ENV environ Bun.env Deno.env $_ENV ENVIRON";

#[derive(Clone, Debug)]
pub(super) struct Value {
    /// The module or the function that it is or came from, with dots: `os.path`.
    pub(super) name: String,
    /// Its text, or that of each item of a list.
    pub(super) items: Vec<String>,
}

impl Value {
    pub(super) fn unknown() -> Self {
        Self::from(UNKNOWN)
    }

    pub(super) fn named(name: String) -> Self {
        let text = if among(&name, ENVIRONMENTS) { PRIVATE } else { UNKNOWN };
        Self { name, ..Self::from(text) }
    }

    pub(super) fn list(items: impl IntoIterator<Item = String>) -> Self {
        Self { name: String::new(), items: items.into_iter().collect() }
    }

    pub(super) fn derived<'v>(sources: impl IntoIterator<Item = &'v Self>) -> Self {
        text::derived(sources.into_iter().flat_map(|source| &source.items)).into()
    }

    pub(super) fn text(&self) -> String {
        self.items.join(" ")
    }

    pub(super) fn size(&self) -> usize {
        self.name.len() + self.items.iter().map(|item| item.len() + 1).sum::<usize>()
    }

    pub(super) fn is_environment(&self) -> bool {
        among(&self.name, ENVIRONMENTS)
    }

    /// The dotted name of its member. A long chain keeps only its end.
    pub(super) fn name_of(&self, member: &str) -> String {
        let start = if self.name.len() > 200 { "?" } else { &self.name };
        format!("{}.{}", if start.is_empty() { "?" } else { start }, member.replace("::", "."))
    }
}

impl<S: Into<String>> From<S> for Value {
    fn from(text: S) -> Self {
        Self::list([text.into()])
    }
}

/// Two paths as one. In some languages an absolute second one replaces the first.
pub(super) fn join_paths(first: String, second: &str, replaces: bool) -> String {
    if replaces && second.starts_with('/') { second.to_owned() } else { first + "/" + second }
}

/// `template` with its `%s` and `{}` filled in.
pub(super) fn format(template: &str, values: &[String]) -> String {
    let (mut filled, mut rest, mut values) = (String::new(), template, values.iter());
    while let Some(at) = rest.find(['%', '{']) {
        let is_last =
            |c: char| if rest[at..].starts_with('%') { c.is_alphabetic() } else { c == '}' };
        let Some(length) = rest[at..].find(is_last) else { break };
        filled.extend([&rest[..at], values.next().map_or(UNKNOWN, |value| value)]);
        rest = &rest[rest.ceil_char_boundary(at + length + 1)..];
    }
    filled + rest
}

impl<'t> Code<'_, '_, 't> {
    pub(super) fn text(&mut self, node: Node<'t>) -> Value {
        let mut joined = String::new();
        for part in node.children() {
            joined += &match part.kind() {
                "string_start" | "string_end" | "comment" => continue,
                "escape_sequence" => unescape(part.text()),
                kind if kind.ends_with("content") || kind.ends_with("fragment") => {
                    if part.children().is_empty() {
                        part.text().into()
                    } else {
                        unescape(part.text())
                    }
                }
                "interpolation" => self.parts(part.children().into_iter().take(1).collect()).text(),
                _ => self.value(part).text(),
            };
        }
        if self.dialect.is_borrowed {
            joined = self.with_home(joined);
        }
        if node.kind() == "subshell" {
            self.now_at(node);
            return self.reader.shell(&joined, "", &mut self.scope.clone()).into();
        }
        joined.into()
    }

    /// `path` with the home folder for a `~` at its start, and for each `$HOME`.
    pub(super) fn with_home(&mut self, path: String) -> String {
        let path = path.strip_prefix('~').map(|rest| format!("$HOME{rest}")).unwrap_or(path);
        let home = self.scope.get("HOME");
        let added = path.matches("$HOME").count().saturating_mul(home.len());
        self.reader.afford(added, || path.replace("$HOME", &home))
    }

    pub(super) fn member(&mut self, node: Node<'t>) -> Value {
        if let Some(assigned) = self.variable(node.text()) {
            return assigned;
        }
        match node.children()[..] {
            [object, .., member] => {
                let object = self.value(object);
                self.member_of(&object, member.text())
            }
            _ => Value::named(node.text().trim_start_matches(':').to_owned()),
        }
    }

    pub(super) fn member_of(&self, object: &Value, member: &str) -> Value {
        match (object.name_of(member), member) {
            _ if object.is_environment() => self.host_variable(member),
            (name, _) if name == "sys.argv" => self.arguments(1),
            (name, _) if name == "process.argv" => {
                self.arguments(1 + usize::from(self.file != UNKNOWN))
            }
            (name, _) if name == "sys.stdin" => Value { name, ..self.input.into() },
            (_, "parent") => format!("{}/..", object.text()).into(),
            (_, "path" | "name") if object.text().contains('*') => object.text().into(),
            (name, _) if among(&name, ENVIRONMENTS) => Value::named(name),
            (name, _) => Value { name, ..Value::derived([object]) },
        }
    }

    /// The program's arguments, after so many words of the interpreter's own.
    pub(super) fn arguments(&self, own: usize) -> Value {
        let given = self.scope.get("@");
        Value::list(std::iter::repeat_n(UNKNOWN, own).chain(given.split(SPLIT)).map(Into::into))
    }

    /// Whether a default takes the place of a variable that is read: none is set for code that runs.
    pub(super) fn takes_fallback(&self, variable: &Value) -> bool {
        !self.scope.is_open && variable.text() == UNKNOWN
    }

    pub(super) fn host_variable(&self, name: &str) -> Value {
        match name {
            "HOME" | "USERPROFILE" | "user.home" => self.scope.get("HOME").into(),
            "PWD" | "user.dir" => self.scope.whole(".").into(),
            _ => text::of_variable(name).into(),
        }
    }

    pub(super) fn index(&mut self, node: Node<'t>) -> Value {
        let position = node.children().pop().and_then(|key| key.text().parse::<usize>().ok());
        match &self.values(node.children())[..] {
            [list, _] if list.items.len() > 1 && position.is_some() => {
                position.and_then(|at| list.items.get(at)).map_or_else(Value::unknown, Value::from)
            }
            [object, key] if object.is_environment() || text::is_known(&key.text()) => {
                self.member_of(object, &key.text())
            }
            [object, _] if node.text().ends_with("[::-1]") => {
                text::derived([&object.text(), DECODED]).into()
            }
            all => Value::derived(all),
        }
    }

    /// A long sum leans to the left, so that side is followed in a loop.
    pub(super) fn binary(&mut self, node: Node<'t>) -> Value {
        let is_variable = |node: Node<'_>| {
            ["process.env", "os.environ", "os.getenv", "ENV"]
                .iter()
                .any(|start| node.text().starts_with(start))
        };
        let is_binary = |left: &Node<'_>| left.kind() == node.kind();
        let chain: Vec<_> =
            std::iter::successors(Some(node), |it| it.field("left").filter(is_binary)).collect();
        let mut sum =
            self.parts(Vec::from_iter(chain.last().and_then(|first| first.field("left"))));
        for node in chain.into_iter().rev() {
            let right = self.parts(Vec::from_iter(node.field("right")));
            sum = match node.field("operator").map_or("", Node::text) {
                "+" => add(sum, right),
                "||" | "??" | "or" if is_variable(node) && self.takes_fallback(&sum) => right,
                // These copy all that is on their left.
                "/" | "%" if !self.reader.spend(sum.size()) => Value::unknown(),
                "/" => join_paths(sum.text(), &right.text(), true).into(),
                "|" if self.dialect.is_borrowed => self.pipe(node, &sum, &right),
                "%" => format(&sum.text(), &right.items).into(),
                _ => Value::derived([&sum, &right]),
            };
        }
        sum
    }

    /// awk's `print text | command` and `command | getline`.
    fn pipe(&mut self, node: Node<'t>, left: &Value, right: &Value) -> Value {
        let (command, input) = if right.name == "getline" { (left, right) } else { (right, left) };
        self.now_at(node);
        self.reader.shell(&command.text(), &input.text(), &mut self.scope.clone()).into()
    }
}

/// Lists are joined as lists.
pub(super) fn add(mut left: Value, right: Value) -> Value {
    match (&mut left.items[..], &right.items[..]) {
        ([text], [more]) => *text += more,
        _ => left.items.extend(right.items),
    }
    Value::list(left.items)
}
