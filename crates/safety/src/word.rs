//! A shell word after expansion, as far as the text tells.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use toprope_syntax::Node;

/// Stands for text that is known only when the command runs.
pub(crate) const UNKNOWN: &str = "\u{e000}";

/// Stands for a quoted `*`, which is no wildcard.
const LITERAL_STAR: &str = "\u{e001}";

/// Longer values count as unknown, so that `a=$a$a` cannot grow without bound.
const MAX_VALUE: usize = 16 * 1024;

const MAX_ALTERNATIVES: usize = 64;

/// The shell's state at some point of a script.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub(crate) cwd: Option<PathBuf>,
    variables: BTreeMap<String, String>,
    /// Whether something may have set variables out of sight. Until then, the rest are unset.
    pub(crate) has_sourced: bool,
}

impl Scope {
    pub(crate) fn new(root: &Path, home: Option<&Path>) -> Self {
        let home = home.map_or(UNKNOWN.into(), Path::to_string_lossy);
        let variables =
            [("HOME", &*home), ("TMPDIR", "/tmp"), ("USER", UNKNOWN), ("RANDOM", UNKNOWN)];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        Self { cwd: Some(root.to_owned()), variables, has_sourced: false }
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        const MOST: usize = 256;
        if self.variables.len() < MOST || self.variables.contains_key(name) {
            let value = if value.len() > MAX_VALUE { UNKNOWN } else { value };
            self.variables.insert(name.to_owned(), value.to_owned());
        } else {
            self.has_sourced = true;
        }
    }

    pub(crate) fn get(&self, name: &str) -> String {
        let is_plain =
            name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name != "OLDPWD";
        match self.variables.get(name) {
            Some(value) => value.clone(),
            None if name == "PWD" => {
                self.cwd.as_deref().map_or(UNKNOWN.into(), Path::to_string_lossy).into()
            }
            None if is_plain && !self.has_sourced => String::new(),
            None => UNKNOWN.to_owned(),
        }
    }

    /// The arguments that a word becomes.
    pub(crate) fn fields(&self, node: Node<'_>, root: &Path) -> Vec<String> {
        let text = self.expand(node, root);
        match node.kind() {
            "simple_expansion" | "expansion" => {
                text.split_whitespace().map(str::to_owned).collect()
            }
            "word" | "concatenation" => alternatives(text),
            _ => vec![text],
        }
    }

    /// A word's text, with quotes removed and variables put in.
    pub(crate) fn expand(&self, node: Node<'_>, root: &Path) -> String {
        let text = node.text();
        let quoted = |text: &str| text.replace('*', LITERAL_STAR);
        match node.kind() {
            "word" => match text.strip_prefix('~') {
                Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                    self.get("HOME") + &unescape(rest)
                }
                _ => unescape(text),
            },
            "number" | "variable_name" => text.to_owned(),
            "raw_string" => quoted(text.trim_matches('\'')),
            "ansi_c_string" => quoted(text.trim_start_matches('$').trim_matches('\'')),
            "string_content" => quoted(&unescape(text)),
            "string" | "concatenation" => self.join(node, root),
            "simple_expansion" | "expansion" => self.parameter(text.trim_start()),
            "command_substitution" => self.output_of(text, root),
            _ => UNKNOWN.to_owned(),
        }
    }

    fn join(&self, node: Node<'_>, root: &Path) -> String {
        // The space and line breaks between a string's parts belong to no child.
        let mut rest = node.text().strip_prefix('"').unwrap_or(node.text());
        let mut joined = String::new();
        for child in node.children() {
            let (gap, after) = rest.split_once(child.text().trim_start()).unwrap_or(("", rest));
            if node.kind() == "string" && child.kind() != "string_content" || gap.contains('\n') {
                joined += gap;
            }
            joined += &self.expand(child, root);
            rest = after;
            if joined.len() > 16 * MAX_VALUE {
                return UNKNOWN.to_owned();
            }
        }
        joined
    }

    /// `$name`, `${name}`, or `${name}` with a default or a check.
    fn parameter(&self, text: &str) -> String {
        let inner = text.trim_start_matches(['$', '{']).trim_end_matches('}');
        let end = inner.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(inner.len());
        let (value, operator) = (self.get(&inner[..end]), inner[end..].trim_start_matches(':'));
        match operator.chars().next() {
            None => value,
            Some('-' | '=' | '?') if !value.is_empty() => value,
            Some('-' | '=') if !operator.contains(['$', '`', '~']) => {
                operator[1..].replace(['"', '\''], "")
            }
            Some(_) => UNKNOWN.to_owned(),
        }
    }

    /// The few substitutions whose output follows from where the command runs.
    fn output_of(&self, text: &str, root: &Path) -> String {
        let words: Vec<_> =
            text.trim().trim_matches(['$', '(', ')', '`']).split_whitespace().collect();
        match words[..] {
            ["pwd"] | ["pwd", "-P" | "-L"] | ["realpath", "."] => self.get("PWD"),
            ["git", "rev-parse", "--show-toplevel"] => root.to_string_lossy().into_owned(),
            ["ls"] | ["ls", "-A" | "-a" | "-1"] => "*".to_owned(),
            ["mktemp", ..] => format!("/tmp/{UNKNOWN}"),
            _ => UNKNOWN.to_owned(),
        }
    }
}

/// A word as another shell would get it to parse.
pub(crate) fn as_script(word: &str) -> String {
    word.replace(LITERAL_STAR, "*")
}

fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            Some('\n') => {}
            Some('*') => plain += LITERAL_STAR,
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

/// Expands the first `{a,b}`.
fn alternatives(word: String) -> Vec<String> {
    let parts = word.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    match parts {
        Some((head, (list, tail))) if list.contains(',') => {
            list.split(',').take(MAX_ALTERNATIVES).map(|one| format!("{head}{one}{tail}")).collect()
        }
        _ => vec![word],
    }
}

/// The absolute path that a word names, by its text alone; `None` if that is unknown.
pub(crate) fn resolve(word: &str, cwd: Option<&Path>) -> Option<PathBuf> {
    if word.is_empty() || word.starts_with(UNKNOWN) {
        return None;
    }
    let mut path = if word.starts_with('/') { PathBuf::from("/") } else { cwd?.to_owned() };
    for component in Path::new(word).components() {
        match component {
            Component::Normal(name) => path.push(name),
            Component::ParentDir => _ = path.pop(),
            _ => {}
        }
    }
    Some(path)
}
