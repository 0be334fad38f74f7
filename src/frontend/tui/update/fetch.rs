//! Keeps fetching what the visible tab needs beyond the snapshot, and nothing else.

use std::time::Duration;

use crate::engine::Handle;
use crate::frontend::tui::jobs::{News, Reporter};
use crate::frontend::tui::model::details::{Source, Tab};
use crate::frontend::tui::model::{App, Focus};
use crate::model::journal::Feed;
use crate::model::offer::Offer;
use crate::model::server::ServerId;
use crate::model::status::{Hello, Status};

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
            self.jobs.detach(self.read_listings());
        }
        let wanted = self.wanted_source();
        if wanted.as_ref() == self.details.source.as_ref().map(|(source, _)| source) {
            return;
        }
        (self.details.entries, self.details.offers) = Default::default();
        let hello = self.server().and_then(|row| self.snapshot.status(row)?.hello()).cloned().unwrap_or_default();
        let handle = self.handle.clone();
        self.details.source = wanted.map(|source| {
            let job = match &source {
                Source::Feed { server, feed, .. } => {
                    self.jobs.start(|reporter| follow(handle, server.clone(), *feed, reporter))
                }
                Source::Offers { server, .. } => self.jobs.start(|_| list_offers(handle, server.clone(), hello)),
            };
            (source, job)
        });
    }

    fn wanted_source(&self) -> Option<Source> {
        let row = self.server()?;
        // An overridden or skipped row shares its id with a server whose log is not its own.
        self.snapshot.outline.server(row.id.as_str()).filter(|holder| holder.plugin == row.plugin)?;
        let (server, supervisor) = (row.id.clone(), self.snapshot.live.supervisor_pid);
        match (self.details.tab, self.snapshot.status(row)) {
            (Tab::Log, _) => Some(Source::Feed { server, feed: Feed::Log, supervisor }),
            (Tab::Traffic, _) => Some(Source::Feed { server, feed: Feed::Traffic, supervisor }),
            (Tab::Browse, Some(Status::Connected { since, list_changes, .. })) => {
                Some(Source::Offers { server, since: *since, changes: *list_changes })
            }
            _ => None,
        }
    }
}

async fn follow(handle: Handle, server: ServerId, feed: Feed, reporter: Reporter) -> News {
    let mut after = 0;
    while let Ok(entries) = handle.read(&server, feed, after, true).await {
        after = entries.last().map_or(after, |last| last.number);
        reporter.send(News::Entries(entries)).await;
        tokio::time::sleep(PACE).await;
    }
    News::Entries(Vec::new())
}

async fn list_offers(handle: Handle, server: ServerId, hello: Hello) -> News {
    let mut offers = Vec::new();
    for offer in Offer::ALL.into_iter().filter(|offer| offer.is_made_by(&hello)) {
        match handle.list(&server, offer, true).await {
            Ok(items) => offers.extend(items.into_iter().map(|(name, item)| (offer, name, item))),
            // Many servers with resources do not know the method for templates.
            Err(_) if offer == Offer::Template => {}
            Err(error) => return News::Offers(Err(error.to_string())),
        }
    }
    News::Offers(Ok(offers))
}
