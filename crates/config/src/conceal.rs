//! Hides the keys among settings that are shown or stored.

use serde_json::Value;
use toprope_types::{Environment, Secrets};

/// `value`, with a mark in its place if `name` says that it is a key, or in that of a URL's password.
pub(crate) fn text(name: &str, value: &str) -> String {
    let mut secrets = Secrets::default();
    secrets.add_environment(&Environment::from_iter([(name, value)]));
    secrets.redact(value).into_owned()
}

/// The same for each string in `value`, under the name of the nearest field.
pub(crate) fn json(name: &str, value: &mut Value) {
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| json(name, value)),
        Value::Array(items) => items.iter_mut().for_each(|item| json(name, item)),
        Value::String(string) => *string = text(name, string),
        _ => {}
    }
}
