//! Keeps fetching what the visible tab needs beyond the snapshot, and nothing else.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crate::frontend::tui::jobs::{Job, JobEvent, Reporter};
use crate::frontend::tui::model::details::{DetailsSource, Fetch, Tab};
use crate::frontend::tui::model::offers::{Offer, Offers, OffersResult};
use crate::frontend::tui::model::{App, Focus};
use crate::model::instance::InstanceInfo;
use crate::model::journal::Feed;
use crate::model::offer::ListKind;
use crate::model::outline::ServerRow;
use crate::model::server::ServerId;
use crate::model::status::{ServerInfo, Status};
use crate::ops::{Engine, processes, skills};

/// A flooding log is redrawn this often at most.
const FEED_READ_INTERVAL: Duration = Duration::from_millis(80);

/// The table of processes is not read for each row that the cursor passes.
const MEMORY_READ_DELAY: Duration = Duration::from_millis(150);

impl App {
    /// Brings the details pane in line with the selected row and tab.
    pub fn follow_selection(&mut self) {
        let is_another_row = self.tree.note_selection(&self.snapshot.outline);
        if is_another_row {
            self.reset_details_position();
        }
        if self.tree.selected().is_none() {
            self.focus = Focus::Tree;
        }

        self.refresh_usage_if_stale();
        self.fetch_installable_if_empty();
        self.fetch_for_tab();
    }

    /// An empty workspace suggests plugins to install, unless there are agents to show.
    fn fetch_installable_if_empty(&mut self) {
        let outline = &self.snapshot.outline;
        if outline.plugins.is_empty() && outline.agents.is_empty() && self.installable.is_none() {
            // Set at once, so that the job is started only once.
            self.installable = Some(Vec::new());
            self.jobs.detach(self.read_installable());
        }
    }

    fn fetch_for_tab(&mut self) {
        let wanted = self.wanted_source();
        let current = self.details.source();
        if wanted.as_ref() == current {
            return;
        }

        self.details.entries = VecDeque::new();
        self.details.offers = None;
        self.details.skill_text = None;
        self.details.memory.clear();
        self.details.fetch = None;

        if let Some(source) = wanted {
            let job = self.start_fetching(&source);
            self.details.fetch = Some(Fetch { source, _job: job });
        }
    }

    fn wanted_source(&self) -> Option<DetailsSource> {
        if let Some(skill) = self.skill() {
            let is_shown = self.details.tab == Tab::Overview;
            return is_shown.then(|| DetailsSource::Skill(skill.item.file.clone()));
        }

        if let Some(skill) = self.plugin_skill() {
            let source = DetailsSource::PluginSkill {
                folder: self.plugin()?.info.path.clone(),
                skill: skill.clone(),
            };
            return (self.details.tab == Tab::Overview).then_some(source);
        }

        let row = self.server()?;

        // An overridden or skipped row shares its id with a server whose log is not its own.
        let id_holder = self.snapshot.outline.server(row.id.as_str())?;
        if id_holder.origin != row.origin {
            return None;
        }

        match self.details.tab {
            Tab::Log => Some(self.feed_source(row, Feed::Log)),
            Tab::Traffic => Some(self.feed_source(row, Feed::Traffic)),
            Tab::Browse => self.offers_source(row),
            Tab::Overview => {
                let instances = self.snapshot.instances(row).iter();
                let pids = Vec::from_iter(instances.filter_map(InstanceInfo::pid));
                (!pids.is_empty()).then_some(DetailsSource::Memory { pids })
            }
            Tab::Tools | Tab::Problems => None,
        }
    }

    fn feed_source(&self, row: &ServerRow, feed: Feed) -> DetailsSource {
        DetailsSource::Feed {
            server: row.id.clone(),
            feed,
            supervisor: self.snapshot.live.supervisor_pid,
        }
    }

    /// Only a connected server is asked what it offers.
    fn offers_source(&self, row: &ServerRow) -> Option<DetailsSource> {
        match self.snapshot.status(row)? {
            Status::Connected {
                since,
                list_changes,
                ..
            } => Some(DetailsSource::Offers {
                server: row.id.clone(),
                since: *since,
                changes: *list_changes,
            }),
            _ => None,
        }
    }

    fn start_fetching(&self, source: &DetailsSource) -> Job {
        match source {
            DetailsSource::Feed { server, feed, .. } => {
                let engine = self.engines.of(server).clone();
                self.jobs
                    .start(|reporter| follow_feed(engine, server.clone(), *feed, reporter))
            }
            DetailsSource::Offers { server, .. } => {
                let engine = self.engines.of(server).clone();
                let server = server.clone();
                let info = self.selected_server_info().cloned().unwrap_or_default();
                self.jobs.start(|_| async move {
                    JobEvent::Offers(list_offers(&engine, &server, &info).await)
                })
            }
            DetailsSource::Memory { pids } => {
                let pids = pids.clone();
                self.jobs.start(|_| async {
                    tokio::time::sleep(MEMORY_READ_DELAY).await;
                    JobEvent::Memory(processes::memory_of(pids).await.unwrap_or_default())
                })
            }
            DetailsSource::PluginSkill { folder, skill } => {
                let text = skills::read(folder.clone(), skill.clone());
                self.jobs
                    .start(|_| async { JobEvent::SkillText(text.await) })
            }
            DetailsSource::Skill(file) => {
                let text = skills::read_in_agent(file.clone());
                self.jobs
                    .start(|_| async { JobEvent::SkillText(text.await) })
            }
        }
    }

    fn selected_server_info(&self) -> Option<&ServerInfo> {
        self.snapshot.status(self.server()?)?.server_info()
    }
}

async fn follow_feed(engine: Engine, server: ServerId, feed: Feed, reporter: Reporter) -> JobEvent {
    let waits_for_entries = true;
    let mut last_number = 0;

    while let Ok(entries) = engine
        .read(&server, feed, last_number, waits_for_entries)
        .await
    {
        if let Some(last) = entries.last() {
            last_number = last.number;
        }
        reporter.send(JobEvent::Entries(entries)).await;
        tokio::time::sleep(FEED_READ_INTERVAL).await;
    }
    JobEvent::Entries(Vec::new())
}

async fn list_offers(engine: &Engine, server: &ServerId, info: &ServerInfo) -> OffersResult {
    let mut offers = Offers::default();

    for kind in ListKind::ALL {
        if !kind.is_offered_by(info) {
            continue;
        }

        let list = match engine.list_masked(server, kind).await {
            Ok(list) => list,
            // Many servers with resources do not know the method for templates.
            Err(_) if kind == ListKind::Template => continue,
            Err(error) => return Err(error.to_string()),
        };

        let stand_ins = Arc::new(list.stand_ins);
        for definition in list.definitions {
            let name = definition[kind.identifier()].as_str().unwrap_or_default();
            offers.usable.push(Offer {
                kind,
                name: name.to_owned(),
                definition,
                stand_ins: stand_ins.clone(),
            });
        }
        offers.malformed.extend(list.malformed);
    }
    Ok(offers)
}
