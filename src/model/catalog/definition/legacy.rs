//! What a tool's schemas may have in revision 2026-07-28, but not for a client of an earlier one.

use serde_json::{Value, json};

use super::output_schema;

pub fn adapt_tool_to_legacy(definition: &mut Value) {
    let Some(fields) = definition.as_object_mut() else {
        return;
    };

    // These revisions allow only objects as structured output.
    if let Some(schema) = fields.get("outputSchema")
        && (schema["type"] != "object" || !output_schema::compiles(schema))
    {
        fields.shift_remove("outputSchema");
    }

    for key in ["inputSchema", "outputSchema"] {
        if let Some(schema) = fields.get_mut(key) {
            spell_out_boolean_properties(schema);
        }
    }
}

/// Each property must be an object. These two mean the same as `true` and `false`.
fn spell_out_boolean_properties(schema: &mut Value) {
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return;
    };

    for property in properties.values_mut() {
        match property {
            Value::Bool(true) => *property = json!({}),
            Value::Bool(false) => *property = json!({ "not": {} }),
            _ => {}
        }
    }
}
