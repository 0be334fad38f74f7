//! Repairs the definition of a tool, prompt, resource or template, or says why it cannot be used.
//!
//! The official TypeScript client refuses a whole list over one wrong field. Behind the gateway,
//! that would cost an agent the items of every server. What is well formed is never changed.

mod legacy;
mod output_schema;
mod shape;
#[cfg(test)]
mod tests;
mod tool_schema;

use serde_json::{Map, Value, json};

pub use self::legacy::adapt_tool_to_legacy;
use self::shape::{MemberRule, Shape};
use crate::model::offer::ListKind;

/// Why a definition cannot be used. It quotes nothing of it, so it holds no secret.
pub type Flaw = &'static str;

const ICON: Shape = Shape::Object(&[
    MemberRule::required("src", Shape::Text),
    MemberRule::optional("mimeType", Shape::Text),
    MemberRule::optional("sizes", Shape::List(&Shape::Text)),
    MemberRule::optional("theme", Shape::Word(&["light", "dark"])),
]);

/// What every kind of definition may have.
const COMMON: &[MemberRule] = &[
    MemberRule::optional("title", Shape::Text),
    MemberRule::optional("description", Shape::Text),
    MemberRule::optional("icons", Shape::List(&ICON)),
    MemberRule::optional("_meta", Shape::Object(&[])),
];

const TOOL_ANNOTATIONS: Shape = Shape::Object(&[
    MemberRule::optional("title", Shape::Text),
    MemberRule::optional("readOnlyHint", Shape::Flag),
    MemberRule::optional("destructiveHint", Shape::Flag),
    MemberRule::optional("idempotentHint", Shape::Flag),
    MemberRule::optional("openWorldHint", Shape::Flag),
]);

const TASK_SUPPORT: Shape = Shape::Word(&["required", "optional", "forbidden"]);
const EXECUTION: Shape = Shape::Object(&[MemberRule::optional("taskSupport", TASK_SUPPORT)]);

const TOOL: &[MemberRule] = &[
    MemberRule::optional("annotations", TOOL_ANNOTATIONS),
    MemberRule::optional("execution", EXECUTION),
];

const RESOURCE_ANNOTATIONS: Shape = Shape::Object(&[
    MemberRule::optional(
        "audience",
        Shape::List(&Shape::Word(&["user", "assistant"])),
    ),
    MemberRule::optional("priority", Shape::Fraction),
    MemberRule::optional("lastModified", Shape::Timestamp),
]);

const RESOURCE: &[MemberRule] = &[
    MemberRule::optional("name", Shape::Text),
    MemberRule::optional("mimeType", Shape::Text),
    MemberRule::optional("size", Shape::Number),
    MemberRule::optional("annotations", RESOURCE_ANNOTATIONS),
];

const PROMPT_ARGUMENT: Shape = Shape::Object(&[
    MemberRule::required("name", Shape::Text),
    MemberRule::optional("title", Shape::Text),
    MemberRule::optional("description", Shape::Text),
    MemberRule::optional("required", Shape::Flag),
]);

pub fn repair_tool(definition: &mut Value) -> Result<(), Flaw> {
    if definition["name"].as_str().is_none_or(str::is_empty) {
        return Err("it has no name");
    }
    let fields = repair_common(definition)?;
    shape::conform_members(fields, TOOL);

    let Some(Value::Object(input)) = fields.get_mut("inputSchema") else {
        return Err("its `inputSchema` is missing or not an object");
    };
    tool_schema::repair_input(input)?;

    // A tool works without this one.
    if let Some(output) = fields.get_mut("outputSchema")
        && !tool_schema::repair_output(output)
    {
        fields.shift_remove("outputSchema");
    }
    Ok(())
}

pub fn repair_offer(kind: ListKind, definition: &mut Value) -> Result<(), Flaw> {
    let Some(identifier) = definition[kind.identifier()].as_str().map(Value::from) else {
        return Err(match kind {
            ListKind::Resource | ListKind::Skill => "it has no `uri`",
            ListKind::Template => "it has no `uriTemplate`",
            ListKind::Prompt => "it has no name",
        });
    };
    if kind == ListKind::Skill {
        return check_skill(definition);
    }

    let fields = repair_common(definition)?;
    if kind == ListKind::Prompt {
        return repair_prompt_arguments(fields);
    }
    shape::conform_members(fields, RESOURCE);
    fields.entry("name").or_insert(identifier);
    Ok(())
}

/// A host compares the entry with the skill's files, so nothing in it can be repaired.
fn check_skill(skill: &Value) -> Result<(), Flaw> {
    let front_matter = &skill["frontmatter"];
    if !front_matter["name"].is_string() || !front_matter["description"].is_string() {
        return Err("its `frontmatter` lacks a name or a description");
    }
    if !skill["resources"].is_array() && skill["resources"] != "dynamic" {
        return Err("it has no list of `resources`");
    }
    Ok(())
}

fn repair_common(definition: &mut Value) -> Result<&mut Map<String, Value>, Flaw> {
    let fields = definition.as_object_mut().ok_or("it is not an object")?;
    shape::conform_members(fields, COMMON);
    Ok(fields)
}

/// No argument is ever dropped: the prompt may not work without it.
fn repair_prompt_arguments(prompt: &mut Map<String, Value>) -> Result<(), Flaw> {
    match prompt.get_mut("arguments") {
        None => Ok(()),
        Some(Value::Array(arguments)) => arguments.iter_mut().try_for_each(repair_prompt_argument),
        Some(arguments) if is_nothing(arguments) => {
            prompt.shift_remove("arguments");
            Ok(())
        }
        Some(_) => Err("its `arguments` is not a list"),
    }
}

fn repair_prompt_argument(argument: &mut Value) -> Result<(), Flaw> {
    if argument.is_string() {
        *argument = json!({ "name": argument });
    }
    if argument["required"] == "true" {
        argument["required"] = true.into();
    }

    if PROMPT_ARGUMENT.conform(argument) {
        Ok(())
    } else {
        Err("one of its arguments has no name")
    }
}

/// Go writes `null` for an empty list or map, PHP `[]` for either, and Lua `{}`.
fn is_nothing(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}
