//! The question before copies of an agent's servers start: a project's, or all of them at once.

use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::ConfirmedAction;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::outline::{Eligibility, ServerRow};
use crate::ops::agents::servers;
use crate::ops::connections::ConnectionChange;

impl App {
    pub(super) fn ask_to_start(&mut self, rows: Vec<ServerRow>, change: ConnectionChange) {
        // What needs a yes comes first, so that it is not scrolled out of sight.
        let (unapproved, others): (Vec<_>, Vec<_>) = rows.iter().partition(|row| needs_yes(row));

        let mut preview = Vec::new();
        for row in &unapproved {
            preview.extend(servers::preview_of_unapproved(row, self.backend.host()));
        }
        for row in others {
            let endpoint = row.endpoint.as_deref().unwrap_or_default();
            let text = format!("{}: {endpoint}", row.key);
            preview.push(PreviewLine::new(PreviewMark::Plain, "Server", text));
        }

        let title = match &rows[..] {
            [only] => format!("Try {} of {}", only.key, only.origin),
            several => format!("Try {}", text::count(several.len(), "server")),
        };
        let question = match (rows.len(), unapproved.len()) {
            (1, 1) => "Trust this entry, and start a copy?".to_owned(),
            (1, _) => "Start a copy of it here?".to_owned(),
            (_, 0) => "Start a copy of each here?".to_owned(),
            (_, count) => format!("Trust the project's {count}, and start a copy of each?"),
        };

        let action = ConfirmedAction::StartCopies { rows, change };
        self.confirm(title, preview, question, action);
    }

    /// The yes is to the rows as they were shown. An entry that has changed since stays unapproved.
    pub(super) fn start_copies(&self, rows: Vec<ServerRow>, change: ConnectionChange) {
        let backend = self.backend.clone();
        let engines = self.engines.clone();
        self.change(async move {
            servers::approve(&backend, &rows).await?;

            let ids = rows.into_iter().map(|row| row.id).collect();
            engines.change_connections(ids, change).await?;
            Ok(JobEvent::Done)
        });
    }
}

pub fn needs_yes(row: &ServerRow) -> bool {
    matches!(row.eligibility, Eligibility::Unapproved(_))
}
