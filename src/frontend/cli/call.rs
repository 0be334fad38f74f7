//! `call`: one tool, once.

use std::path::Path;

use anyhow::bail;
use serde_json::{Map, Value, json};

use super::{CommandResult, Invocation, Verdict, output, prompt, usage_error};
use crate::base::document::Document;
use crate::base::text;
use crate::frontend::args::{CallArgs, Consent, OutputFormat};
use crate::model::call::{CallNotification, CallRequest, Event, Question};
use crate::model::catalog::{CatalogTool, reply, schema};
use crate::model::protocol::MAX_MESSAGE_BYTES;
use crate::ops::Exchange;
use crate::ops::calls::{self, Audience};

const MAX_QUOTED_ERROR_BYTES: usize = 200;

pub async fn call(invocation: &Invocation, args: CallArgs) -> CommandResult {
    let arguments = parse_arguments(args.arguments).await?;
    let engine = invocation.any_engine().await?;
    let tool = calls::find_tool(engine, &args.tool).await?;

    if !args.unchecked {
        check_arguments(&tool, &arguments)?;
    }
    if calls::needs_consent(&tool) {
        let question = format!("{} is a {}-risk tool. Run it?", tool.name, tool.risk.word());
        if !prompt::confirm(&question, args.consent).await? {
            bail!("{} was not run", tool.name);
        }
    }

    let request = CallRequest {
        agent: Some("plugdeck call".into()),
        ..calls::tool_request(&tool, &arguments)
    };
    let audience = if args.format.json {
        Audience::Program
    } else {
        Audience::Person
    };
    let exchange = calls::request(engine, tool.server, request, audience);
    let result = await_result(exchange, args.consent).await?;

    print_result(&tool.name, &result, args.format)
}

fn check_arguments(tool: &CatalogTool, arguments: &Value) -> anyhow::Result<()> {
    let errors = schema::check(&tool.tool.definition()["inputSchema"], arguments);
    if errors.is_empty() {
        return Ok(());
    }

    let messages: Vec<String> = errors.into_iter().map(|error| error.message).collect();
    Err(usage_error(format!(
        "wrong arguments for {}: {}",
        tool.name,
        messages.join("; ")
    )))
}

async fn await_result(mut exchange: Exchange, consent: Consent) -> anyhow::Result<Value> {
    loop {
        match exchange.next().await {
            Event::Notice(CallNotification::Progress(progress)) => {
                output::note(&reply::Progress::of(&progress).to_string());
            }
            Event::Question(question) => exchange.answer(answer(question, consent).await),
            Event::Done(outcome) => return Ok(outcome?),
            _ => {}
        }
    }
}

fn print_result(name: &str, result: &Value, format: OutputFormat) -> CommandResult {
    let mut complaint = format!("{name} reported an error");

    if format.json {
        output::json(result)?;
    } else {
        let parts = reply::parts(result);
        for part in &parts {
            output::say(&part.body.readable());
        }
        if let Some(first) = parts.first() {
            complaint += ": ";
            complaint += &text::clip(&first.body.readable(), MAX_QUOTED_ERROR_BYTES);
        }
    }

    if result["isError"] == true {
        output::warn(&complaint);
        return Ok(Verdict::NotWell);
    }
    Ok(Verdict::Well)
}

async fn parse_arguments(given: Option<String>) -> anyhow::Result<Value> {
    let text = match given {
        None => return Ok(json!({})),
        Some(dash) if dash == "-" => prompt::all_input(MAX_MESSAGE_BYTES)
            .await
            .map_err(usage_error)?,
        Some(text) => text,
    };
    let document = Document::parse(Path::new("arguments"), text)
        .map_err(|problem| usage_error(problem.into_error()))?;
    document.require_unique_keys().map_err(usage_error)?;
    if !document.root.is_object() {
        return Err(usage_error(format!(
            "the arguments must be a JSON object, not {}",
            document.root.describe()
        )));
    }
    document.deserialize()
}

/// Asks on the terminal. Without one, `--yes` accepts a form's defaults if they are enough.
async fn answer(question: Question, consent: Consent) -> Option<Value> {
    if question.method != Question::ELICIT {
        return None;
    }
    let params = &question.params;
    output::note(&format!(
        "The server asks: {} {}",
        params["message"].as_str().unwrap_or_default(),
        params["url"].as_str().unwrap_or_default()
    ));
    let form = &params["requestedSchema"];
    let (fields, is_asked) = (
        schema::fields(form, form),
        prompt::has_terminal() && !consent.yes,
    );
    let mut content = Map::new();
    for field in &fields {
        let value = if is_asked {
            ask_for(field).await?
        } else {
            field.default.clone()
        };
        content.extend(value.map(|value| (field.name.clone(), value)));
    }
    let (content, is_form) = (Value::Object(content), form.is_object());
    let agreed = consent.yes
        || (is_asked && (!fields.is_empty() || prompt::confirm("Go on?", consent).await.ok()?));
    match schema::check(form, &content).first().filter(|_| is_form) {
        None if agreed && is_form => {
            return Some(json!({ "action": "accept", "content": content }));
        }
        None if agreed => return Some(json!({ "action": "accept" })),
        Some(fault) if agreed => output::warn(&format!("declined, since {}", fault.message)),
        _ if is_asked => {}
        _ => output::warn(
            "declined, since there is no terminal to ask on; --yes accepts its defaults",
        ),
    }
    Some(json!({ "action": "decline" }))
}

/// The outer `None` is the end of input, and the inner one a field left out.
async fn ask_for(field: &schema::Field) -> Option<Option<Value>> {
    let default = field
        .default
        .as_ref()
        .map(|default| format!(" [{}]", schema::plain(default)))
        .unwrap_or_default();
    loop {
        let typed = prompt::line(&format!(
            "  {} ({}){default}: ",
            field.name,
            field.kind.describe()
        ))
        .await?;
        match field.kind.parse(&typed) {
            _ if typed.is_empty() && (field.default.is_some() || !field.is_required) => {
                return Some(field.default.clone());
            }
            Ok(value) => return Some(Some(value)),
            Err(why) => output::note(&format!("  it {why}")),
        }
    }
}
