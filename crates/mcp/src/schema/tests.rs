//! Schemas as servers write them, and what the model is shown.

use toprope_types::Secrets;

use super::*;

fn adapt(schema: &Value) -> Result<Adapted, Unfit> {
    Adapted::of(schema, &mut Prose::new(&Secrets::default()))
}

#[test]
fn each_argument_keeps_what_every_provider_takes() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let tree = json!({"type": "object", "properties": {"child": {"$ref": "#/$defs/tree"}}});
    for (written, shown) in [
        (json!({"type": "array"}), json!({"type": "array", "items": {}})),
        (json!({"items": [text, text]}), json!({"type": "array", "items": text})),
        (
            json!({"type": "array", "prefixItems": [text, number]}),
            json!({"type": "array", "items": {"anyOf": [text, number]}}),
        ),
        (json!({"oneOf": [text, {"const": 1}]}), json!({"anyOf": [text, {"enum": [1]}]})),
        (json!({"allOf": [text, {"minLength": 1}]}), json!({"type": "string", "minLength": 1})),
        (json!({"type": "string", "nullable": true}), json!({"type": ["string", "null"]})),
        (json!({"type": "int", "required": true, "enum": [], "minimum": "1"}), json!({})),
        (json!(true), json!({})),
        (json!({"$ref": "https://example.com/a.json"}), json!({})),
        (json!({"$ref": "#/$defs/tree"}), json!({"type": "object", "properties": {"child": {}}})),
        (json!({"patternProperties": {"a": text}, "additionalProperties": false}), json!({})),
        (
            json!({"type": "string", "description": "Where", "format": "uri", "title": "U"}),
            json!({"type": "string", "description": "Where (format: \"uri\")"}),
        ),
    ] {
        let adapted = adapt(&json!({"properties": {"a": written}, "$defs": {"tree": tree}}));
        assert_eq!(adapted.unwrap().schema["properties"]["a"], shown, "{written}");
    }
}

#[test]
fn the_top_is_one_plain_object() {
    let by = |name: &str| {
        json!({
            "properties": {"kind": {"const": name}, name: {}},
            "required": ["kind", name],
            "additionalProperties": false,
        })
    };
    let kind = json!({"anyOf": [{"enum": ["id"]}, {"enum": ["url"]}]});
    for (written, properties, required) in [
        (Value::Null, json!({}), Value::Null),
        (json!({"type": "object", "required": ["unknown"], "not": {}}), json!({}), Value::Null),
        (
            json!({"anyOf": [by("id"), by("url"), {"type": "null"}]}),
            json!({"kind": kind, "id": {}, "url": {}}),
            json!(["kind"]),
        ),
        (
            json!({"allOf": [by("id"), {"properties": {"more": {}}, "required": ["more"]}]}),
            json!({"kind": {"enum": ["id"]}, "id": {}, "more": {}}),
            json!(["kind", "id", "more"]),
        ),
    ] {
        let mut expected =
            json!({"type": "object", "properties": properties, "required": required});
        expected.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        assert_eq!(adapt(&written).unwrap().schema, expected, "{written}");
    }
}

#[test]
fn what_cannot_be_adapted_is_refused() {
    let doubling = (0..12).map(|level| {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        (level.to_string(), json!({"properties": {"a": next, "b": next, "c": next}}))
    });
    for (written, unfit) in [
        (json!({"type": "string"}), Unfit::NoObject),
        (json!({"anyOf": [{"type": "array"}]}), Unfit::NoObject),
        (json!("object"), Unfit::NoObject),
        (json!({"$ref": "#/$defs/0", "$defs": Value::from_iter(doubling)}), Unfit::TooLarge),
        (json!({"properties": {"a": {"enum": Vec::from_iter(0..20_000)}}}), Unfit::TooLarge),
    ] {
        assert_eq!(adapt(&written).err(), Some(unfit));
    }
}

#[test]
fn references_cannot_multiply_a_schema() {
    let with_uses = |count: u8| {
        let uses = (0..count).map(|name| (name.to_string(), json!({"$ref": "#/$defs/long"})));
        let long = json!({"type": "string", "title": "a".repeat(1 << 20)});
        adapt(&json!({"properties": Value::from_iter(uses), "$defs": {"long": long}})).err()
    };
    assert_eq!((with_uses(2), with_uses(20)), (None, Some(Unfit::TooLarge)));
}

#[test]
fn arguments_go_back_under_their_own_names() {
    let properties = json!({"$filter": {}, "parent": {"type": ["string", "null"]}});
    let adapted =
        adapt(&json!({"properties": properties, "required": ["$filter", "parent"]})).unwrap();
    let [shown] = items(&adapted.schema["required"]) else { panic!("{}", adapted.schema) };
    let given = Object::from_iter([(shown.as_str().unwrap().to_owned(), json!(1))]);
    assert!(shown.as_str().unwrap().starts_with("_filter_"));
    assert_eq!(Value::from(adapted.restore(given)), json!({"$filter": 1, "parent": null}));
}
