//! Moving around the tree, the details and the catalog.

use super::ActionResult;
use crate::frontend::tui::keys::{Action, Motion};
use crate::frontend::tui::model::details::{Problem, Tab};
use crate::frontend::tui::model::dialog::Dialog;
use crate::frontend::tui::model::search::Search;
use crate::frontend::tui::model::tree::Row;
use crate::frontend::tui::model::{App, Focus, TerminalTask};
use crate::model::server::Transport;
use crate::ops::connections::ConnectionChange;

impl App {
    pub(super) fn act_in_panes(&mut self, action: Action) -> ActionResult {
        if self.search.is_some() {
            return self.act_in_search(action);
        }
        if self.tree.is_typing || self.details.log.is_typing {
            self.act_in_filter(action);
            return Ok(());
        }
        let tab = Some(self.details.tab).filter(|_| self.focus == Focus::Details);
        match (action, tab) {
            (Action::Install, _) => self.open_install_dialog(),
            (Action::AddServer, _) => self.open_new_server(),
            (Action::AddMarketplace, _) => self.open_new_marketplace(),
            (Action::Catalog, _) | (Action::Filter, Some(Tab::Tools)) => {
                self.search = Some(Search::new(&self.snapshot.catalog))
            }
            (Action::Filter, Some(Tab::Log | Tab::Traffic)) => self.details.log.is_typing = true,
            (Action::Filter, _) => (self.focus, self.tree.is_typing) = (Focus::Tree, true),
            (Action::ProblemsOnly, _) => {
                (self.focus, self.tree.shows_problems_only) =
                    (Focus::Tree, !self.tree.shows_problems_only);
                self.tree.rebuild(&self.snapshot);
            }
            (Action::Back, Some(_)) if !self.details.log.query.value().is_empty() => {
                self.details.end_search()
            }
            (Action::Back | Action::Left | Action::OtherPane, Some(_)) => self.focus = Focus::Tree,
            (Action::Back, None) => {
                self.tree.filter.reset();
                self.tree.shows_problems_only = false;
                self.tree.rebuild(&self.snapshot);
            }
            _ if self.tree.selected().is_none() => {
                return Err("There is no row to act on.".to_owned());
            }
            (Action::Move(motion), None) => self.tree.cursor.go(motion, self.tree.rows.len()),
            (Action::Move(motion), Some(_)) => self.move_in_details(motion),
            (Action::Left, None) => self.fold(true),
            (Action::Right, None) => self.fold(false),
            // In a narrow window nothing shows which tab was left open.
            (Action::Enter, None) if self.areas.details.is_empty() => {
                self.show_tab(Tab::Overview);
                self.focus = Focus::Details;
            }
            (Action::Enter | Action::OtherPane, None) => self.focus = Focus::Details,
            (Action::NextTab | Action::PreviousTab | Action::Log | Action::Tools, _) => {
                self.change_tab(action)
            }
            (Action::Enter | Action::Right | Action::Toggle | Action::Copy, Some(Tab::Tools)) => {
                return self.act_on_tool(action);
            }
            (Action::Enter, Some(Tab::Browse)) => return self.read_selected(),
            (Action::Enter, Some(Tab::Traffic)) => return self.read_message(),
            (Action::Edit, _) | (Action::Enter, Some(Tab::Problems)) => return self.edit(),
            (Action::Copy, _) => return self.copy_selection(),
            (Action::Toggle, _) => return self.toggle(),
            (Action::Connect, _) => return self.change_connections(ConnectionChange::Connect),
            (Action::Disconnect, _) => {
                return self.change_connections(ConnectionChange::Disconnect);
            }
            (Action::Restart, _) => return self.change_connections(ConnectionChange::Restart),
            (Action::Forget, _) => return self.choose_what_to_forget(),
            (Action::Settings, _) => return self.open_settings(),
            (Action::SignIn, _) => return self.give_credentials(),
            (Action::Update, _) => return self.update_plugin(),
            (Action::RollBack, _) => return self.roll_back_plugin(),
            (Action::Remove, _) => return self.ask_to_remove(),
            _ => {}
        }
        Ok(())
    }

