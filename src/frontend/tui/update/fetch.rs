//! Keeps fetching what the visible tab needs beyond the snapshot, and nothing else.

use std::time::Duration;

use crate::frontend::tui::jobs::{JobEvent, Reporter};
use crate::frontend::tui::model::details::{DetailsSource, Tab};
use crate::frontend::tui::model::{App, Focus};
use crate::model::journal::Feed;
use crate::model::offer::ListKind;
use crate::model::server::ServerId;
use crate::model::status::{ServerInfo, Status};
use crate::ops::Engine;

/// A flooding log is redrawn this often at most.
const PACE: Duration = Duration::from_millis(80);

impl App {
    pub fn follow_selection(&mut self) {
        if self.tree.note_selection(&self.snapshot.outline) {
            (self.details.cursor, self.details.log) = Default::default();
        }
        if self.tree.selected().is_none() {
            self.focus = Focus::Tree;
        }
        if self.snapshot.outline.plugins.is_empty() && self.installable.is_none() {
            self.installable = Some(Vec::new());
            self.jobs.detach(self.read_installable());
        }
        let wanted = self.wanted_source();
        if wanted.as_ref() == self.details.source.as_ref().map(|(source, _)| source) {
            return;
        }
        (self.details.entries, self.details.offers) = Default::default();
        let server_info = self
            .server()
            .and_then(|row| self.snapshot.status(row)?.server_info())
            .cloned()
            .unwrap_or_default();
        let engine = self.engine.clone();
        self.details.source = wanted.map(|source| {
            let job = match &source {
                DetailsSource::Feed { server, feed, .. } => self
                    .jobs
                    .start(|reporter| follow(engine, server.clone(), *feed, reporter)),
                DetailsSource::Offers { server, .. } => self
                    .jobs
                    .start(|_| list_offers(engine, server.clone(), server_info)),
            };
            (source, job)
        });
    }

    fn wanted_source(&self) -> Option<DetailsSource> {
        let row = self.server()?;
        // An overridden or skipped row shares its id with a server whose log is not its own.
        self.snapshot
            .outline
            .server(row.id.as_str())
            .filter(|holder| holder.origin == row.origin)?;
        let (server, supervisor) = (row.id.clone(), self.snapshot.live.supervisor_pid);
        match (self.details.tab, self.snapshot.status(row)) {
            (Tab::Log, _) => Some(DetailsSource::Feed {
                server,
                feed: Feed::Log,
                supervisor,
            }),
            (Tab::Traffic, _) => Some(DetailsSource::Feed {
                server,
                feed: Feed::Traffic,
                supervisor,
            }),
            (
                Tab::Browse,
                Some(Status::Connected {
                    since,
                    list_changes,
                    ..
                }),
            ) => Some(DetailsSource::Offers {
                server,
                since: *since,
                changes: *list_changes,
            }),
            _ => None,
        }
    }
}

async fn follow(engine: Engine, server: ServerId, feed: Feed, reporter: Reporter) -> JobEvent {
    let mut after = 0;
    while let Ok(entries) = engine.read(&server, feed, after, true).await {
        after = entries.last().map_or(after, |last| last.number);
        reporter.send(JobEvent::Entries(entries)).await;
        tokio::time::sleep(PACE).await;
    }
    JobEvent::Entries(Vec::new())
}

async fn list_offers(engine: Engine, server: ServerId, server_info: ServerInfo) -> JobEvent {
    let mut offers = Vec::new();
    for offer in ListKind::ALL
        .into_iter()
        .filter(|offer| offer.is_made_by(&server_info))
    {
        match engine.list(&server, offer, true).await {
            Ok(items) => offers.extend(items.into_iter().map(|(name, item)| (offer, name, item))),
            // Many servers with resources do not know the method for templates.
            Err(_) if offer == ListKind::Template => {}
            Err(error) => return JobEvent::Offers(Err(error.to_string())),
        }
    }
    JobEvent::Offers(Ok(offers))
}
