//! Holds the repairs to what the TypeScript client accepts, written out here as JSON Schema.
//!
//! `tests/interop/run lists` holds them to the client itself.

use std::sync::LazyLock;

use jsonschema::Validator;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::seeded;

/// Its lists, each with a definition that has every field.
static WELL_FORMED: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../tests/fixture/well_formed.json")).unwrap()
});

static CLIENT: LazyLock<Validator> = LazyLock::new(|| {
    let text = json!({ "type": "string" });
    let flag = json!({ "type": "boolean" });
    let list = |item: &Value| json!({ "type": "array", "items": item });

    let icon = json!({
        "src": text, "mimeType": text, "sizes": list(&text), "theme": { "enum": ["light", "dark"] },
    });
    let common = json!({
        "name": text, "title": text, "description": text, "_meta": { "type": "object" },
        "icons": list(&object(&["src"], icon)),
    });
    let list_of = |required: &[&str], own: Value| {
        list(&json!({ "allOf": [object(&["name"], common.clone()), object(required, own)] }))
    };

    let schema = json!({
        "$schema": text, "type": { "const": "object" }, "required": list(&text),
        "properties": { "type": "object", "additionalProperties": { "type": "object" } },
    });
    let hints = json!({
        "title": text, "readOnlyHint": flag, "destructiveHint": flag,
        "idempotentHint": flag, "openWorldHint": flag,
    });
    let execution = json!({ "taskSupport": { "enum": ["required", "optional", "forbidden"] } });
    let tool = json!({
        "inputSchema": object(&["type"], schema.clone()),
        "outputSchema": object(&["type"], schema),
        "annotations": object(&[], hints),
        "execution": object(&[], execution),
    });

    let timestamp = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d)$";
    let annotations = json!({
        "audience": list(&json!({ "enum": ["user", "assistant"] })),
        "priority": { "type": "number", "minimum": 0, "maximum": 1 },
        "lastModified": { "type": "string", "pattern": timestamp },
    });
    let resource = json!({
        "uri": text, "uriTemplate": text, "mimeType": text, "size": { "type": "number" },
        "annotations": object(&[], annotations),
    });
    let argument = json!({ "name": text, "description": text, "required": flag });

    let lists = json!({
        "tools": list_of(&["inputSchema"], tool),
        "prompts": list_of(&[], json!({ "arguments": list(&object(&["name"], argument)) })),
        "resources": list_of(&["uri"], resource.clone()),
        "resourceTemplates": list_of(&["uriTemplate"], resource),
    });
    jsonschema::validator_for(&object(&[], lists)).unwrap()
});

fn object(required: &[&str], properties: Value) -> Value {
    json!({ "type": "object", "required": required, "properties": properties })
}

/// `None` stands for tools.
fn list_key(kind: Option<ListKind>) -> &'static str {
    kind.map_or("tools", ListKind::list_key)
}

fn repaired(kind: Option<ListKind>, mut definition: Value) -> Result<Value, Flaw> {
    match kind {
        Some(kind) => repair_offer(kind, &mut definition)?,
        None => {
            repair_tool(&mut definition)?;
            adapt_tool_to_legacy(&mut definition);
        }
    }
    Ok(definition)
}

const REPAIRED_KINDS: [ListKind; 3] = [ListKind::Resource, ListKind::Template, ListKind::Prompt];

fn any_kind() -> impl Strategy<Value = Option<ListKind>> {
    proptest::option::of(select(&REPAIRED_KINDS[..]))
}

fn any_json() -> impl Strategy<Value = Value> {
    let word = "|name|src|type|object|string|user|dark|true|2025-01-02T03:04(:05)?Z?";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-1..3_i64).prop_map(Value::from),
        word.prop_map(Value::from),
    ];

    leaf.prop_recursive(2, 6, 3, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((word, inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// The JSON pointer of `value` and of everything in it.
fn pointers(value: &Value, own: String) -> Vec<String> {
    let mut all = Vec::new();
    for (key, member) in value.as_object().into_iter().flatten() {
        all.extend(pointers(member, format!("{own}/{key}")));
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        all.extend(pointers(item, format!("{own}/{index}")));
    }
    all.push(own);
    all
}

proptest! {
    #![proptest_config(seeded(2048))]

    #[test]
    fn any_json_gives_a_list_that_the_client_accepts(
        kind in any_kind(),
        changes in vec((any::<Index>(), any_json()), 1..5),
    ) {
        let key = list_key(kind);
        let mut listed = WELL_FORMED[key][0].clone();
        for (place, value) in changes {
            let pointer = place.get(&pointers(&listed, String::new())).clone();
            *listed.pointer_mut(&pointer).unwrap() = value;
        }

        if let Ok(definition) = repaired(kind, listed) {
            prop_assert!(CLIENT.is_valid(&json!({ key: [definition] })), "{definition}");
            prop_assert_eq!(repaired(kind, definition.clone()), Ok(definition));
        }
    }
}

#[test]
fn a_well_formed_definition_is_not_changed() {
    assert!(CLIENT.is_valid(&WELL_FORMED));

    for kind in REPAIRED_KINDS.map(Some).into_iter().chain([None]) {
        let key = list_key(kind);
        let listed = &WELL_FORMED[key][0];

        // As text, so that the order of its keys counts.
        let definition = repaired(kind, listed.clone()).unwrap();
        assert_eq!(definition.to_string(), listed.to_string());

        let mut sloppy = listed.clone();
        sloppy["description"] = Value::Null;
        assert!(!CLIENT.is_valid(&json!({ key: [sloppy] })));
    }
}
