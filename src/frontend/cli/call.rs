//! `call`: one tool, once.

use std::path::Path;

use anyhow::bail;
use serde_json::{Map, Value, json};

use super::{CommandResult, Invocation, output, prompt, status, wrong_call};
use crate::base::document::Document;
use crate::engine::{Command, Engine};
use crate::frontend::args::{Consent, OutputFormat};
use crate::model::call::{CallNotification, CallRequest, Event, Question};
use crate::model::catalog::{CatalogTool, reply, schema};
use crate::model::protocol::MAX_MESSAGE_BYTES;
use crate::model::server::{Risk, ServerId};
use crate::model::snapshot::Lookup;
use crate::model::status::{DesiredState, Status};

pub async fn call(
    run: &Invocation,
    name: &str,
    arguments: Option<String>,
    is_unchecked: bool,
    consent: Consent,
    format: OutputFormat,
) -> CommandResult {
    let arguments = parse_arguments(arguments).await?;
    let engine = run.any_engine().await?;
    let item = find_tool(engine, name).await?;
    let faults = schema::check(&item.tool.definition()["inputSchema"], &arguments);
    if !faults.is_empty() && !is_unchecked {
        let messages: Vec<_> = faults.into_iter().map(|fault| fault.message).collect();
        return Err(wrong_call(format!(
            "wrong arguments for {name}: {}",
            messages.join("; ")
        )));
    }
    if item.risk != Risk::Low
        && !prompt::confirm(
            &format!("{name} is a {}-risk tool. Run it?", item.risk.word()),
            consent,
        )
        .await?
    {
        bail!("{name} was not run");
    }
    let request = CallRequest::new(
        "tools/call",
        json!({ "name": item.tool.name, "arguments": arguments }),
    );
    let request = CallRequest {
        client: fastrand::u64(..),
        agent: Some("plugdeck call".into()),
        ..request
    };
    let mut exchange = engine.open(Command::Call {
        server: item.server,
        request,
        hides_secrets: !format.json,
    });
    let result = loop {
        match exchange.next().await {
            Event::Notice(CallNotification::Progress(progress)) => {
                output::note(&reply::Progress::of(&progress).to_string())
            }
            Event::Question(question) => exchange.answer(answer(question, consent).await),
            Event::Done(outcome) => break outcome?,
            _ => {}
        }
    };
    let is_error = result["isError"] == true;
    if format.json {
        output::json(&result)?;
    } else {
        reply::parts(&result)
            .iter()
            .for_each(|part| output::say(&part.body.readable()));
    }
    if is_error {
        let said = reply::parts(&result)
            .first()
            .filter(|_| !format.json)
            .map(|part| format!(": {}", crate::base::text::clip(&part.body.readable(), 200)));
        output::warn(&format!(
            "{name} reported an error{}",
            said.unwrap_or_default()
        ));
    }
    Ok(!is_error)
}

async fn parse_arguments(given: Option<String>) -> anyhow::Result<Value> {
    let text = match given {
        None => return Ok(json!({})),
        Some(dash) if dash == "-" => prompt::all_input(MAX_MESSAGE_BYTES)
            .await
            .map_err(wrong_call)?,
        Some(text) => text,
    };
    let document = Document::parse(Path::new("arguments"), text)
        .map_err(|problem| wrong_call(problem.into_error()))?;
    document.require_unique_keys().map_err(wrong_call)?;
    if !document.root.is_object() {
        return Err(wrong_call(format!(
            "the arguments must be a JSON object, not {}",
            document.root.describe()
        )));
    }
    document.deserialize()
}

/// Connects the servers that could have the tool, unless the user has disconnected them.
async fn find_tool(engine: &Engine, name: &str) -> anyhow::Result<CatalogTool> {
    let now = engine.snapshot();
    let owners: Vec<ServerId> = now
        .possible_owners(name)
        .filter(|row| now.status(row).is_some())
        .map(|row| row.id.clone())
        .collect();
    let is_idle = |id: &&ServerId| {
        now.live.statuses.get(id) == Some(&Status::Declared)
            && now.live.desired_states.get(id) != Some(&DesiredState::Disconnected)
    };
    engine
        .send(Command::Connect(
            owners.iter().filter(is_idle).cloned().collect(),
        ))
        .await?;
    match status::settled(engine, &owners).await.look_up(name) {
        Lookup::Found(item) => Ok(item.clone()),
        Lookup::Unavailable(why) => bail!(why),
        Lookup::Unknown(why) if !owners.is_empty() || why.ends_with('?') => Err(wrong_call(why)),
        Lookup::Unknown(why) => {
            let id = name
                .trim_start_matches("mcp__")
                .rsplit_once("__")
                .map_or(name, |(id, _)| id);
            let nearest = crate::base::text::nearest(
                id,
                now.outline.contributed().map(|row| row.id.as_str()),
            );
            let hint = nearest.map_or("`plugdeck tools` lists them".to_owned(), |id| {
                format!("did you mean one that starts with `mcp__{id}__`?")
            });
            Err(wrong_call(format!("{why}; {hint}")))
        }
    }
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
