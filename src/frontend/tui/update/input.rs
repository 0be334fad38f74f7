//! Turns the terminal's events into actions, or into text for the input that has the focus.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind};
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};

use crate::frontend::tui::keys::{self, Mode};
use crate::frontend::tui::model::App;
use crate::frontend::tui::model::dialog::Dialog;

const MAX_PASTE_CHARACTERS: usize = 16 * 1024;

impl App {
    pub fn on_event(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key),
            Event::Paste(text) => self.on_paste(&text),
            Event::Mouse(mouse) if !self.is_quitting => self.on_mouse(mouse),
            _ => {}
        }
        self.follow_selection();
    }

    fn on_key(&mut self, key: KeyEvent) {
        // Lets a test see that a panic leaves neither a broken terminal nor a server.
        if cfg!(debug_assertions) && key.code == KeyCode::F(12) {
            panic!("F12 was pressed in a debug build");
        }

        self.flash = None;
        if let Some(action) = keys::action(key, self.mode()) {
            self.act(action);
        } else {
            let request = to_input_request(&Event::Key(key));
            self.type_in(request.as_slice());
        }
    }

    fn on_paste(&mut self, text: &str) {
        if self.takes_as_snippet(text) {
            return self.preview_snippet(text);
        }

        let requests: Vec<InputRequest> = text
            .trim_end_matches(['\r', '\n'])
            .chars()
            .take(MAX_PASTE_CHARACTERS)
            .map(|character| if character == '\r' { '\n' } else { character })
            .map(InputRequest::InsertChar)
            .collect();
        self.type_in(&requests);
    }

    fn type_in(&mut self, requests: &[InputRequest]) {
        if self.mode() != Mode::Typing {
            return;
        }

        if let Some(dialog) = self.dialogs.last_mut() {
            type_in_dialog(dialog, requests);
            self.follow_query_in_registry();
        } else if let Some(search) = &mut self.search {
            if edit(&mut search.query, requests) {
                search.run();
            }
        } else if self.tree.is_typing {
            if edit(&mut self.tree.filter, requests) {
                self.tree.refilter(&self.snapshot);
            }
        } else {
            edit(&mut self.details.log.query, requests);
            self.details.log.anchor = None;
            self.details.select(None);
        }
    }
}

fn type_in_dialog(dialog: &mut Dialog, requests: &[InputRequest]) {
    match dialog {
        Dialog::Form(form) => {
            let Some(field) = form.fields.get_mut(form.focus) else {
                return;
            };
            field.error = None;
            for request in requests {
                field.edit(*request);
            }
        }
        Dialog::SignIn(dialog) => {
            edit(&mut dialog.input, requests);
        }
        Dialog::Install(dialog) => {
            let has_changed = edit(&mut dialog.query, requests);
            if has_changed {
                dialog.cursor.index = 0;
            }
        }
        _ => {}
    }
}

/// Returns whether the text has changed, and not only the cursor.
fn edit(input: &mut Input, requests: &[InputRequest]) -> bool {
    let mut has_changed = false;
    for request in requests {
        if let Some(change) = input.handle(*request) {
            has_changed |= change.value;
        }
    }
    has_changed
}
