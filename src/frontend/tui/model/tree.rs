//! The rows of the tree, after folding and filtering, and which of them is selected.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use tui_input::Input;

use super::cursor::Cursor;
use crate::base::diagnostic::Diagnostic;
use crate::model::outline::{Outline, ServerRow};
use crate::model::plugin::PluginState;
use crate::model::server::ServerOrigin;
use crate::model::snapshot::Snapshot;
use crate::model::workspace::CONFIG_FILE;

#[derive(Clone)]
pub enum Row {
    Plugin(usize),
    Server {
        at: usize,
        is_last: bool,
    },
    /// `config.json`, or another of the workspace's files that has a problem.
    File(PathBuf),
}

/// What a row is, whatever its place.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Identity {
    Plugin(String),
    Server(ServerOrigin, String),
    File(PathBuf),
}

impl Row {
    pub fn identity(&self, outline: &Outline) -> Identity {
        match self {
            Self::Plugin(at) => Identity::Plugin(outline.plugins[*at].info.name.clone()),
            Self::Server { at, .. } => Identity::Server(
                outline.servers[*at].origin.clone(),
                outline.servers[*at].key.clone(),
            ),
            Self::File(path) => Identity::File(path.clone()),
        }
    }

    /// Its servers in [`Outline::servers`].
    pub fn servers(&self, outline: &Outline) -> Range<usize> {
        match self {
            Self::Plugin(at) => outline.plugins[*at].servers.clone(),
            Self::Server { at, .. } => *at..at + 1,
            Self::File(path) if path.ends_with(CONFIG_FILE) => {
                outline.plugins.last().map_or(0, |last| last.servers.end)..outline.servers.len()
            }
            Self::File(_) => 0..0,
        }
    }
}

#[derive(Default)]
pub struct Tree {
    pub rows: Vec<Row>,
    pub cursor: Cursor,
    pub filter: Input,
    pub is_typing: bool,
    pub shows_problems_only: bool,
    pub folded: HashSet<Identity>,
    /// How many rows, shown or not, need the user.
    pub attention: usize,
    /// Each row's places in [`Outline::diagnostics`].
    diagnostics: HashMap<Identity, Vec<usize>>,
    identity: Option<Identity>,
}

impl Tree {
    pub fn selected(&self) -> Option<&Row> {
        self.rows.get(self.cursor.index)
    }

    pub fn is_narrowed(&self) -> bool {
        self.shows_problems_only || !self.filter.value().is_empty()
    }

    /// Notes which row is selected, so that the selection can follow it. True when that is another than before.
    pub fn note_selection(&mut self, outline: &Outline) -> bool {
        let identity = self.selected().map(|row| row.identity(outline));
        identity.is_some() && std::mem::replace(&mut self.identity, identity) != self.identity
    }

    pub fn select(&mut self, wanted: &Identity, outline: &Outline) {
        if let Some(index) = self
            .rows
            .iter()
            .position(|row| row.identity(outline) == *wanted)
        {
            self.cursor.index = index;
        }
    }

    pub fn diagnostics<'a>(
        &'a self,
        row: &Row,
        outline: &'a Outline,
    ) -> impl Iterator<Item = &'a Diagnostic> + use<'a> {
        self.diagnostics
            .get(&row.identity(outline))
            .into_iter()
            .flatten()
            .filter_map(|at| outline.diagnostics.get(*at))
    }

    pub fn rebuild(&mut self, snapshot: &Snapshot) {
        let outline = &snapshot.outline;
        self.index_diagnostics(outline);
        let mut files: BTreeSet<PathBuf> = outline
            .diagnostics
            .iter()
            .filter(|it| it.plugin.is_none())
            .map(|it| it.file.clone())
            .collect();
        files.extend(
            outline
                .servers
                .last()
                .filter(|last| last.origin == ServerOrigin::Workspace)
                .map(|last| last.file.clone()),
        );
        let (mut rows, mut attention) = (Vec::new(), 0);
        for head in (0..outline.plugins.len())
            .map(Row::Plugin)
            .chain(files.into_iter().map(Row::File))
        {
            let is_off = matches!(head, Row::Plugin(at) if outline.plugins[at].info.state == PluginState::Disabled);
            attention += usize::from(
                !is_off
                    && self
                        .diagnostics(&head, outline)
                        .any(|it| it.is_error() && it.server.is_none()),
            );
            attention += outline.servers[head.servers(outline)]
                .iter()
                .filter(|row| snapshot.needs_attention(row))
                .count();
            self.add_group(head, is_off, snapshot, &mut rows);
        }
        (self.rows, self.attention) = (rows, attention);
        self.cursor.index = self.cursor.index.min(self.rows.len().saturating_sub(1));
        if let Some(identity) = self.identity.clone() {
            self.select(&identity, outline);
        }
    }

    fn index_diagnostics(&mut self, outline: &Outline) {
        self.diagnostics.clear();
        for (at, diagnostic) in outline.diagnostics.iter().enumerate() {
            let head = diagnostic
                .plugin
                .clone()
                .map_or_else(|| Identity::File(diagnostic.file.clone()), Identity::Plugin);
            let server = diagnostic.server.clone().map(|key| {
                Identity::Server(
                    diagnostic
                        .plugin
                        .clone()
                        .map_or(ServerOrigin::Workspace, ServerOrigin::Plugin),
                    key,
                )
            });
            std::iter::once(head)
                .chain(server)
                .for_each(|identity| self.diagnostics.entry(identity).or_default().push(at));
        }
    }

    fn add_group(&self, head: Row, is_off: bool, snapshot: &Snapshot, rows: &mut Vec<Row>) {
        let outline = &snapshot.outline;
        let query = self.filter.value().to_lowercase();
        let has_query = |text: &dyn Fn() -> String| {
            query.is_empty() || {
                let text = text().to_lowercase();
                query.split_whitespace().all(|word| text.contains(word))
            }
        };
        let has_problem = |row: &Row| !is_off && self.diagnostics(row, outline).next().is_some();
        let head_matches = has_query(&|| match &head {
            Row::Plugin(at) => outline.plugins[*at].info.name.clone(),
            _ => CONFIG_FILE.to_owned(),
        });
        let is_shown = |at: &usize| {
            let server: &ServerRow = &outline.servers[*at];
            let is_unwell = || {
                snapshot.needs_attention(server)
                    || has_problem(&Row::Server {
                        at: *at,
                        is_last: false,
                    })
            };
            (head_matches
                || has_query(&|| format!("{} {}", server.id, snapshot.display_status(server))))
                && (!self.shows_problems_only || is_unwell())
        };
        let servers: Vec<usize> = head.servers(outline).filter(is_shown).collect();
        if servers.is_empty()
            && !(head_matches && (!self.shows_problems_only || has_problem(&head)))
        {
            return;
        }
        let is_folded = !self.is_narrowed() && self.folded.contains(&head.identity(outline));
        rows.push(head);
        rows.extend(servers.iter().filter(|_| !is_folded).map(|at| Row::Server {
            at: *at,
            is_last: Some(at) == servers.last(),
        }));
    }
}
