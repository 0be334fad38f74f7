//! `W`: writing a new plugin, and offering to link it.

use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::{Value, json};

use super::forms::{Submitted, all_required, typed};
use super::settings::text_field;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::install::InstallSource;
use crate::ops::installs::InstallTarget;
use crate::ops::scaffold::{self, ServerLanguage};
use crate::ops::settings;

impl App {
    pub(super) fn open_new_plugin(&mut self) {
        let mut language = text_field("Language", "python", "What its server is written in.");
        language["enum"] = json!(["python", "node"]);
        let fields = json!({
            "name": text_field("Name", "", "It gets a new folder of this name, here. A path works too."),
            "language": language,
        });

        self.open_form(Form::labelled(
            "Write a new plugin".to_owned(),
            "It starts with a skill and a working server.",
            all_required(fields),
            Purpose::NewPlugin,
        ));
    }

    pub(super) fn write_plugin(&self, values: &Value) -> anyhow::Result<Submitted> {
        let folder = self
            .backend
            .host()
            .expand_home(typed(values, "name").trim());
        let language = ServerLanguage::from_str(typed(values, "language"), false);
        let language = language.map_err(anyhow::Error::msg)?;

        Ok(Submitted::pending(async move {
            Ok(JobEvent::PluginWritten(
                scaffold::new_plugin(folder, language).await?,
            ))
        }))
    }

    pub(super) fn on_plugin_written(&mut self, path: PathBuf) {
        self.say(format!("Wrote {}.", self.backend.host().abbreviate(&path)));
        if self.dialogs.is_empty() && !self.is_quitting {
            self.written_plugin = Some(path.clone());
            self.propose_target(InstallTarget::Source(InstallSource::Link { path }));
        }
    }

    pub(super) fn watch_if_just_written(&mut self, name: &str) {
        if !self
            .written_plugin
            .take()
            .is_some_and(|it| it.ends_with(name))
        {
            return;
        }

        let backend = self.backend.clone();
        let name = name.to_owned();
        self.change(async move {
            settings::restart_on_change(&backend, &name).await?;
            Ok(JobEvent::Say(format!(
                "Linked {name}. It restarts when you save its code."
            )))
        });
    }
}
