//! Calling a tool, reading a resource or prompt, and answering a server's questions on the way.

use serde_json::{Map, Value, json};

use super::ActionResult;
use super::forms::all_required;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::details::Readable;
use crate::frontend::tui::model::dialog::{ConfirmedAction, Dialog, Reader};
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::call::{CallRequest, Outcome, Question};
use crate::model::catalog::CatalogTool;
use crate::model::catalog::reply::{self, Progress};
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::journal;
use crate::model::offer::ListKind;
use crate::model::plugin::Skill;
use crate::model::server::ServerId;
use crate::ops::calls::{self, Audience};
use crate::ops::skills;

impl App {
    pub(super) fn open_call(&mut self, item: CatalogTool) -> ActionResult {
        if let Some(why) = item.left_out {
            return Err(format!("It is left out: {why}."));
        }
        let (schema, description) = (
            item.tool.shown_definition()["inputSchema"].take(),
            item.tool.description.clone(),
        );
        let remembered = self.remembered.get(&item.name);
        let mut form = Form::new(item.name.clone(), &description, schema, Purpose::Call(item));
        if let Some(values) = remembered {
            form.fill(values);
        }
        self.dialogs.push(Dialog::Form(Box::new(form)));
        Ok(())
    }

    pub(super) fn submit_call(&mut self, item: CatalogTool, arguments: Value) {
        self.remembered.insert(item.name.clone(), arguments.clone());
        if !calls::needs_consent(&item) {
            return self.call_tool(&item, arguments);
        }
        let facts = vec![PreviewLine::new(
            PreviewMark::Plain,
            "Arguments",
            text::clip(&arguments.to_string(), 4000),
        )];
        let question = format!("This is a {}-risk tool. Run it?", item.risk.word());
        self.confirm(
            item.name.clone(),
            facts,
            question,
            ConfirmedAction::Call(item, arguments),
        );
    }

    pub(super) fn call_tool(&mut self, item: &CatalogTool, arguments: Value) {
        self.send_request(
            item.name.clone(),
            item.server.clone(),
            calls::tool_request(item, &arguments),
        );
        if let Some(working) = self.working() {
            working.tool = Some(item.name.clone());
        }
    }

    pub(super) fn request(&mut self, title: String, server: ServerId, method: &str, params: Value) {
        self.send_request(title, server, calls::own_request(method, params));
    }

    fn send_request(&mut self, title: String, server: ServerId, request: CallRequest) {
        let mut exchange = calls::request(&self.engine, server, request, Audience::Person);
        let answers = exchange.answers.clone();
        self.work(title, "Waiting for the server", |reporter| async move {
            loop {
                match JobEvent::of_call(exchange.next().await) {
                    Some(last @ JobEvent::Answered(_)) => return last,
                    Some(news) => reporter.send(news).await,
                    None => {}
                }
            }
        });
        if let Some(working) = self.working() {
            working.answers = Some(answers.clone());
        }
    }

    pub(super) fn on_progress(&mut self, params: &Value) {
        if let Some(working) = self.working() {
            working.progress = Some(Progress::of(params));
        }
    }

    pub(super) fn on_question(&mut self, Question { method, params }: Question) {
        let Some((title, answers)) = self
            .working()
            .and_then(|working| Some((working.title.clone(), working.answers.clone()?)))
        else {
            return;
        };
        let (title, message) = (
            format!("{title} asks"),
            params["message"].as_str().unwrap_or_default(),
        );
        let address = params["url"].as_str().filter(|url| {
            crate::model::server::address::parse_url(url.split('#').next().unwrap_or(url), false)
                .is_ok()
        });
        match (address, &params["requestedSchema"]) {
            (Some(address), _) if method == Question::ELICIT => {
                let facts = vec![
                    PreviewLine::new(PreviewMark::Plain, "Why", message),
                    PreviewLine::new(PreviewMark::Plain, "Address", address),
                ];
                self.confirm(
                    title,
                    facts,
                    "Open this address in your browser?".to_owned(),
                    ConfirmedAction::Visit(address.to_owned(), answers),
                );
            }
            (None, schema @ Value::Object(_)) if method == Question::ELICIT => {
                self.dialogs.push(Dialog::Form(Box::new(Form::new(
                    title,
                    message,
                    schema.clone(),
                    Purpose::Answer(answers),
                ))));
            }
            _ => _ = answers.try_send(None),
        }
    }

