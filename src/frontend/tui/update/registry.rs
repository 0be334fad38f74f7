//! The MCP Registry in the install dialog. It is asked only once the user has chosen that.

use std::time::Duration;

use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::Dialog;
use crate::frontend::tui::model::install::RegistrySearch;
use crate::model::install::RegistryFinds;
use crate::ops::{OpResult, marketplaces};

/// Each key cancels the search before it, so a word that is typed through is asked for once.
const TYPING_PAUSE: Duration = Duration::from_millis(250);

impl App {
    /// What was found before stays until the answer comes.
    pub(super) fn search_registry(&mut self) {
        let Some(Dialog::Install(dialog)) = self.dialogs.last_mut() else {
            return;
        };

        self.searches_registry = true;
        let backend = self.backend.clone();
        let query = dialog.query.value().trim().to_owned();
        let search = dialog.registry.get_or_insert_with(RegistrySearch::default);

        search.query = query.clone();
        search.job = Some(self.jobs.start(|_| async move {
            tokio::time::sleep(TYPING_PAUSE).await;
            JobEvent::RegistrySearched(marketplaces::search_registry(&backend, &query).await)
        }));
    }

    /// After typing. A path or an address is nothing for the Registry to know of.
    pub(super) fn follow_query_in_registry(&mut self) {
        if let Some(Dialog::Install(dialog)) = self.dialogs.last()
            && let Some(search) = &dialog.registry
            && search.query != dialog.query.value().trim()
            && !dialog.query_is_private()
        {
            self.search_registry();
        }
    }

    pub(super) fn on_registry_searched(&mut self, outcome: OpResult<RegistryFinds>) {
        let Some(Dialog::Install(dialog)) = self.dialogs.first_mut() else {
            return;
        };
        let Some(search) = &mut dialog.registry else {
            return;
        };

        search.job = None;
        search.finds = outcome.unwrap_or_else(|error| RegistryFinds {
            listings: Vec::new(),
            caveat: Some(format!("{error:#}")),
        });
        search.finds.caveat = search.finds.caveat.as_deref().map(text::sentence);
    }
}
