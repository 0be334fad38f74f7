//! Adding and removing the user's own servers.

use anyhow::Context;
use serde_json::{Value, json};

use super::forms::{Submitted, all_required};
use crate::base::host::Host;
use crate::base::{command_line, text};
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::ConfirmedAction;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::frontend::tui::model::tree::Identity;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::outline::ServerRow;
use crate::model::server::{NewEndpoint, ServerId, ServerOrigin, Transport};
use crate::ops::own_servers::{self, AddedServer, NewServer};

const ENDPOINT_FIELD: &str = "command or URL";
const TRANSPORT_FIELD: &str = "URL's transport";

impl App {
    pub(super) fn open_new_server(&mut self) {
        let fields =
            new_server_fields("What to call it. Agents see its tools as mcp__<id>__<tool>.");

        let file = self.snapshot.outline.own_servers_file;
        self.open_form(Form::new(
            "Add a server of your own".to_owned(),
            &format!("It is kept in {file}. Give it any secret afterwards, with a. Or paste a README's snippet."),
            all_required(fields),
            Purpose::NewServer,
        ));
    }

    pub(super) fn add_server(&self, values: &Value) -> anyhow::Result<Submitted> {
        let server = typed_server(values, self.backend.host())?;

        let backend = self.backend.clone();
        Ok(Submitted::pending(async move {
            let added = own_servers::add(&backend, server).await?;
            Ok(JobEvent::ServersAdded(vec![added]))
        }))
    }

    pub(super) fn on_servers_added(&mut self, added: &[AddedServer]) {
        let Some(first) = added.first() else {
            return;
        };

        let ids = Vec::from_iter(added.iter().map(|it| it.id.as_str())).join(", ");
        let mut sentences = vec![format!("Added {ids} to {}.", first.file)];
        let warnings = added.iter().flat_map(|it| &it.warnings);
        sentences.extend(warnings.map(|warning| text::sentence(warning)));
        self.say(sentences.join(" "));

        self.on_snapshot();
        let row = Identity::Server {
            origin: ServerOrigin::Workspace,
            key: first.id.clone(),
        };
        self.tree.select(&row, &self.snapshot.outline);
    }

    pub(super) fn ask_to_remove_server(&mut self, row: ServerRow) {
        let line = |label, text: &str| PreviewLine::new(PreviewMark::Plain, label, text);

        let mut lines = Vec::new();
        if let Some(endpoint) = &row.endpoint {
            lines.push(line("Server", endpoint));
        }
        let file = row.own_file();
        let fate = format!("is deleted from {file}; space would only switch it off");
        lines.push(line("Entry", &fate));
        if row.credentials.is_some() {
            lines.push(line("Secrets", "are forgotten"));
        }

        self.confirm(
            format!("Remove {}", row.id),
            lines,
            "Remove it?".to_owned(),
            ConfirmedAction::RemoveServer(row.id),
        );
    }

    pub(super) fn remove_server(&self, id: ServerId) {
        let backend = self.backend.clone();
        self.change(async move {
            let file = own_servers::remove(&backend, id.as_str()).await?;
            Ok(JobEvent::Say(format!("Removed {id} from {file}.")))
        });
    }
}

pub fn new_server_fields(id_description: &str) -> Value {
    json!({
        "id": { "type": "string", "description": id_description },
        ENDPOINT_FIELD: {
            "type": "string",
            "description": "Such as `uvx mcp-server-time`, or https://example.com/mcp",
        },
        TRANSPORT_FIELD: {
            "enum": [Transport::StreamableHttp, Transport::Sse],
            "default": Transport::StreamableHttp,
            "description": "Only older servers speak sse. A command ignores this.",
        },
    })
}

pub fn typed_server(values: &Value, host: &Host) -> anyhow::Result<NewServer> {
    let id = values["id"].as_str().unwrap_or_default().trim().to_owned();
    Ok(NewServer::new(id, typed_endpoint(values, host)?))
}

/// A command is split, and its `~/` expanded, as a shell would do for `plugdeck mcp add`.
fn typed_endpoint(values: &Value, host: &Host) -> anyhow::Result<NewEndpoint> {
    let typed = values[ENDPOINT_FIELD].as_str().unwrap_or_default().trim();

    let scheme = typed.split_once("://").map(|(scheme, _)| scheme);
    if scheme.is_some_and(|scheme| scheme.chars().all(char::is_alphabetic)) {
        return Ok(NewEndpoint::Url {
            transport: serde_json::from_value(values[TRANSPORT_FIELD].clone())?,
            url: typed.to_owned(),
        });
    }

    let words = command_line::split(typed)
        .ok()
        .context("the command has an unclosed quote")?;
    let mut words = words
        .iter()
        .map(|word| host.expand_home(word).to_string_lossy().into_owned());
    Ok(NewEndpoint::Command {
        program: words.next().context("type a command or a URL")?,
        arguments: words.collect(),
    })
}
