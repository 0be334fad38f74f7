//! `y`: copying what is selected to the terminal's clipboard.

use super::ActionResult;
use crate::base::text;
use crate::frontend::tui::model::details::{Problem, Tab};
use crate::frontend::tui::model::{App, TerminalTask};
use crate::model::server::Transport;

impl App {
    /// `what` names the text in the message that follows, such as "the log".
    pub(super) fn copy(&mut self, what: &str, text: String) {
        let safe_text = text::block(&text).into_owned();
        self.terminal_task = Some(TerminalTask::Copy(safe_text));
        self.say(format!("Sent {what} to the terminal's clipboard."));
    }

    pub(super) fn copy_selection(&mut self) -> ActionResult {
        match self.details.tab {
            Tab::Log => self.copy_if_any("the log", Some(self.log_text())),
            Tab::Traffic => {
                let message = self.details.message().map(|entry| entry.text.clone());
                self.copy_if_any("the message", message)
            }
            Tab::Problems => self.copy_if_any("the problem", self.problem_text()),
            Tab::Overview | Tab::Tools | Tab::Browse => self.copy_from_row(),
        }
    }

    /// Copies why a server needs attention; or else its command or URL; or else the row's folder.
    fn copy_from_row(&mut self) -> ActionResult {
        if let Some(server) = self.server()
            && self.snapshot.needs_attention(server)
        {
            return self.copy_if_any("the reason", self.snapshot.reason(server));
        }

        if let Some(server) = self.selected_server() {
            let what = match server.transport {
                Some(Transport::Stdio) => "its command",
                _ => "its URL",
            };
            return self.copy_if_any(what, server.endpoint.clone());
        }

        if let Some(info) = self.agent_plugin().and_then(|plugin| plugin.info.as_ref()) {
            return self.copy_if_any("its folder's path", Some(info.path.display().to_string()));
        }
        if let Some(agent) = self.agent() {
            let file = match self.agent_item() {
                Some(item) => Some(item.file.as_path()),
                None => agent.files(&self.snapshot.outline).first().copied(),
            };
            let path = file.map(|file| file.display().to_string());
            return self.copy_if_any("its file's path", path);
        }

        let folder = match self.plugin() {
            Some(plugin) => &plugin.info.path,
            None => &self.snapshot.outline.workspace.root,
        };
        self.copy_if_any("its folder's path", Some(folder.display().to_string()))
    }

    fn copy_if_any(&mut self, what: &str, text: Option<String>) -> ActionResult {
        let text = text.unwrap_or_default();
        if text.is_empty() {
            return Err("There is nothing to copy here.".to_owned());
        }

        self.copy(what, text);
        Ok(())
    }

    fn log_text(&self) -> String {
        self.details
            .matching()
            .into_iter()
            .map(|entry| format!("{}  {}{}\n", entry.clock(), entry.source.tag(), entry.text))
            .collect()
    }

    fn problem_text(&self) -> Option<String> {
        match self.problems().get(self.details.cursor.index)? {
            Problem::Status(server) => self.snapshot.reason(server),
            Problem::File(diagnostic) => {
                let place = diagnostic.place(&self.snapshot.outline.workspace.root);
                Some(format!("{place}: {}", diagnostic.explain()))
            }
            Problem::Warning(warning) => Some(warning.clone()),
            Problem::Tool(malformed) => Some(format!("{}: {}", malformed.tool, malformed.reason)),
        }
    }
}
