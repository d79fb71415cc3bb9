//! A server's schema, rebuilt from the keywords that every provider takes.
//!
//! One schema that a provider rejects fails the whole request. What cannot be kept is left out,
//! so the result takes all that the original does, and the server checks the rest.

mod merge;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

use crate::names;
use crate::prose::Prose;

type Object = Map<String, Value>;

const MAX_BYTES: usize = 32 << 10;
const MAX_NODES: usize = 2000;

/// The most that references may lead to. What they lead to is copied, so it counts each time.
const MAX_FOLLOWED_BYTES: usize = 8 << 20;

/// Any value fits below this depth.
const MAX_DEPTH: usize = 12;

const TYPES: &[&str] = &["array", "boolean", "integer", "null", "number", "object", "string"];

/// A schema for the model, and the way back to the server's.
pub(crate) struct Adapted {
    pub(crate) schema: Value,
    /// The arguments that the model knows by another name, each with its own.
    renamed: Vec<(String, String)>,
    /// Those that are required and may be null. To a model, null means left out.
    nullable: Vec<String>,
}

/// Why a schema cannot be adapted.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Unfit {
    #[error("its arguments are not an object")]
    NoObject,
    #[error("its schema is over {} KiB or {MAX_NODES} parts", MAX_BYTES >> 10)]
    TooLarge,
}

struct Walk<'a, 's> {
    root: &'a Value,
    prose: &'a mut Prose<'s>,
    /// The references that are being followed.
    open: Vec<&'a str>,
    nodes: usize,
    followed_bytes: usize,
}

impl Adapted {
    pub(crate) fn of(original: &Value, prose: &mut Prose<'_>) -> Result<Self, Unfit> {
        let mut walk =
            Walk { root: original, prose, open: Vec::new(), nodes: 0, followed_bytes: 0 };
        let whole = walk.node(original, 0);
        if walk.is_too_large() {
            return Err(Unfit::TooLarge);
        }
        let is_schema = original.is_object() || original.is_null() || *original == true;
        let mut top = merge::flattened(whole).filter(|_| is_schema).ok_or(Unfit::NoObject)?;
        let (mut properties, mut required) = (Object::new(), Vec::new());
        let (mut renamed, mut nullable) = (Vec::new(), Vec::new());
        for (name, schema) in merge::properties(&top) {
            let shown = names::of_argument(name);
            match merge::required(&top).any(|required| required == name) {
                true if takes_null(schema) => nullable.push(name.clone()),
                true => required.push(shown.clone()),
                false => {}
            }
            renamed.extend((shown != *name).then(|| (shown.clone(), name.clone())));
            properties.insert(shown, schema.clone());
        }
        let mut schema = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        if let Some(others) = top.remove("additionalProperties") {
            schema["additionalProperties"] = others;
        }
        match schema.to_string().len() {
            ..=MAX_BYTES => Ok(Self { schema, renamed, nullable }),
            _ => Err(Unfit::TooLarge),
        }
    }

