//! Which tool or prompt each short name stands for.

use std::collections::HashMap;

use super::Route;
use crate::model::catalog::short_name;
use crate::model::outline::Outline;

/// Only a server that keeps making up names gets this far. Then all are forgotten.
const MAX_NAMES: usize = 20_000;

#[derive(Default)]
pub struct ShortNames {
    names: HashMap<Route, String>,

    /// By the folded name, so that no two are the same to any agent.
    routes: HashMap<String, Route>,
}

impl ShortNames {
    /// The name of each. Which of two gets a contested one does not depend on their order.
    pub fn publish_all(&mut self, outline: &Outline, routes: Vec<Route>) -> Vec<String> {
        if self.names.len() >= MAX_NAMES {
            tracing::warn!("forgot the short names, of which there were too many");
            *self = Self::default();
        }

        let mut sorted: Vec<&Route> = routes.iter().collect();
        sorted.sort();
        for route in sorted {
            self.publish(outline, route);
        }

        let names = routes.iter().map(|route| self.publish(outline, route));
        names.collect()
    }

    pub fn find(&self, name: &str) -> Option<Route> {
        let route = self.routes.get(&short_name::folded(name))?;
        (self.names.get(route)? == name).then(|| route.clone())
    }

    fn publish(&mut self, outline: &Outline, route: &Route) -> String {
        if let Some(name) = self.names.get(route) {
            return name.clone();
        }

        let name = self.free_name(outline, route);
        self.routes.insert(short_name::folded(&name), route.clone());
        self.names.insert(route.clone(), name.clone());
        name
    }

    /// A name gives way to every server that is declared, so it is the same whichever of them run.
    fn free_name(&self, outline: &Outline, route: &Route) -> String {
        let Route {
            server,
            original_name,
        } = route;

        let mut candidate = short_name::usual(server, original_name);
        let ids = outline.servers.iter().map(|row| &row.id);
        if short_name::rightful_owner(&candidate, ids).is_some_and(|owner| owner != server) {
            candidate = short_name::tagged(server, original_name, 0);
        }

        let mut attempt = 0;
        while self.routes.contains_key(&short_name::folded(&candidate)) {
            candidate = short_name::tagged(server, original_name, attempt);
            attempt += 1;
        }
        candidate
    }
}
