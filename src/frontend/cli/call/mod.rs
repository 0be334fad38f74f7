//! `plugdeck call`: calls one tool and prints its result.

mod questions;

use std::path::Path;

use anyhow::bail;
use serde_json::{Value, json};

use super::{CommandResult, Invocation, Verdict, output, prompt, usage_error};
use crate::base::document::Document;
use crate::base::text;
use crate::frontend::args::{CallArgs, Consent, OutputFormat};
use crate::model::call::{CallNotification, CallRequest, Event};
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
        tool.tool.stand_ins.conceal(&messages.join("; "))
    )))
}

async fn await_result(mut exchange: Exchange, consent: Consent) -> anyhow::Result<Value> {
    loop {
        match exchange.next().await {
            Event::Notice(CallNotification::Progress(progress)) => {
                output::note(&reply::Progress::of(&progress).to_string());
            }
            Event::Question(question) => {
                let answer = questions::answer(question, consent).await;
                exchange.answer(answer);
            }
            Event::Done(outcome) => return Ok(outcome?),
            _ => {}
        }
    }
}

fn print_result(name: &str, result: &Value, format: OutputFormat) -> CommandResult {
    let mut error_message = format!("{name} reported an error");

    if format.json {
        output::json(result)?;
    } else {
        let parts = reply::parts(result);
        for part in &parts {
            output::say(&part.body.readable());
        }
        if let Some(first) = parts.first() {
            error_message += ": ";
            error_message += &text::clip(&first.body.readable(), MAX_QUOTED_ERROR_BYTES);
        }
    }

    if result["isError"] == true {
        output::warn(&error_message);
        return Ok(Verdict::NotWell);
    }
    Ok(Verdict::Well)
}

/// The arguments are given as JSON, or as `-` for JSON on stdin, or not at all.
async fn parse_arguments(given: Option<String>) -> anyhow::Result<Value> {
    let Some(mut text) = given else {
        return Ok(json!({}));
    };
    if text == "-" {
        let input = prompt::all_input(MAX_MESSAGE_BYTES).await;
        text = input.map_err(usage_error)?;
    }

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
