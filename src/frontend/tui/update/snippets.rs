//! A snippet that is pasted on the screen: its preview, its blanks, and adding its servers.

use serde_json::{Map, Value, json};

use super::forms::{Submitted, typed};
use super::settings::text_field;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::keys::Mode;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{ConfirmedAction, Dialog};
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::server::ServerDraft;
use crate::model::workspace::OwnServersFile;
use crate::ops::{Backend, OpResult, snippets};

impl App {
    /// Whether pasted text is for no field, or is a snippet in a dialog for adding something.
    pub(super) fn takes_as_snippet(&self, text: &str) -> bool {
        match &self.dialogs[..] {
            _ if self.is_quitting => false,
            [] => self.mode() == Mode::Browsing,
            [Dialog::Install(_)] => snippets::is_likely(text),
            [Dialog::Form(form)] => {
                matches!(form.purpose, Purpose::NewServer) && snippets::is_likely(text)
            }
            _ => false,
        }
    }

    pub(super) fn preview_snippet(&mut self, text: &str) {
        let drafts = match snippets::read(&self.backend, text) {
            Ok(drafts) => drafts,
            Err(error) => return self.show_error(&format!("nothing was added: {error}")),
        };

        let file = self.snapshot.outline.own_servers_file;
        self.dialogs.clear();
        self.confirm(
            format!("Add {} to {file}", text::count(drafts.len(), "server")),
            snippets::preview(&drafts, file),
            "Add it? A command runs with your rights.".to_owned(),
            ConfirmedAction::AddServers(drafts),
        );
    }

    /// Asks first for what is open: the blanks, and another id for one that is taken.
    pub(super) fn complete_drafts(&mut self, drafts: Vec<ServerDraft>) {
        let mut fields = Map::new();
        for (index, draft) in drafts.iter().enumerate() {
            let id = &draft.server.id;
            if snippets::is_taken(&self.snapshot.outline, id) {
                let field = text_field("Another id", id, "You have a server of this id already.");
                fields.insert(field_name(index, ""), field);
            }

            for blank in draft.blanks.iter().filter(|it| it.value.is_none()) {
                let description = format!("For {id}, in place of `{}`.", blank.example);
                let mut field = text_field(&blank.name, "", &description);
                field["writeOnly"] = (!blank.is_path).into();
                fields.insert(field_name(index, &blank.name), field);
            }
        }

        if fields.is_empty() {
            return self.change(add(self.backend.clone(), drafts));
        }

        let introduction = match self.snapshot.outline.own_servers_file {
            OwnServersFile::Config => "All but a path is stored as a secret.",
            OwnServersFile::Mcp => "Variables and headers are stored as secrets.",
        };
        self.open_form(Form::labelled(
            "Fill in the snippet".to_owned(),
            &format!("{introduction} If you skip one, press a on the server later."),
            json!({ "properties": fields }),
            Purpose::Blanks(drafts),
        ));
    }

    pub(super) fn add_drafts(&self, mut drafts: Vec<ServerDraft>, values: &Value) -> Submitted {
        for (index, draft) in drafts.iter_mut().enumerate() {
            let answer = |name: &str| {
                let answer = typed(values, &field_name(index, name)).trim();
                (!answer.is_empty()).then(|| answer.to_owned())
            };

            if let Some(id) = answer("") {
                draft.server.id = id;
            }
            for blank in &mut draft.blanks {
                blank.value = answer(&blank.name).or(blank.value.take());
            }
        }
        Submitted::pending(add(self.backend.clone(), drafts))
    }
}

/// That of a server's id has an empty `blank`.
fn field_name(server: usize, blank: &str) -> String {
    format!("{server} {blank}")
}

async fn add(backend: Backend, drafts: Vec<ServerDraft>) -> OpResult<JobEvent> {
    Ok(JobEvent::ServersAdded(
        snippets::add(&backend, drafts).await?,
    ))
}