    /// The model's arguments as the server expects them.
    pub(crate) fn restore(&self, mut arguments: Object) -> Object {
        for (shown, own) in &self.renamed {
            let value = arguments.shift_remove(shown);
            arguments.extend(value.map(|value| (own.clone(), value)));
        }
        self.nullable.iter().for_each(|name| _ = arguments.entry(name).or_insert(Value::Null));
        arguments
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn has_type(kind: &Value, name: &str) -> bool {
    kind == name || items(kind).iter().any(|kind| kind == name)
}

fn takes_null(schema: &Value) -> bool {
    has_type(&schema["type"], "null") || items(&schema["anyOf"]).iter().any(takes_null)
}

impl<'a> Walk<'a, '_> {
    fn is_too_large(&self) -> bool {
        self.nodes > MAX_NODES || self.followed_bytes > MAX_FOLLOWED_BYTES
    }

    fn node(&mut self, schema: &'a Value, depth: usize) -> Object {
        self.nodes += 1;
        let mut node = Object::new();
        if depth > MAX_DEPTH || self.is_too_large() {
            return node;
        }
        let mut put = |keyword: &str, value: Option<Value>| {
            node.extend(value.map(|value| (keyword.to_owned(), value)));
        };
        let kind = type_of(schema);
        let is_array = kind.as_ref().is_some_and(|kind| has_type(kind, "array"));
        put("type", kind);
        put("description", self.description(schema).map(Into::into));
        let is_fit = |values: &Value| self.prose.is_fit(&values.to_string());
        put("enum", values_of(schema).filter(is_fit));
        for bound in ["minimum", "maximum"] {
            put(bound, schema.get(bound).filter(|it| it.is_number()).cloned());
        }
        for bound in ["minLength", "maxLength", "minItems", "maxItems"] {
            put(bound, schema.get(bound).filter(|it| it.is_u64()).cloned());
        }
        put("items", is_array.then(|| self.items(schema, depth + 1)));
        if let Some(properties) = schema["properties"].as_object() {
            let adapt = |(name, one): (&String, _)| (name.clone(), self.node(one, depth + 1));
            put("properties", Some(properties.iter().map(adapt).collect()));
        }
        put(
            "required",
            merge::distinct(items(&schema["required"]).iter().filter(|it| it.is_string())),
        );
        // Without the patterns, this would apply to the names that they match.
        let others = schema.get("additionalProperties");
        let others = others.filter(|_| schema.get("patternProperties").is_none());
        put(
            "additionalProperties",
            others.and_then(|others| match others {
                Value::Object(_) => Some(self.node(others, depth + 1).into()),
                other => other.is_boolean().then(|| other.clone()),
            }),
        );
        let choices = ["anyOf", "oneOf"].map(|keyword| items(&schema[keyword]));
        let choices = choices.into_iter().find(|choices| !choices.is_empty());
        put("anyOf", choices.map(|all| all.iter().map(|one| self.node(one, depth + 1)).collect()));

        for part in items(&schema["allOf"]) {
            merge::both(&mut node, self.node(part, depth + 1));
        }
        if let Some(target) = self.follow(schema, depth) {
            merge::both(&mut node, target);
        }
        node
    }

    /// What a reference within the schema leads to. Any value fits one that leads out or back.
    fn follow(&mut self, schema: &'a Value, depth: usize) -> Option<Object> {
        let pointer = schema["$ref"].as_str()?.strip_prefix('#')?;
        let is_new = !pointer.is_empty() && !self.open.contains(&pointer);
        let target =
            self.root.pointer(pointer).filter(|_| is_new && self.open.len() < MAX_DEPTH)?;
        self.followed_bytes += target.to_string().len();
        self.open.push(pointer);
        let target = self.node(target, depth);
        self.open.pop();
        Some(target)
    }

    /// Each item of a tuple may be any of its kinds.
    fn items(&mut self, schema: &'a Value, depth: usize) -> Value {
        let rest = schema.get("items").filter(|rest| rest.is_object());
        let tuple = items(&schema["prefixItems"]).iter().chain(items(&schema["items"]));
        let kinds: Vec<Value> = tuple.chain(rest).map(|one| self.node(one, depth).into()).collect();
        match merge::distinct(kinds.iter()) {
            Some(Value::Array(mut kinds)) if kinds.len() == 1 => kinds.remove(0),
            Some(kinds) => json!({"anyOf": kinds}),
            None => json!({}),
        }
    }

    /// With the keywords that tell a model something, and that some providers reject.
    fn description(&mut self, schema: &Value) -> Option<String> {
        let hints = ["format", "pattern", "default"].into_iter().filter_map(|keyword| {
            Some(format!(" ({keyword}: {})", schema.get(keyword).filter(|it| !it.is_null())?))
        });
        let own = schema["description"].as_str().unwrap_or_default().to_owned();
        self.prose.vet(&[own].into_iter().chain(hints).collect::<String>())
    }
}

/// `None` unless every type that it names is one of JSON Schema's.
fn type_of(schema: &Value) -> Option<Value> {
    let mut kinds = match &schema["type"] {
        Value::Null if schema.get("items").is_some() => vec!["array".into()],
        Value::Array(kinds) => kinds.clone(),
        kind => vec![kind.clone()],
    };
    kinds.extend((schema["nullable"] == true).then(|| "null".into()));
    let is_known = kinds.iter().all(|kind| TYPES.iter().any(|known| kind == known));
    let kinds = merge::distinct(kinds.iter()).filter(|_| is_known)?;
    Some(if kinds[1].is_null() { kinds[0].clone() } else { kinds })
}

fn values_of(schema: &Value) -> Option<Value> {
    let only = schema.get("const").map(std::slice::from_ref);
    merge::distinct(only.unwrap_or_else(|| items(&schema["enum"])).iter())
}