    fn ask_to_remove(&mut self) -> ActionResult {
        if let Some(plugin) = self.plugin() {
            self.ask_to_remove_plugin(plugin.info.clone());
            return Ok(());
        }

        let row = self
            .selected_server()
            .ok_or("Select a plugin, or one of your own servers.")?;
        self.ask_to_remove_server(row.clone());
        Ok(())
    }

    fn act_in_filter(&mut self, action: Action) {
        let is_tree = self.tree.is_typing;
        match action {
            Action::Move(motion) if is_tree => {
                return self.tree.cursor.go(motion, self.tree.rows.len());
            }
            Action::Move(motion) => return self.move_in_details(motion),
            Action::Back if is_tree => {
                self.tree.filter.reset();
                self.tree.rebuild(&self.snapshot);
            }
            Action::Back => self.details.end_search(),
            _ => {}
        }
        (self.tree.is_typing, self.details.log.is_typing) = (false, false);
    }

    fn act_in_search(&mut self, action: Action) -> ActionResult {
        let Some(search) = &mut self.search else {
            return Ok(());
        };
        match action {
            Action::Move(motion) => search.cursor.go(motion, search.matches.len()),
            Action::OtherPane | Action::Filter => search.is_typing = !search.is_typing,
            Action::Back | Action::Left | Action::Catalog => self.search = None,
            Action::Enter | Action::Right | Action::Toggle | Action::Copy => {
                return self.act_on_tool(action);
            }
            _ => return Err("That key is for the tree; esc goes back to it.".to_owned()),
        }
        Ok(())
    }

    fn act_on_tool(&mut self, action: Action) -> ActionResult {
        let item = self.tool().cloned().ok_or("There is no tool here.")?;
        match action {
            Action::Toggle => self.toggle_tool(item),
            Action::Copy => self.copy("its name", item.name),
            Action::Right => self.dialogs.push(Dialog::Tool(item, Default::default())),
            _ => return self.open_call(item),
        }
        Ok(())
    }

    fn change_tab(&mut self, action: Action) {
        let (at, count) = (self.details.tab as usize, Tab::ALL.len());
        self.show_tab(match action {
            Action::Log => Tab::Log,
            Action::Tools => Tab::Tools,
            Action::NextTab => Tab::ALL[(at + 1) % count],
            _ => Tab::ALL[(at + count - 1) % count],
        });
        // Beside the tree, tabs can be leafed through without leaving it.
        if matches!(action, Action::Log | Action::Tools) || self.areas.details.is_empty() {
            self.focus = Focus::Details;
        }
    }

    pub(super) fn show_tab(&mut self, tab: Tab) {
        if std::mem::replace(&mut self.details.tab, tab) != tab {
            (self.details.cursor, self.details.log) = Default::default();
        }
    }

    pub(super) fn move_in_details(&mut self, motion: Motion) {
        let length = match self.details.tab {
            Tab::Overview => usize::MAX,
            Tab::Tools => self.tools().len(),
            Tab::Problems => self.problems().len(),
            Tab::Browse => self.readables().len(),
            Tab::Traffic => self.details.matching().len(),
            Tab::Log => {
                let (log, page) = (
                    &mut self.details.log,
                    self.details.cursor.area.height as isize - 1,
                );
                match motion {
                    Motion::Up => log.pending_scroll += 1,
                    Motion::Down => log.pending_scroll -= 1,
                    Motion::PageUp => log.pending_scroll += page,
                    Motion::PageDown => log.pending_scroll -= page,
                    Motion::First => (log.anchor, log.pending_scroll) = (Some((0, 0)), 0),
                    Motion::Last => (log.anchor, log.pending_scroll) = (None, 0),
                }
                return;
            }
        };
        self.details.cursor.go(motion, length);
    }

