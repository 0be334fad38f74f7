//! The sessions of legacy HTTP clients. Their ids are secrets, and are never logged.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::{Mutex as AsyncMutex, mpsc};
use tokio::time::Instant;

use crate::frontend::gateway::client::Client;
use crate::frontend::gateway::lock;

/// Past this, the session that has been idle longest makes room.
const MAX_SESSIONS: usize = 1024;

pub struct HttpSession {
    pub client: Arc<Client>,
    pub agent: Arc<str>,

    /// The notifications that belong to no request. The session's one GET stream holds the lock.
    pub notifications: Arc<AsyncMutex<mpsc::Receiver<Value>>>,

    last_used: Mutex<Instant>,
}

impl HttpSession {
    pub fn new(client: Arc<Client>, agent: Arc<str>, notifications: mpsc::Receiver<Value>) -> Self {
        Self {
            client,
            agent,
            notifications: Arc::new(AsyncMutex::new(notifications)),
            last_used: Mutex::new(Instant::now()),
        }
    }

    pub fn mark_used(&self) {
        *lock(&self.last_used) = Instant::now();
    }

    /// Cancels everything that the session has running.
    pub fn close(&self, reason: &'static str) {
        tracing::info!(agent = &*self.agent, reason, "an HTTP session ended");
        self.client.close();
    }
}

#[derive(Default)]
pub struct HttpSessions {
    by_id: Mutex<HashMap<String, Arc<HttpSession>>>,
}

impl HttpSessions {
    pub fn get(&self, id: &str) -> Option<Arc<HttpSession>> {
        lock(&self.by_id).get(id).cloned()
    }

    pub fn insert(&self, id: String, session: HttpSession) {
        let mut by_id = lock(&self.by_id);
        if by_id.len() >= MAX_SESSIONS {
            evict_longest_idle(&mut by_id);
        }

        tracing::info!(agent = &*session.agent, "an HTTP session started");
        by_id.insert(id, Arc::new(session));
    }

    pub fn remove(&self, id: &str) -> Option<Arc<HttpSession>> {
        lock(&self.by_id).remove(id)
    }
}

fn evict_longest_idle(by_id: &mut HashMap<String, Arc<HttpSession>>) {
    let longest_idle = by_id
        .iter()
        .min_by_key(|(_, session)| *lock(&session.last_used))
        .map(|(id, _)| id.clone());

    if let Some(id) = longest_idle
        && let Some(session) = by_id.remove(&id)
    {
        session.close("evicted at the limit of sessions");
    }
}
