//! `enter` in the Browse and Traffic tabs: reading the selected item.

use serde_json::{Map, Value, json};

use super::ActionResult;
use super::forms::all_required;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::details::Readable;
use crate::frontend::tui::model::dialog::Reader;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::frontend::tui::model::offers::Offer;
use crate::model::agent::AgentSkill;
use crate::model::catalog::reply;
use crate::model::journal::EntryKind;
use crate::model::offer::ListKind;
use crate::model::plugin::Skill;
use crate::model::server::ServerId;
use crate::ops::{calls, skills};

impl App {
    pub(super) fn read_selected(&mut self) -> ActionResult {
        let readables = self.readables();
        let selected = readables
            .get(self.details.cursor.index)
            .ok_or("There is nothing to read here.")?;

        match *selected {
            Readable::Skill(skill) => self.read_skill(skill.clone())?,
            Readable::AgentSkill(skill) => self.read_agent_skill(skill),
            Readable::Offer(offer) => self.read_offer(offer.clone())?,
            Readable::Instructions(text) => {
                self.open_reader(Reader::of_text("Instructions", text.to_owned()));
            }
        }
        Ok(())
    }

    fn read_skill(&self, skill: Skill) -> ActionResult {
        let plugin = self.plugin().ok_or("Its plugin is gone.")?;
        let folder = plugin.info.path.clone();

        self.jobs.detach(async move {
            let title = skill.name.clone();
            match skills::read(folder, skill).await {
                Ok(text) => JobEvent::TextRead { title, text },
                Err(error) => JobEvent::Failed(error),
            }
        });
        Ok(())
    }

    fn read_agent_skill(&self, skill: &AgentSkill) {
        let title = skill.item.id.name.clone();
        let file = skill.item.file.clone();

        self.jobs.detach(async move {
            match skills::read_in_agent(file).await {
                Ok(text) => JobEvent::TextRead { title, text },
                Err(error) => JobEvent::Failed(error),
            }
        });
    }

    /// A resource is read at once. A template or a prompt needs a form first.
    fn read_offer(&mut self, offer: Offer) -> ActionResult {
        let server = self.require_server()?.id.clone();
        match offer.kind {
            ListKind::Resource | ListKind::Skill => self.read_resource(server, &offer, &offer.name),
            ListKind::Template => self.open_form(template_form(server, &offer)),
            ListKind::Prompt => self.open_form(prompt_form(server, &offer)),
        }
        Ok(())
    }

    /// `shown_uri` is that of a resource, or what was made of a template.
    pub(super) fn read_resource(&mut self, server: ServerId, offer: &Offer, shown_uri: &str) {
        let uri = offer.stand_ins.reveal(shown_uri);
        let request = calls::own_request("resources/read", json!({ "uri": uri }));
        self.send_request(shown_uri.to_owned(), server, request);
    }

    pub(super) fn get_prompt(&mut self, server: ServerId, prompt: &Offer, values: &Value) {
        let reveal = |shown: &str| prompt.stand_ins.reveal_if_masked(shown);

        let mut arguments = Map::new();
        for (name, value) in values.as_object().into_iter().flatten() {
            arguments.insert(reveal(name), value.clone());
        }

        let params = json!({ "name": reveal(&prompt.name), "arguments": arguments });
        let request = calls::own_request("prompts/get", params);
        self.send_request(prompt.name.clone(), server, request);
    }

    pub(super) fn read_message(&mut self) -> ActionResult {
        let entry = self.details.message().ok_or("There is no message yet.")?;
        let EntryKind::Message(message) = &entry.source else {
            return Ok(());
        };

        let title = format!("{} {}", entry.clock(), message.title);
        let text = match serde_json::from_str(&entry.text) {
            Ok(json) => reply::pretty(&json),
            // A message that was cut to the limit is no longer JSON.
            Err(_) => entry.text.clone(),
        };
        self.open_reader(Reader::of_text(title, text));
        Ok(())
    }
}

fn template_form(server: ServerId, template: &Offer) -> Form {
    let schema = all_required(json!({
        "uri": {
            "type": "string",
            "default": template.name,
            "description": "Replace each {part}.",
        },
    }));

    let introduction = description(&template.definition);
    let purpose = Purpose::Template {
        server,
        template: template.clone(),
    };
    Form::new(template.name.clone(), introduction, schema, purpose)
}

fn prompt_form(server: ServerId, prompt: &Offer) -> Form {
    let introduction = description(&prompt.definition);
    let schema = prompt_schema(&prompt.definition);
    let purpose = Purpose::Prompt {
        server,
        prompt: prompt.clone(),
    };
    Form::new(prompt.name.clone(), introduction, schema, purpose)
}

/// A prompt lists its arguments without a schema, and each of them is a string.
fn prompt_schema(prompt: &Value) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();

    for argument in prompt["arguments"].as_array().into_iter().flatten() {
        let Some(name) = argument["name"].as_str() else {
            continue;
        };

        let property = json!({ "type": "string", "description": description(argument) });
        properties.insert(name.to_owned(), property);
        if argument["required"] == true {
            required.push(name);
        }
    }
    json!({ "properties": properties, "required": required })
}

fn description(definition: &Value) -> &str {
    definition["description"].as_str().unwrap_or_default()
}
