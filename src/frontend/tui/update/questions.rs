//! The questions that a server asks during a call (MCP's elicitation).

use serde_json::json;

use crate::base::browser;
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::{AnswerSender, ConfirmedAction};
use crate::frontend::tui::model::form::{Form, Purpose};
use crate::model::call::Question;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::server::address::parse_url;

impl App {
    /// A server may ask the user to visit an address, or to fill in a form.
    pub(super) fn on_question(&mut self, question: Question) {
        let Some(dialog) = self.progress_dialog() else {
            return;
        };
        let Some(answers) = dialog.answers.clone() else {
            return;
        };
        if question.method != Question::ELICIT {
            let _ = answers.try_send(None);
            return;
        }

        let title = format!("{} asks", dialog.title);
        let message = question.params["message"].as_str().unwrap_or_default();
        let schema = &question.params["requestedSchema"];

        if let Some(address) = question.params["url"].as_str()
            && is_safe_to_open(address)
        {
            self.ask_to_open_address(title, message, address, answers);
        } else if schema.is_object() {
            let purpose = Purpose::Answer(answers);
            self.open_form(Form::new(title, message, schema.clone(), purpose));
        } else {
            let _ = answers.try_send(None);
        }
    }

    fn ask_to_open_address(
        &mut self,
        title: String,
        message: &str,
        address: &str,
        answers: AnswerSender,
    ) {
        let preview = vec![
            PreviewLine::new(PreviewMark::Plain, "Why", message),
            PreviewLine::new(PreviewMark::Plain, "Address", address),
        ];
        let question = "Open this address in your browser?".to_owned();
        let action = ConfirmedAction::OpenAddress {
            address: address.to_owned(),
            answers,
        };
        self.confirm(title, preview, question, action);
    }

    /// Without a browser, the address goes to the clipboard.
    pub(super) fn open_requested_address(&mut self, address: String, answers: &AnswerSender) {
        let _ = answers.try_send(Some(json!({ "action": "accept" })));

        if !browser::open(&address, self.backend.host()) {
            self.copy("the address", address);
        }
    }
}

/// The rules are those for a server's own URL, except that a page's address may have a fragment.
fn is_safe_to_open(address: &str) -> bool {
    let without_fragment = address.split('#').next().unwrap_or(address);
    let allows_plain_http = false;
    parse_url(without_fragment, allows_plain_http).is_ok()
}
