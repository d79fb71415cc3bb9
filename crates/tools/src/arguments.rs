//! A tool's schema, and the check of a call's arguments against it.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};
use toprope_types::excerpt;

/// The schema of `T`, without what costs tokens and tells a model nothing.
pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07()
        .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.remove("description");
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in
        properties.into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut)
    {
        property.retain(|keyword, _| keyword != "format" && keyword != "default");
        if let Some(Value::Array(types)) = property.get("type")
            && let [only, null] = &types[..]
            && null == "null"
        {
            property.insert("type".into(), only.clone());
        }
    }
    schema.into()
}

/// What a model is shown of `schema`: not the `unoffered` arguments, nor the bounds that go without
/// saying. Its calls are checked against all of it.
pub(crate) fn offered(schema: &Value, unoffered: &[&str]) -> Value {
    let mut schema = schema.clone();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| !unoffered.contains(&name.as_str()));
        for property in properties.values_mut().filter_map(Value::as_object_mut) {
            property.retain(|keyword, value| keyword != "minimum" || *value != 0);
        }
    }
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, value| keyword != "additionalProperties" || *value != false);
    }
    schema
}

/// The arguments as JSON that fits `schema`, or what is wrong with them.
///
/// Models write `null` for what they leave out, and put quotes around numbers, flags and lists.
/// Both are accepted. A string that should be a string is never decoded.
pub(crate) fn check(written: &str, schema: &Value) -> Result<Value, String> {
    // Only JSON's own spaces: hooks and plugins parse the same text, and must see the same call.
    let mut arguments = match written.trim_matches([' ', '\t', '\n', '\r']) {
        "" | "null" => Map::new(),
        json => serde_json::from_str(json)
            .map_err(|error| format!("they are not a JSON object: {error}"))?,
    };
    arguments.retain(|_, value| !value.is_null());
    for (name, value) in &mut arguments {
        let wants_text =
            schema["properties"][name]["type"].as_str().is_none_or(|kind| kind == "string");
        if let Some(decoded) =
            value.as_str().filter(|_| !wants_text).and_then(|text| serde_json::from_str(text).ok())
        {
            *value = decoded;
        }
    }
    let arguments = Value::Object(arguments);
    let validator = jsonschema::draft7::new(schema)
        .map_err(|error| format!("the tool's schema is invalid: {error}"))?;
    let describe = |error: jsonschema::ValidationError<'_>| {
        let name = error.instance_path().as_str().trim_start_matches('/');
        excerpt(&error.masked_with(format!("`{name}`")).to_string(), 200).into_owned()
    };
    let problems: Vec<_> = validator.iter_errors(&arguments).take(5).map(describe).collect();
    if problems.is_empty() { Ok(arguments) } else { Err(problems.join("; ")) }
}
