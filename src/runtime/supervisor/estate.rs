//! Moves a supervisor's servers to another process, without restarting the local ones.
//!
//! The heir gets each process's pipes and carries the conversation on. A remote server, or one that
//! is not connected and quiet, is stopped here and started there.

use std::fs::File;
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::{Demand, Input, ServerState, Supervisor};
use crate::base::process::{Descent, Pipes, ProcessTree, detach};
use crate::model::journal::{Feed, JournalEntry};
use crate::model::server::ServerId;
use crate::model::visitor::{Visitor, VisitorKind};
use crate::runtime::Starter;
use crate::runtime::connection::{Conversation, Heirloom};
use crate::runtime::launch::spawn::RunningProcess;

/// What the old supervisor has in hand. Dropping it kills the processes.
pub struct Estate {
    pub will: Will,

    /// Three for each process in the will, in its order.
    pub pipes: Vec<File>,

    trees: Vec<ProcessTree>,
}

/// It holds secrets.
#[derive(Default, Serialize, Deserialize)]
pub struct Will {
    /// The servers name them by their index.
    starters: Vec<Visitor>,

    servers: Vec<BequeathedServer>,
    file_limit: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct BequeathedServer {
    id: ServerId,
    fingerprint: Option<String>,
    asks_for_roots: bool,
    is_disconnected: bool,
    connected_by: Vec<usize>,
    instances: Vec<BequeathedInstance>,
    log: Vec<JournalEntry>,
    traffic: Vec<JournalEntry>,
}

#[derive(Serialize, Deserialize)]
struct BequeathedInstance {
    starter: usize,
    process: Option<(Descent, Conversation)>,
}

impl Estate {
    /// For when the heir has taken the processes over.
    pub fn disown(self) {
        self.trees.into_iter().for_each(ProcessTree::disown);
    }
}

/// Each starter once, since it has a whole environment.
#[derive(Default)]
struct StarterList(Vec<Arc<Starter>>);

impl StarterList {
    fn index_of(&mut self, starter: &Arc<Starter>) -> usize {
        let known = self.0.iter().position(|it| Arc::ptr_eq(it, starter));
        known.unwrap_or_else(|| {
            self.0.push(starter.clone());
            self.0.len() - 1
        })
    }
}

impl Supervisor {
    /// Returns once every server is either in the estate or gone.
    pub async fn bequeath(&mut self) -> Estate {
        let mut starters = StarterList::default();
        let mut servers = Vec::new();
        let mut heirlooms = Vec::new();

        for (_, server) in self.machine.servers() {
            servers.push(self.describe(server, &mut starters));

            for instance in server.awake_instances() {
                let (heir, heirloom) = oneshot::channel();
                heirlooms.push(heirloom);

                if let Some(supervised) = self.instances.get_mut(&instance.id)
                    && detach::CARRIES_FILES
                    && supervised.listings.is_some()
                    && let Some(request) = supervised.heir.take()
                {
                    let _ = request.send(heir);
                }
            }
        }
        self.shut_down().await;

        let mut pipes = Vec::new();
        let mut trees = Vec::new();
        let instances = servers.iter_mut().flat_map(|server| &mut server.instances);
        for (instance, mut heirloom) in instances.zip(heirlooms) {
            if let Ok(Heirloom {
                process,
                conversation,
            }) = heirloom.try_recv()
                && let Ok(files) = process.pipes.into_files()
            {
                instance.process = Some((process.tree.descent(), conversation));
                pipes.extend(files);
                trees.push(process.tree);
            }
        }

        let as_visitor =
            |it: &Arc<Starter>| Visitor::new(VisitorKind::Command, &it.host, it.project.clone());
        let will = Will {
            starters: starters.0.iter().map(as_visitor).collect(),
            servers,
            file_limit: self.context.reaper.original_file_limit(),
        };
        Estate { will, pipes, trees }
    }

    fn describe(&self, server: &ServerState, starters: &mut StarterList) -> BequeathedServer {
        let journal = self.servers.get(&server.id).map(|it| &it.journal);
        let entries = |feed| journal.map(|it| it.after(feed, 0)).unwrap_or_default();

        let connected_by = server.connected_by.iter();
        let connected_by = connected_by.map(|it| starters.index_of(it)).collect();
        let instances = server.awake_instances().map(|instance| BequeathedInstance {
            starter: starters.index_of(&instance.starter),
            process: None,
        });

        BequeathedServer {
            id: server.id.clone(),
            fingerprint: server.target.as_ref().map(|it| it.fingerprint()),
            asks_for_roots: server.asks_for_roots,
            is_disconnected: server.is_disconnected,
            connected_by,
            instances: instances.collect(),
            log: entries(Feed::Log),
            traffic: entries(Feed::Traffic),
        }
    }

    /// For a supervisor that has its plan, and has started nothing.
    pub fn inherit(&mut self, will: Will, pipes: Vec<File>) -> io::Result<()> {
        if let Some(limit) = will.file_limit {
            self.context.reaper.set_original_file_limit(limit);
        }

        let host = &self.context.host;
        let starters = Vec::from_iter(will.starters.iter().map(|it| Starter::of(it, host)));
        let mut pipes = pipes.into_iter();

        for server in will.servers {
            self.inherit_server(server, &starters, &mut pipes)?;
        }
        Ok(())
    }

    fn inherit_server(
        &mut self,
        server: BequeathedServer,
        starters: &[Arc<Starter>],
        pipes: &mut impl Iterator<Item = File>,
    ) -> io::Result<()> {
        let id = server.id;
        let demand = |index: usize| -> io::Result<Demand> {
            let starter = starters.get(index).ok_or(io::ErrorKind::InvalidData)?;
            Ok(Demand {
                server: id.clone(),
                starter: starter.clone(),
            })
        };

        let journal = self.journal(&id);
        journal.restore(Feed::Log, server.log);
        journal.restore(Feed::Traffic, server.traffic);

        if server.asks_for_roots {
            self.apply(Input::AsksForRoots(id.clone()));
        }
        if server.is_disconnected {
            self.apply(Input::Disconnect(id.clone()));
        }

        let fingerprint = self.machine.target(&id).map(|it| it.fingerprint());
        for instance in server.instances {
            let heirloom = instance
                .process
                .map(|it| self.take_over(it, pipes))
                .transpose()?;

            // One whose definition has changed meanwhile is killed by being dropped.
            self.heirloom = heirloom.filter(|_| fingerprint == server.fingerprint);
            self.apply(Input::Wake(demand(instance.starter)?));
            self.heirloom = None;
        }

        for index in server.connected_by {
            self.apply(Input::Connect(demand(index)?));
        }
        Ok(())
    }

    fn take_over(
        &self,
        (descent, conversation): (Descent, Conversation),
        pipes: &mut impl Iterator<Item = File>,
    ) -> io::Result<Heirloom> {
        let mut next = || pipes.next().ok_or(io::ErrorKind::UnexpectedEof);
        let process = RunningProcess {
            tree: ProcessTree::inherit(descent, &self.context.reaper)?,
            pipes: Pipes::from_files([next()?, next()?, next()?])?,
        };
        Ok(Heirloom {
            process,
            conversation,
        })
    }
}
