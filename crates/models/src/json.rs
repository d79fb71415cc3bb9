//! Lenient reading of what servers send, and small helps for writing to them.

use serde_json::{Map, Value};

pub(crate) type Fields = Map<String, Value>;

pub(crate) fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The items of what should be an array.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string as it is, null as nothing, and any other value as JSON.
pub(crate) fn written(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Whether `json` parses, and so has not been cut short.
pub(crate) fn is_whole(json: &str) -> bool {
    serde_json::from_str::<Value>(json).is_ok()
}

/// Those of the named fields that `object` sets.
pub(crate) fn only(object: &Value, names: &[&str]) -> Fields {
    let set = names.iter().filter(|name| !object[name].is_null());
    set.map(|name| ((*name).to_owned(), object[name].clone())).collect()
}

/// Sets a field of `object`, unless `value` is null.
pub(crate) fn set(object: &mut Value, name: &str, value: impl Into<Value>) {
    if let (Some(fields), value) = (object.as_object_mut(), value.into())
        && !value.is_null()
    {
        fields.insert(name.to_owned(), value);
    }
}

/// Adds to the end of a field's text.
pub(crate) fn append(object: &mut Value, name: &str, more: &str) {
    match object.get_mut(name) {
        Some(Value::String(text)) => text.push_str(more),
        _ => set(object, name, more),
    }
}

/// Adds the fields that `object` lacks, at any depth.
pub(crate) fn fill(object: &mut Value, fields: &Fields) {
    for (name, value) in fields {
        match (object.get_mut(name), value) {
            (Some(inner), Value::Object(more)) => fill(inner, more),
            (Some(_), _) => {}
            (None, _) => {
                _ = object.as_object_mut().map(|own| own.insert(name.clone(), value.clone()))
            }
        }
    }
}
