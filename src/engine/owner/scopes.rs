//! Gives each seat the outline of its own project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Owner;
use crate::engine::blocking::run_blocking;
use crate::model::outline::{Eligibility, Outline};
use crate::model::scope::ProjectRules;
use crate::model::server::ServerId;
use crate::model::visitor::Visitor;
use crate::plan;
use crate::runtime::supervisor::Input;
use crate::sources::project;

/// The rules of the projects that have a seat, by their folders.
#[derive(Default)]
pub struct ProjectScopes {
    rules: BTreeMap<PathBuf, Arc<ProjectRules>>,

    /// Those of a seat that is in no project.
    none: Arc<ProjectRules>,
}

/// What one seat gets of the workspace.
#[derive(Clone)]
pub struct SeatScope {
    pub outline: Arc<Outline>,

    /// The servers that may run, but not for this seat.
    pub withheld: BTreeSet<ServerId>,

    /// What it was made from.
    whole: Arc<Outline>,
    rules: Arc<ProjectRules>,
}

impl ProjectScopes {
    /// Takes in what has been read of a project.
    pub fn update(&mut self, folder: PathBuf, mut rules: ProjectRules) {
        let earlier = self.rules.get(&folder);

        // What the last good version switched off stays off. The yes to it has ended.
        if let Some(earlier) = earlier.filter(|it| rules.is_unreadable && !it.is_unreadable) {
            rules.roster = earlier.roster.clone();
            rules.roster.switches.retain(|_, is_on| !*is_on);
            rules.is_unreadable = false;
        }

        if earlier.is_none_or(|earlier| **earlier != rules) {
            self.rules.insert(folder, Arc::new(rules));
        }
    }

    fn of(&self, folder: Option<&Path>) -> &Arc<ProjectRules> {
        let rules = folder.and_then(|folder| self.rules.get(folder));
        rules.unwrap_or(&self.none)
    }
}

impl SeatScope {
    /// All of `outline`, until a project has its say.
    pub fn whole(outline: Arc<Outline>) -> Self {
        Self {
            whole: outline.clone(),
            outline,
            withheld: BTreeSet::new(),
            rules: Arc::default(),
        }
    }

    fn narrowed(whole: &Arc<Outline>, rules: &Arc<ProjectRules>) -> Self {
        let outline = plan::scope::apply(whole, rules);

        let mut withheld = BTreeSet::new();
        for (anywhere, here) in whole.servers.iter().zip(&outline.servers) {
            if anywhere.eligibility == Eligibility::Runnable
                && here.eligibility != Eligibility::Runnable
            {
                withheld.insert(here.id.clone());
            }
        }

        Self {
            outline,
            withheld,
            whole: whole.clone(),
            rules: rules.clone(),
        }
    }

    fn is_from(&self, whole: &Arc<Outline>, rules: &Arc<ProjectRules>) -> bool {
        Arc::ptr_eq(&self.whole, whole) && Arc::ptr_eq(&self.rules, rules)
    }
}

impl Owner {
    /// Reads the visitor's project's file, before it is shown or given anything.
    pub(super) async fn load_rules(&mut self, visitor: &Visitor) {
        let has_rules = self.is_of_workspace && visitor.loan.is_none();
        let Some(folder) = visitor.ruling_folder().filter(|_| has_rules) else {
            return;
        };

        let workspace = self.plan.outline.workspace.clone();
        let read = folder.to_owned();
        let rules = run_blocking(move || project::file::rules(&workspace, &read)).await;
        self.scopes.update(folder.to_owned(), rules);
    }

    /// Brings each seat's outline up to date, and has the files of their projects followed.
    pub(super) fn rescope(&mut self) {
        let whole = &self.plan.outline;
        let mut folders = BTreeSet::new();

        for seat in self.seats.values_mut() {
            if seat.visitor.loan.is_some() {
                continue;
            }

            let folder = seat.visitor.ruling_folder();
            let rules = self.scopes.of(folder);
            if !seat.scope.is_from(whole, rules) {
                seat.scope = SeatScope::narrowed(whole, rules);
            }
            folders.extend(folder.map(Path::to_owned));
        }

        self.scopes.rules.retain(|it, _| folders.contains(it));
        self.rescans
            .follow_projects(self.scopes.rules.keys().cloned().collect());
    }

    /// Stops what runs only for projects that have switched it off.
    pub(super) fn withdraw_the_withheld(&mut self) {
        for seat in self.seats.values() {
            for server in &seat.scope.withheld {
                let mut seats = self.seats.values();
                let is_wanted_elsewhere = seats.any(|other| {
                    other.visitor.covers(server) && !other.scope.withheld.contains(server)
                });

                self.supervisor.apply(Input::Withdraw {
                    server: server.clone(),
                    project: seat.starter.project.clone(),
                    is_wanted_elsewhere,
                });
            }
        }
    }
}
