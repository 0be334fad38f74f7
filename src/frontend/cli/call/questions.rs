//! Answers the questions that a server asks during a call (MCP's elicitation).

use serde_json::{Map, Value, json};

use crate::frontend::args::Consent;
use crate::frontend::cli::{output, prompt};
use crate::model::call::Question;
use crate::model::catalog::schema::{self, Field};

enum FieldAnswer {
    Given(Value),
    /// Nothing was typed. The field gets its default, or is left out if it has none.
    Skipped,
    EndOfInput,
}

/// Asks on the terminal. Without one, `--yes` accepts a form's defaults if they are enough.
///
/// `None` when the question is of another kind, or the input ends before it is answered.
pub async fn answer(question: Question, consent: Consent) -> Option<Value> {
    if question.method != Question::ELICIT {
        return None;
    }

    let message = question.params["message"].as_str().unwrap_or_default();
    let url = question.params["url"].as_str().unwrap_or_default();
    output::note(&format!("The server asks: {message} {url}"));

    let form = &question.params["requestedSchema"];
    let fields = schema::fields(form, form);
    if consent.yes {
        return Some(accept_if_valid(form, defaults(&fields)));
    }
    if !prompt::has_terminal() {
        output::warn("declined, since there is no terminal to ask on; --yes accepts its defaults");
        return Some(decline());
    }

    // Filling in a field is agreement enough.
    if fields.is_empty() && !prompt::confirm("Go on?", consent).await.ok()? {
        return Some(decline());
    }
    let content = ask_for_all(&fields).await?;
    Some(accept_if_valid(form, content))
}

fn accept_if_valid(form: &Value, content: Map<String, Value>) -> Value {
    if !form.is_object() {
        return json!({ "action": "accept" });
    }

    let content = Value::Object(content);
    if let Some(error) = schema::check(form, &content).first() {
        output::warn(&format!("declined, since {}", error.message));
        return decline();
    }
    json!({ "action": "accept", "content": content })
}

fn decline() -> Value {
    json!({ "action": "decline" })
}

fn defaults(fields: &[Field]) -> Map<String, Value> {
    let mut content = Map::new();
    for field in fields {
        insert_default(&mut content, field);
    }
    content
}

fn insert_default(content: &mut Map<String, Value>, field: &Field) {
    if let Some(default) = &field.default {
        content.insert(field.name.clone(), default.clone());
    }
}

/// `None` at the end of input.
async fn ask_for_all(fields: &[Field]) -> Option<Map<String, Value>> {
    let mut content = Map::new();
    for field in fields {
        match ask_for(field).await {
            FieldAnswer::Given(value) => {
                content.insert(field.name.clone(), value);
            }
            FieldAnswer::Skipped => insert_default(&mut content, field),
            FieldAnswer::EndOfInput => return None,
        }
    }
    Some(content)
}

/// Asks again until what is typed fits the field.
async fn ask_for(field: &Field) -> FieldAnswer {
    let default = match &field.default {
        Some(default) => format!(" [{}]", schema::plain(default)),
        None => String::new(),
    };
    let label = format!("  {} ({}){default}: ", field.name, field.kind.describe());
    let may_skip = field.default.is_some() || !field.is_required;

    while let Some(typed) = prompt::line(&label).await {
        if typed.is_empty() && may_skip {
            return FieldAnswer::Skipped;
        }
        match field.kind.parse(&typed) {
            Ok(value) => return FieldAnswer::Given(value),
            Err(why) => output::note(&format!("  it {why}")),
        }
    }
    FieldAnswer::EndOfInput
}