    pub(super) fn on_answered(&mut self, outcome: Outcome) {
        let Some(working) = self.close_working() else {
            return;
        };
        let title = format!(
            "{} · {}",
            working.title,
            text::duration(working.started.elapsed())
        );
        let reader = match outcome {
            Ok(result) => {
                let is_error = result["isError"] == true;
                Reader {
                    is_error,
                    parts: reply::parts(&result),
                    json: Some(result),
                    ..Reader::of_text(title, String::new())
                }
            }
            Err(error) => Reader {
                is_error: true,
                ..Reader::of_text(title, text::sentence(&error.to_string()))
            },
        };
        self.dialogs.push(Dialog::Reader(Reader {
            tool: working.tool,
            ..reader
        }));
    }

    pub(super) fn read_selected(&mut self) -> ActionResult {
        let reader = match self
            .readables()
            .get(self.details.cursor.index)
            .ok_or("There is nothing to read here.")?
        {
            Readable::Offer(offer, name, item) => {
                return self.read_offer(*offer, (*name).to_owned(), (*item).clone());
            }
            Readable::Instructions(text) => Reader::of_text("Instructions", (*text).to_owned()),
            Readable::Skill(skill) => return self.read_skill((*skill).clone()),
        };
        self.dialogs.push(Dialog::Reader(reader));
        Ok(())
    }

    fn read_skill(&self, skill: Skill) -> ActionResult {
        let plugin = self.plugin().ok_or("Its plugin is gone.")?;
        let folder = plugin.info.path.clone();

        self.jobs.detach(async move {
            let name = skill.name.clone();
            match skills::read(folder, skill).await {
                Ok(text) => JobEvent::SkillRead { name, text },
                Err(error) => JobEvent::Failed(error),
            }
        });
        Ok(())
    }

    fn read_offer(&mut self, offer: ListKind, name: String, item: Value) -> ActionResult {
        let server = self.require_server()?.id.clone();
        let about = item["description"].as_str().unwrap_or_default();
        let form = match offer {
            ListKind::Resource => {
                self.request(
                    name.clone(),
                    server,
                    "resources/read",
                    json!({ "uri": name }),
                );
                return Ok(());
            }
            ListKind::Template => {
                let schema = all_required(
                    json!({ "uri": { "type": "string", "default": name, "description": "Replace each {part}." } }),
                );
                Form::new(name.clone(), about, schema, Purpose::Template(server))
            }
            ListKind::Prompt => Form::new(
                name.clone(),
                about,
                prompt_schema(&item),
                Purpose::Prompt(server, name),
            ),
        };
        self.dialogs.push(Dialog::Form(Box::new(form)));
        Ok(())
    }

    pub(super) fn read_message(&mut self) -> ActionResult {
        let entry = self.details.message().ok_or("There is no message yet.")?;
        let journal::EntryKind::Message(message) = &entry.source else {
            return Ok(());
        };
        // A message that was cut to the limit is no longer JSON.
        let text = serde_json::from_str(&entry.text)
            .map_or_else(|_| entry.text.clone(), |json| reply::pretty(&json));
        self.dialogs.push(Dialog::Reader(Reader::of_text(
            format!("{} {}", entry.clock(), message.title),
            text,
        )));
        Ok(())
    }
}

fn prompt_schema(prompt: &Value) -> Value {
    let arguments = || {
        prompt["arguments"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|it| Some((it["name"].as_str()?, it)))
    };
    let property = |(name, argument): (&str, &Value)| {
        (
            name.to_owned(),
            json!({ "type": "string", "description": argument["description"].as_str().unwrap_or_default() }),
        )
    };
    let required: Vec<&str> = arguments()
        .filter(|(_, argument)| argument["required"] == true)
        .map(|(name, _)| name)
        .collect();
    json!({ "properties": arguments().map(property).collect::<Map<_, _>>(), "required": required })
}
