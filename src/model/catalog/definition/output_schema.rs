//! Foresees whether a client can compile a tool's output schema.
//!
//! Version 1 of the TypeScript SDK compiles each with Ajv while it lists the tools, and one failure
//! fails the list. These are Ajv's demands, which are not those of any draft.

use serde_json::Value;

use super::tool_schema::TYPE_NAMES;

/// The characters that a backslash may precede in a JavaScript pattern with the `u` flag.
const ESCAPABLE: &str = r"^$\.*+?()[]{}|/bBcdDfknpPrsStuvwWx0123456789";

pub fn compiles(root: &Value) -> bool {
    is_schema(root, root)
}

fn is_schema(schema: &Value, root: &Value) -> bool {
    let Some(keywords) = schema.as_object() else {
        return schema.is_boolean();
    };
    if keywords.contains_key("nullable") && !keywords.contains_key("type") {
        return false;
    }

    let mut keywords = keywords.iter();
    keywords.all(|(keyword, value)| is_valid_keyword(keyword, value, root))
}

fn is_valid_keyword(keyword: &str, value: &Value, root: &Value) -> bool {
    let is_subschema = |value: &Value| is_schema(value, root);

    match keyword {
        "type" => is_type_name(value) || is_list_of(value, is_type_name),
        "$ref" => value.as_str().is_some_and(|target| resolves(target, root)),
        "pattern" => value.as_str().is_some_and(is_javascript_pattern),
        "enum" => value.as_array().is_some_and(|values| !values.is_empty()),
        "required" => value.is_array(),
        "format" | "$id" => value.is_string(),
        "uniqueItems" | "nullable" => value.is_boolean(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
        | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
        | "maxProperties" => value.is_number(),

        "items" => is_subschema(value) || is_list_of(value, is_subschema),
        "allOf" | "anyOf" | "oneOf" => is_list_of(value, is_subschema),
        "additionalProperties"
        | "additionalItems"
        | "contains"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else" => is_subschema(value),
        "properties" | "$defs" | "definitions" => is_map_of(value, |_, value| is_subschema(value)),
        "patternProperties" => is_map_of(value, |pattern, value| {
            is_javascript_pattern(pattern) && is_subschema(value)
        }),
        "dependencies" => is_map_of(value, |_, value| value.is_array() || is_subschema(value)),

        // Draft 4's spelling of `$id`.
        "id" => false,
        _ => true,
    }
}

fn is_list_of(value: &Value, is_item: impl Fn(&Value) -> bool) -> bool {
    let items = value.as_array();
    items.is_some_and(|items| items.iter().all(is_item))
}

fn is_map_of(value: &Value, is_member: impl Fn(&str, &Value) -> bool) -> bool {
    let members = value.as_object();
    members.is_some_and(|members| members.iter().all(|(key, value)| is_member(key, value)))
}

fn is_type_name(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|name| TYPE_NAMES.contains(&name))
}

/// Only a pointer into the schema itself is followed.
fn resolves(reference: &str, root: &Value) -> bool {
    let pointer = reference.strip_prefix('#');
    let target = pointer.and_then(|pointer| root.pointer(pointer));
    target.is_some_and(|target| target.is_object() || target.is_boolean())
}

/// Catches the habits of other languages, such as `(?P<name>`, `(?i)`, `\Z` and `\_`.
fn is_javascript_pattern(pattern: &str) -> bool {
    let mut is_in_class = false;
    let mut open_groups = 0_usize;

    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('-') if is_in_class => {}
                Some(escaped) if ESCAPABLE.contains(escaped) => {}
                _ => return false,
            },
            ']' if is_in_class => is_in_class = false,
            _ if is_in_class => {}
            '[' => is_in_class = true,
            '(' if has_foreign_modifier(characters.as_str()) => return false,
            '(' => open_groups += 1,
            ')' if open_groups > 0 => open_groups -= 1,
            ')' | ']' => return false,
            _ => {}
        }
    }
    !is_in_class && open_groups == 0
}

fn has_foreign_modifier(group: &str) -> bool {
    let modifier = group.strip_prefix('?');
    modifier.is_some_and(|modifier| !modifier.starts_with([':', '=', '!', '<']))
}
