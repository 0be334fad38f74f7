//! Which prompt each public name stands for.

use std::collections::HashMap;

use super::Route;
use crate::model::catalog::name;
use crate::model::server::ServerId;

/// Only a server that keeps making up names gets this far. Then all are forgotten.
const MAX_NAMES: usize = 100_000;

#[derive(Default)]
pub struct PromptNames(HashMap<String, Route>);

impl PromptNames {
    /// Prompts are named like tools: always with their server's id.
    pub fn publish(&mut self, server: &ServerId, prompt: &str) -> String {
        if self.0.len() >= MAX_NAMES {
            tracing::warn!("forgot the names of prompts, of which there were too many");
            self.0.clear();
        }

        let route = Route::new(server, prompt);
        let mut candidate = name::qualified(server, prompt);
        let mut attempt = 0;
        while self.0.get(&candidate).is_some_and(|taken| *taken != route) {
            candidate = name::disambiguated(server, prompt, attempt);
            attempt += 1;
        }

        self.0.insert(candidate.clone(), route);
        candidate
    }

    pub fn find(&self, public_name: &str) -> Option<Route> {
        self.0.get(public_name).cloned()
    }
}