    /// On a server, folding goes up to its plugin.
    fn fold(&mut self, folds: bool) {
        let tree = &mut self.tree;
        let Some(head) = tree.rows[..=tree.cursor.index]
            .iter()
            .rposition(|row| !matches!(row, Row::Server { .. }))
        else {
            return;
        };
        let identity = tree.rows[head].identity(&self.snapshot.outline);
        if folds {
            tree.cursor.index = head;
            tree.note_selection(&self.snapshot.outline);
            tree.folded.insert(identity);
        } else {
            tree.folded.remove(&identity);
        }
        tree.rebuild(&self.snapshot);
    }

    fn edit(&mut self) -> ActionResult {
        let problems = self.problems();
        let has_fault = self
            .plugin()
            .is_some_and(|plugin| plugin.info.fault.is_some());
        let problem = problems
            .get(self.details.cursor.index)
            .filter(|_| self.details.tab == Tab::Problems);
        let (file, line) = match (
            problem.or(problems.first().filter(|_| has_fault)),
            self.tree.selected(),
            self.plugin(),
        ) {
            (Some(Problem::File(diagnostic)), ..) => (diagnostic.file.clone(), diagnostic.line),
            (Some(Problem::Status(row)), ..) => (row.file.clone(), Some(row.line)),
            (_, Some(Row::File(path)), _) => (path.clone(), None),
            (_, Some(Row::Plugin(_)), Some(plugin)) if plugin.servers.is_empty() => (
                plugin
                    .info
                    .path
                    .join(plugin.info.manifest.as_deref().unwrap_or_default()),
                None,
            ),
            _ => self
                .servers()
                .first()
                .map(|row| (row.file.clone(), Some(row.line)))
                .unwrap_or_default(),
        };
        if !file.is_file() {
            return Err(format!(
                "There is no file to edit at {}.",
                self.backend.host().abbreviate(&file)
            ));
        }
        self.terminal_task = Some(TerminalTask::Edit {
            file,
            line,
            draft: None,
        });
        Ok(())
    }

    fn copy_selection(&mut self) -> ActionResult {
        let root = &self.snapshot.outline.workspace.root;
        let (what, text) = match (self.details.tab, self.server()) {
            (Tab::Log, _) => {
                let lines = self
                    .details
                    .matching()
                    .into_iter()
                    .map(|it| format!("{}  {}{}\n", it.clock(), it.source.tag(), it.text));
                ("the log", Some(lines.collect()))
            }
            (Tab::Traffic, _) => (
                "the message",
                self.details.message().map(|entry| entry.text.clone()),
            ),
            (Tab::Problems, _) => {
                let text = self
                    .problems()
                    .get(self.details.cursor.index)
                    .and_then(|problem| match problem {
                        Problem::Status(row) => self.snapshot.reason(row),
                        Problem::File(diagnostic) => Some(format!(
                            "{}: {}",
                            diagnostic.place(root),
                            diagnostic.explain()
                        )),
                        Problem::Tool(malformed) => {
                            Some(format!("{}: {}", malformed.tool, malformed.reason))
                        }
                    });
                ("the problem", text)
            }
            (_, Some(row)) if self.snapshot.needs_attention(row) => {
                ("the reason", self.snapshot.reason(row))
            }
            (_, Some(row)) if matches!(self.tree.selected(), Some(Row::Server { .. })) => (
                if row.transport == Some(Transport::Stdio) {
                    "its command"
                } else {
                    "its URL"
                },
                row.endpoint.clone(),
            ),
            _ => (
                "its folder's path",
                Some(
                    self.plugin()
                        .map_or(root, |plugin| &plugin.info.path)
                        .display()
                        .to_string(),
                ),
            ),
        };
        self.copy(
            what,
            text.filter(|text| !text.is_empty())
                .ok_or("There is nothing to copy here.")?,
        );
        Ok(())
    }
}
