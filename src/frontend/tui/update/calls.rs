//! Calling a tool, or sending a server another request, and showing the result.

use serde_json::Value;

use super::ActionResult;
use crate::base::text;
use crate::frontend::tui::jobs::{JobEvent, Reporter};
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{ConfirmedAction, Reader};
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::call::{CallNotification, CallRequest, Event, Outcome};
use crate::model::catalog::CatalogTool;
use crate::model::catalog::reply::Progress;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::server::ServerId;
use crate::ops::Exchange;
use crate::ops::calls::{self, Audience};

const MAX_PREVIEWED_ARGUMENT_BYTES: usize = 4000;

impl App {
    /// Opens the form for a tool's arguments, filled in as it was last time.
    pub(super) fn open_call(&mut self, tool: CatalogTool) -> ActionResult {
        if let Some(why) = tool.left_out {
            return Err(format!("It is left out: {why}."));
        }

        let last_arguments = self.last_arguments.get(&tool.name);
        let title = tool.name.clone();
        let description = tool.tool.description.clone();
        let schema = tool.tool.shown_definition()["inputSchema"].take();

        let mut form = Form::new(title, &description, schema, Purpose::Call(tool));
        if let Some(values) = last_arguments {
            form.fill(values);
        }
        self.open_form(form);
        Ok(())
    }

    pub(super) fn submit_call(&mut self, tool: CatalogTool, arguments: Value) {
        self.last_arguments
            .insert(tool.name.clone(), arguments.clone());

        if calls::needs_consent(&tool) {
            self.ask_to_call(tool, arguments);
        } else {
            self.call_tool(&tool, &arguments);
        }
    }

    fn ask_to_call(&mut self, tool: CatalogTool, arguments: Value) {
        let json = arguments.to_string();
        let shown = text::clip(&json, MAX_PREVIEWED_ARGUMENT_BYTES);

        self.confirm(
            tool.name.clone(),
            vec![PreviewLine::new(PreviewMark::Plain, "Arguments", shown)],
            format!("This is a {}-risk tool. Run it?", tool.risk.word()),
            ConfirmedAction::Call { tool, arguments },
        );
    }

    pub(super) fn call_tool(&mut self, tool: &CatalogTool, arguments: &Value) {
        let arguments = tool.tool.real_arguments(arguments.clone());
        let request = calls::tool_request(tool, &arguments);
        self.send_request(tool.name.clone(), tool.server.clone(), request);

        if let Some(dialog) = self.progress_dialog() {
            dialog.tool = Some(tool.name.clone());
        }
    }

    pub(super) fn send_request(&mut self, title: String, server: ServerId, request: CallRequest) {
        let engine = self.engines.of(&server);
        let exchange = calls::request(engine, server, request, Audience::Person);
        let answers = exchange.answers.clone();
        self.run_with_progress(title, "Waiting for the server", |reporter| {
            relay_events(exchange, reporter)
        });

        if let Some(dialog) = self.progress_dialog() {
            dialog.answers = Some(answers);
        }
    }

    pub(super) fn on_progress(&mut self, params: &Value) {
        if let Some(dialog) = self.progress_dialog() {
            dialog.progress = Some(Progress::of(params));
        }
    }

    pub(super) fn on_answered(&mut self, outcome: Outcome) {
        let Some(dialog) = self.close_progress_dialog() else {
            return;
        };
        let elapsed = text::duration(dialog.started.elapsed());
        let title = format!("{} · {elapsed}", dialog.title);

        let mut reader = match outcome {
            Ok(result) => Reader::of_result(title, result),
            Err(error) => Reader::of_error(title, text::sentence(&error.to_string())),
        };
        reader.tool = dialog.tool;
        self.open_reader(reader);
    }
}

/// Passes a request's progress and questions on to the screen, until it is answered.
async fn relay_events(mut exchange: Exchange, reporter: Reporter) -> JobEvent {
    loop {
        match exchange.next().await {
            Event::Notice(CallNotification::Progress(params)) => {
                reporter.send(JobEvent::Progress(params)).await;
            }
            Event::Question(question) => reporter.send(JobEvent::Question(question)).await,
            Event::Done(outcome) => return JobEvent::Answered(outcome),
            _ => {}
        }
    }
}
