//! `M`: adding a marketplace.

use serde_json::{Value, json};

use super::installs::progress_to_dialog;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::Dialog;
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::install::FetchedMarketplace;
use crate::ops::OpResult;
use crate::ops::installs::SourceOptions;
use crate::ops::marketplaces::{self, NewMarketplace};

impl App {
    pub(super) fn open_new_marketplace(&mut self, suggested_source: &str) {
        let schema = json!({
            "required": ["source"],
            "properties": {
                "source": {
                    "type": "string",
                    "default": suggested_source,
                    "description": "A folder, a git URL or owner/repo; #REF or #REF:SUBFOLDER may follow.",
                },
                "name": {
                    "type": "string",
                    "description": "Leave it empty for the name that the marketplace gives itself.",
                },
            },
        });

        self.open_form(Form::new(
            "Add a marketplace".to_owned(),
            "Its list of plugins is fetched. Nothing is installed.",
            schema,
            Purpose::NewMarketplace,
        ));
    }

    /// The form comes back if the fetch fails, so that a typo costs one key.
    pub(super) fn add_marketplace(&mut self, form: Box<Form>, values: &Value) {
        let new = NewMarketplace {
            source: values["source"].as_str().unwrap_or_default().to_owned(),
            options: SourceOptions::default(),
            name: values["name"].as_str().map(str::to_owned),
        };

        let backend = self.backend.clone();
        self.run_with_progress(form.title.clone(), "Starting", |reporter| async move {
            let outcome = marketplaces::add(&backend, new, progress_to_dialog(reporter)).await;
            JobEvent::MarketplaceAdded { form, outcome }
        });
    }

    pub(super) fn on_marketplace_added(
        &mut self,
        form: Box<Form>,
        outcome: OpResult<FetchedMarketplace>,
    ) {
        self.close_progress_dialog();

        match outcome {
            Ok(added) => {
                let size = text::count(added.plugins, "plugin");
                self.say(format!(
                    "Added the marketplace {}, with {size}; i lists them.",
                    added.name
                ));
                self.installable = None;
                if let Some(Dialog::Install(_)) = self.dialogs.last() {
                    self.dialogs.pop();
                    self.open_install_dialog();
                }
            }
            Err(error) => self.reopen_form(form, &error.into()),
        }
    }
}
