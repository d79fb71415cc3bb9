//! What a word becomes, as far as the text tells.

use super::ast::{Part, Word};
use super::scope::Scope;
use super::word::is_name_part;
use crate::reader::Reader;
use crate::text::{self, SPLIT, STAR, UNKNOWN};

/// The most words that braces make of one.
const MAX_ALTERNATIVES: usize = 256;

impl Reader<'_> {
    /// The arguments that a word becomes.
    pub(super) fn fields(&mut self, word: &Word, scope: &mut Scope) -> Vec<String> {
        let text = self.joined(word, scope, true);
        let has_bare = |c| word.iter().any(|part| matches!(part, Part::Bare(it) if it.contains(c)));
        if text.is_empty() && word.iter().any(|part| matches!(part, Part::Quoted(_))) {
            return vec![text];
        }
        let fields = text.split(SPLIT).filter(|field| !field.is_empty()).map(str::to_owned);
        if !has_bare('{') || !has_bare(',') {
            return fields.collect();
        }
        let mut all = Vec::new();
        fields.for_each(|field| self.alternatives(field, scope, &mut all));
        all
    }

    /// A word's text where it is not split.
    pub(super) fn expand(&mut self, word: &[Part], scope: &mut Scope) -> String {
        self.joined(word, scope, false)
    }

    fn joined(&mut self, word: &[Part], scope: &mut Scope, splits: bool) -> String {
        let mut joined = String::new();
        let spread = |value: String, is_quoted: bool| match splits && !is_quoted {
            true => text::literal(&value).replace([' ', '\t', '\n'], SPLIT),
            false => value,
        };
        for (index, part) in word.iter().enumerate() {
            let piece = match part {
                Part::Bare(bare) if index == 0 => with_home(bare, scope),
                Part::Bare(bare) => bare.clone(),
                Part::Quoted(quoted) => quoted.replace('*', STAR),
                Part::Parameter { name, operator, operand, is_quoted } => {
                    let operand = self.expand(operand, scope);
                    spread(parameter(name, operator, &operand, scope), *is_quoted)
                }
                Part::Output { list, is_quoted } => {
                    let output = self.list(list, UNKNOWN, &mut scope.clone());
                    spread(output.trim_end_matches('\n').to_owned(), *is_quoted)
                }
                Part::Process(list) => {
                    let output = self.list(list, UNKNOWN, &mut scope.clone());
                    self.pipe_file(output)
                }
                Part::Arithmetic(sum) => text::derived([self.expand(sum, scope)]),
                Part::Array(items) => {
                    let items = items.iter().flat_map(|item| self.fields(item, scope));
                    items.collect::<Vec<_>>().join(SPLIT)
                }
            };
            if self.spend(piece.len()) {
                joined += &piece;
            }
        }
        joined
    }

    /// Expands each `{a,b}` of `word` into `all`.
    fn alternatives(&mut self, word: String, scope: &Scope, all: &mut Vec<String>) {
        let (mut open, start) = (vec![word], all.len());
        while let Some(word) = open.pop().filter(|word| self.spend(word.len())) {
            let innermost = word.match_indices('}').take(MAX_ALTERNATIVES).find_map(|(end, _)| {
                let (head, list) = word[..end].rsplit_once('{')?;
                (list.contains(',') && !list.contains('}')).then_some((
                    head,
                    list,
                    &word[end + 1..],
                ))
            });
            match innermost.filter(|_| all.len() - start + open.len() < MAX_ALTERNATIVES) {
                Some((head, list, tail)) => {
                    let items = list.rsplit(',').take(MAX_ALTERNATIVES);
                    open.extend(items.map(|item| [head, item, tail].concat()));
                }
                None if word.is_empty() => {}
                None => {
                    let field = with_home(&word, scope);
                    all.push(self.afford(field.len(), || field));
                }
            }
        }
    }

    /// Carries out `word` if it is an assignment, and gives the variable's name.
    pub(super) fn assign<'w>(&mut self, word: &'w Word, scope: &mut Scope) -> Option<&'w str> {
        let Some((Part::Bare(start), rest)) = word.split_first() else { return None };
        let (target, value) = start.split_once('=')?;
        let name = target.split(['+', '[']).next();
        let name = name.filter(|name| !name.is_empty() && name.chars().all(is_name_part))?;
        let mut value = with_home(value, scope) + &self.expand(rest, scope);
        if name != target {
            let is_item = matches!(rest, [Part::Array(_)]) || target.contains('[');
            value = [scope.get(name), value].join(if is_item { SPLIT } else { "" });
        }
        if self.spend(value.len()) {
            scope.set(name, &value);
        }
        Some(name)
    }
}

/// Expands a `~` at the start, or after the `=` of `name=`.
fn with_home(bare: &str, scope: &Scope) -> String {
    let Some((before, after)) = bare.split_once('~') else { return bare.to_owned() };
    if !before.is_empty()
        && !before.strip_suffix('=').is_some_and(|it| it.chars().all(is_name_part))
    {
        return bare.to_owned();
    }
    let (user, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
    let home = match user {
        "" => scope.get("HOME"),
        "+" => scope.get("PWD"),
        "root" => "/root".to_owned(),
        _ if user.starts_with(char::is_alphabetic) => format!("/home/{user}"),
        _ => return bare.to_owned(),
    };
    [before, &home, rest].concat()
}

fn parameter(name: &str, operator: &str, operand: &str, scope: &mut Scope) -> String {
    let value = match name.split_at_checked(1) {
        Some(("#", inner)) if !inner.is_empty() => return UNKNOWN.to_owned(),
        Some(("!", inner)) if !inner.is_empty() => scope.get(&scope.get(inner)),
        _ => scope.get(name),
    };
    let stripped = match (operator, operand) {
        ("", "") => return value,
        ("-" | "=" | "?", _) if !value.is_empty() => return value,
        ("-", _) => return operand.to_owned(),
        // The script ends here unless the variable is set after all.
        ("=" | "?", _) => {
            scope.set(name, if operator == "=" { operand } else { UNKNOWN });
            return scope.get(name);
        }
        _ if value.is_empty() => return value,
        ("+", _) => return operand.to_owned(),
        ("%", "/*") => value.rsplit_once('/').map(|(folder, _)| folder),
        ("##", "*/") => value.rsplit_once('/').map(|(_, name)| name),
        (_, pattern) if pattern.contains(['*', '?', '[']) => return text::derived([value]),
        ("%" | "%%", end) => value.strip_suffix(end),
        ("#" | "##", start) => value.strip_prefix(start),
        _ => return text::derived([value]),
    };
    stripped.unwrap_or(&value).to_owned()
}
