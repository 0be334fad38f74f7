//! Reads a JSON Schema as the fields that a person fills in.

mod field;
mod validation;

use serde_json::Value;

pub use field::{Field, FieldKind, plain};
pub use validation::{SchemaError, check};

/// References may lead in a circle.
const MAX_REFERENCE_HOPS: usize = 8;

/// The properties of `object`, a schema inside `root`, with the required ones first.
pub fn fields(object: &Value, root: &Value) -> Vec<Field> {
    let object = simplify(object, root);
    let Some(properties) = object["properties"].as_object() else {
        return Vec::new();
    };

    let mut fields = Vec::with_capacity(properties.len());
    for (name, declared) in properties {
        let simplified = simplify(declared, root);
        let description = annotation("description", declared, simplified).and_then(Value::as_str);

        fields.push(Field {
            name: name.clone(),
            description: description.unwrap_or_default().to_owned(),
            kind: field_kind(simplified, root),
            is_required: is_required(object, name),
            default: annotation("default", declared, simplified).cloned(),
        });
    }

    fields.sort_by_key(|field| !field.is_required);
    fields
}

/// The schema of what a nested field holds: the object itself, or a list's items.
pub fn inner<'a>(object: &'a Value, name: &str, root: &'a Value) -> &'a Value {
    let object = simplify(object, root);
    let property = simplify(&object["properties"][name], root);
    property.get("items").unwrap_or(property)
}

fn is_required(object: &Value, name: &str) -> bool {
    let Some(required) = object["required"].as_array() else {
        return false;
    };
    required.iter().any(|listed| listed == name)
}

/// A keyword's value on the property itself, or else on the schema that it refers to.
fn annotation<'a>(keyword: &str, declared: &'a Value, simplified: &'a Value) -> Option<&'a Value> {
    let value = declared.get(keyword).or(simplified.get(keyword));
    value.filter(|value| !value.is_null())
}

/// Follows local references, and unwraps the "or null" that generators put around optional values.
fn simplify<'a>(mut schema: &'a Value, root: &'a Value) -> &'a Value {
    for _ in 0..MAX_REFERENCE_HOPS {
        match resolve_reference(schema, root).or_else(|| sole_alternative(schema)) {
            Some(simpler) => schema = simpler,
            None => break,
        }
    }
    schema
}

fn resolve_reference<'a>(schema: &Value, root: &'a Value) -> Option<&'a Value> {
    let pointer = schema["$ref"].as_str()?.strip_prefix('#')?;
    root.pointer(pointer)
}

/// The one alternative that is not `null`, for a schema with no properties of its own.
fn sole_alternative(schema: &Value) -> Option<&Value> {
    if schema.get("properties").is_some() {
        return None;
    }

    let alternatives = ["anyOf", "oneOf", "allOf"]
        .iter()
        .find_map(|keyword| schema[keyword].as_array())?;
    only_item(alternatives.iter().filter(|item| item["type"] != "null"))
}

/// The schema's `type`, or the one type in a list of them that is not `null`.
fn type_name(schema: &Value) -> Option<&str> {
    match &schema["type"] {
        Value::Array(names) => only_item(names.iter().filter(|name| *name != "null"))?.as_str(),
        name => name.as_str(),
    }
}

/// `None` unless there is exactly one.
fn only_item<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    if items.next().is_some() {
        return None;
    }
    Some(first)
}

fn field_kind(schema: &Value, root: &Value) -> FieldKind {
    if let Some(choices) = choices(schema)
        && !choices.is_empty()
    {
        return FieldKind::Choice(choices);
    }

    match type_name(schema) {
        Some("string") => FieldKind::Text,
        Some("integer") => FieldKind::Integer,
        Some("number") => FieldKind::Number,
        Some("boolean") => FieldKind::Boolean,
        Some("array") => FieldKind::Json(list_label(schema, root)),
        Some(other) => FieldKind::Json(other.to_owned()),
        None => FieldKind::Json("any".to_owned()),
    }
}

fn list_label(schema: &Value, root: &Value) -> String {
    let items = simplify(&schema["items"], root);
    match type_name(items) {
        Some(item_type) => format!("list of {item_type}"),
        None => "list".to_owned(),
    }
}

/// The values that the schema allows, if it lists them.
fn choices(schema: &Value) -> Option<Vec<Value>> {
    if let Some(values) = schema["enum"].as_array() {
        return Some(values.clone());
    }
    if let Some(values) = constants(&schema["oneOf"]).or_else(|| constants(&schema["anyOf"])) {
        return Some(values);
    }

    let constant = schema.get("const")?;
    Some(vec![constant.clone()])
}

/// The `const` of each alternative, if every one has that.
fn constants(alternatives: &Value) -> Option<Vec<Value>> {
    alternatives
        .as_array()?
        .iter()
        .map(|alternative| alternative.get("const").cloned())
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn generated_schemas_become_simple_fields() {
        let schema = json!({
            "properties": {
                "limit": { "anyOf": [{ "type": "integer" }, { "type": "null" }], "default": null },
                "unit": { "$ref": "#/$defs/unit", "default": "km" },
                "tags": { "type": "array", "items": { "type": "string" } },
                "loop": { "$ref": "#/properties/loop" },
            },
            "required": ["tags"],
            "$defs": { "unit": { "enum": ["km", "mi"] } },
        });
        let fields = fields(&schema, &schema);

        let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
        assert_eq!(names, ["tags", "limit", "unit", "loop"]);

        let kinds: Vec<_> = fields.iter().map(|field| field.kind.describe()).collect();
        assert_eq!(kinds, ["list of string", "integer", "km | mi", "any"]);

        let defaults: Vec<_> = fields.iter().map(|field| field.default.clone()).collect();
        assert_eq!(defaults, [None, None, Some(json!("km")), None]);
    }
}
