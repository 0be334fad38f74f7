//! Opening a declaring file, or a form's values, in the user's editor.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use tempfile::TempPath;

use super::ActionResult;
use crate::base::document::Document;
use crate::base::text;
use crate::frontend::tui::jobs::JobEvent;
use crate::frontend::tui::model::details::{Problem, Tab};
use crate::frontend::tui::model::dialog::Dialog;
use crate::frontend::tui::model::form::Form;
use crate::frontend::tui::model::tree::Row;
use crate::frontend::tui::model::{App, EditRequest, TerminalTask};
use crate::model::catalog::reply;
use crate::model::outline::ServerRow;

struct EditTarget {
    file: PathBuf,
    line: Option<usize>,
}

impl EditTarget {
    fn whole_file(file: PathBuf) -> Self {
        Self { file, line: None }
    }

    fn declaration_of(server: &ServerRow) -> Self {
        Self {
            file: server.file.clone(),
            line: Some(server.line),
        }
    }
}

impl App {
    pub(super) fn edit_selection(&mut self) -> ActionResult {
        let target = self.problem_target().or_else(|| self.row_target());
        let EditTarget { file, line } = target.ok_or("It has no file to edit.")?;
        if !file.is_file() {
            let path = self.backend.host().abbreviate(&file);
            return Err(format!("There is no file to edit at {path}."));
        }

        self.terminal_task = Some(TerminalTask::Edit(EditRequest {
            file,
            line,
            draft: None,
        }));
        Ok(())
    }

    /// Where the selected problem is, or else the first problem of a plugin that is broken.
    fn problem_target(&self) -> Option<EditTarget> {
        let problems = self.problems();
        let is_broken = self
            .plugin()
            .is_some_and(|plugin| plugin.info.load_error.is_some());

        let problem = match problems.get(self.details.cursor.index) {
            Some(selected) if self.details.tab == Tab::Problems => selected,
            _ if is_broken => problems.first()?,
            _ => return None,
        };
        match problem {
            Problem::File(diagnostic) => Some(EditTarget {
                file: diagnostic.file.clone(),
                line: diagnostic.line,
            }),
            Problem::Status(server) => Some(EditTarget::declaration_of(server)),
            Problem::Tool(_) | Problem::Warning(_) => None,
        }
    }

    /// Where the selected row is declared. For a plugin, that is where its first server is.
    fn row_target(&self) -> Option<EditTarget> {
        if let Row::File(path) | Row::AgentFile { path, .. } = self.tree.selected()? {
            return Some(EditTarget::whole_file(path.clone()));
        }
        if let Some(Row::Agent(_)) = self.tree.selected() {
            let file = self
                .agent()?
                .files(&self.snapshot.outline)
                .into_iter()
                .next()?;
            return Some(EditTarget::whole_file(file.to_owned()));
        }
        if let Some(server) = self.servers().first() {
            return Some(EditTarget::declaration_of(server));
        }
        if let Some(skill) = self.plugin_skill() {
            return Some(EditTarget::whole_file(skill.file.clone()));
        }
        if let Some(item) = self.agent_item() {
            return Some(EditTarget::whole_file(item.file.clone()));
        }

        let plugin = &self.plugin()?.info;
        let manifest = plugin.manifest.as_deref().unwrap_or_default();
        Some(EditTarget::whole_file(plugin.path.join(manifest)))
    }

    /// Opens a form's values as JSON, in a temporary file.
    pub(super) fn edit_draft(&mut self, values: &Value) -> ActionResult {
        let draft = write_draft(values)
            .map_err(|error| format!("Cannot write a draft: {}.", text::cause(&error)))?;

        self.terminal_task = Some(TerminalTask::Edit(EditRequest {
            file: draft.to_path_buf(),
            line: None,
            draft: Some(draft),
        }));
        Ok(())
    }

    pub fn on_edited(&mut self, outcome: anyhow::Result<()>, draft: Option<TempPath>) {
        if let Err(error) = outcome {
            self.show_error(&error);
            return;
        }
        let Some(draft) = draft else {
            self.rescan(JobEvent::Done);
            return;
        };

        if let Some(Dialog::Form(form)) = self.dialogs.last_mut() {
            fill_from_draft(form, draft);
        }
    }
}

fn write_draft(values: &Value) -> io::Result<TempPath> {
    let mut file = tempfile::Builder::new()
        .prefix("arguments-")
        .suffix(".json")
        .tempfile()?;
    writeln!(file, "{}", reply::pretty(values))?;
    Ok(file.into_temp_path())
}

fn read_draft(path: &Path) -> anyhow::Result<Value> {
    let document = Document::read(path).map_err(|problem| problem.into_error())?;
    document.require_unique_keys()?;

    let values: Map<String, Value> = document.deserialize()?;
    Ok(Value::Object(values))
}

fn fill_from_draft(form: &mut Form, draft: TempPath) {
    match read_draft(&draft) {
        // The blanks of an unchanged draft were not typed by anyone, and must not become arguments.
        Ok(values) if values == form.draft() => {}
        Ok(values) => {
            form.fill(&values);
            form.validate();
        }
        Err(error) => {
            let mut message = format!("{error:#}");
            // The draft is kept, so that a typo does not cost what was written.
            if draft.keep().is_ok() {
                message += ". What you wrote stays in that file";
            }
            form.error = Some(message);
        }
    }
}
