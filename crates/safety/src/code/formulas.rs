//! What the known functions with no effect give.

use super::Code;
use super::calls::Call;
use super::library::Formula;
use super::names::module;
use super::value::{Value, format, join_paths};
use crate::decode::from_base64;
use crate::matching::among;
use crate::text::{self, DECODED, PRIVATE, UNKNOWN};

/// What functions on paths belong to, as opposed to a path that they are a method of.
const MODULES: &str = "os path filepath glob fs promises pathlib File Dir Path Paths Pathname";

impl Code<'_, '_, '_> {
    pub(super) fn compute(&mut self, formula: Formula, call: &Call<'_>) -> Value {
        let (subject, receiver) = (call.subject().text(), call.receiver.text());
        let folder = own_path(call).unwrap_or_else(|| ".".to_owned());
        let given = call.arguments.first().map(Value::text);
        match formula {
            Formula::Import => module(&subject),
            Formula::Member => self.member_of(call.subject(), &call.second().unwrap_or_default()),
            Formula::Argument => Value::list(call.items()),
            Formula::Receiver => Value::list(call.receiver.items.clone()),
            Formula::Extend => Value {
                name: call.receiver.name.clone(),
                items: [call.receiver.items.clone(), call.items()].concat(),
            },
            Formula::WithHome => self.with_home(subject).into(),
            Formula::Join => self.join(call).into(),
            Formula::Parent => format!("{subject}/..").into(),
            Formula::Names => "*".into(),
            Formula::Entries => format!("{}/*", given.unwrap_or(folder)).into(),
            Formula::Glob => join_paths(folder, &subject, true).into(),
            Formula::DeepGlob => format!("{folder}/**/{subject}").into(),
            // Python's gives each folder with the names of its folders and of its files.
            Formula::Walk => Value::list([format!("{subject}/**"), "*".into(), "*".into()]),
            Formula::Home => self.host_variable("HOME"),
            Formula::Here => self.host_variable("PWD"),
            Formula::Temporary => format!("/tmp/{UNKNOWN}").into(),
            Formula::Variable => {
                let value = given.map_or(PRIVATE.into(), |name| self.host_variable(&name));
                call.second().filter(|_| self.takes_fallback(&value)).map_or(value, Value::from)
            }
            Formula::Itself => call.subject().clone(),
            Formula::Format => match call.items().split_first() {
                Some((template, values)) if receiver == UNKNOWN => format(template, values).into(),
                _ => format(&receiver, &call.items()).into(),
            },
            Formula::FromBase64 => from_base64(&subject).into(),
            Formula::Decode => text::derived([&subject, DECODED]).into(),
        }
    }

    /// Of paths, or of words as in `" ".join(words)` and `words.join(" ")`.
    fn join(&mut self, call: &Call<'_>) -> String {
        let (own, is_join) = (own_path(call), call.method() == "join");
        match &own {
            Some(_) if is_join && call.receiver.items.len() > 1 => {
                self.join_words(&call.receiver.items, &call.subject().text())
            }
            Some(separator) if is_join && self.dialect.is("Python") => {
                self.join_words(&call.items(), separator)
            }
            _ => {
                let replaces = self.dialect.is("Python Rust") || call.method() == "resolve";
                let joined =
                    own.into_iter().chain(call.items()).reduce(|a, b| join_paths(a, &b, replaces));
                joined.unwrap_or_else(|| ".".to_owned())
            }
        }
    }

    fn join_words(&mut self, words: &[String], separator: &str) -> String {
        self.reader.afford(words.len().saturating_mul(separator.len()), || words.join(separator))
    }
}

/// The text that the call is a method of, if it is no plain function.
fn own_path(call: &Call<'_>) -> Option<String> {
    let (text, owner) = (call.receiver.text(), call.receiver.name.rsplit('.').next());
    let is_plain = !call.has_receiver || owner.is_some_and(|owner| among(owner, MODULES));
    (text != UNKNOWN || !is_plain).then_some(text)
}
