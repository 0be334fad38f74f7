//! What can lie on top of the panes. Closing a dialog cancels the work that it holds.

use std::time::Instant;

use ratatui::text::Line;
use serde_json::Value;
use tokio::sync::mpsc;
use tui_input::Input;

use super::cursor::Cursor;
use super::form::Form;
use crate::frontend::tui::jobs::Job;
use crate::model::catalog::CatalogTool;
use crate::model::catalog::reply::{Body, Part, Progress};
use crate::model::install::{Listing, PreviewLine};
use crate::model::outline::ServerRow;
use crate::model::server::ServerId;
use crate::ops::credentials::Forget;
use crate::ops::installs::{FoundPlugin, Proposal, SeveralPlugins};

pub enum Dialog {
    Help(Cursor),
    Tool(CatalogTool, Cursor),
    Reader(Reader),
    Form(Box<Form>),
    Confirm(Confirm),
    Working(ProgressDialog),
    Sources(InstallDialog),
    SignIn(SignInDialog),
}

pub struct Reader {
    pub title: String,
    pub is_error: bool,
    pub parts: Vec<Part>,
    /// The whole result, when the parts came from one.
    pub json: Option<Value>,
    /// The name of the tool whose result it is.
    pub tool: Option<String>,
    pub cursor: Cursor,
    /// The lines for the width that they were wrapped to.
    pub layout: Option<(u16, Vec<Line<'static>>)>,
}

impl Reader {
    pub fn of_text(title: impl Into<String>, text: String) -> Self {
        let parts = vec![Part {
            heading: None,
            body: Body::Text(text),
        }];
        Self {
            title: title.into(),
            is_error: false,
            parts,
            json: None,
            tool: None,
            cursor: Cursor::default(),
            layout: None,
        }
    }

    pub fn text(&self) -> String {
        self.parts
            .iter()
            .map(|part| part.body.readable())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// Something of a result that can be saved.
#[derive(Clone)]
pub struct Attachment {
    pub label: String,
    pub extension: String,
    pub bytes: Vec<u8>,
}

pub struct Confirm {
    pub title: String,
    pub facts: Vec<PreviewLine>,
    pub question: String,
    pub cursor: Cursor,
    pub then: ConfirmedAction,
}

pub enum ConfirmedAction {
    Call(CatalogTool, Value),
    Place(Box<Proposal>),
    Remove(String),
    RemoveServer(ServerId),
    Forget {
        server: Box<ServerRow>,
        what: Forget,
    },
    /// A server's request to visit an address.
    Visit(String, mpsc::Sender<Option<Value>>),
}

pub struct ProgressDialog {
    pub title: String,
    pub status: String,
    pub progress: Option<Progress>,
    pub started: Instant,
    /// For a call, the way back for answers to its questions.
    pub answers: Option<mpsc::Sender<Option<Value>>>,
    pub tool: Option<String>,
    pub _job: Job,
}

#[derive(Default)]
pub struct InstallDialog {
    pub query: Input,
    pub cursor: Cursor,
    /// `None` while they are being read.
    pub listings: Option<Vec<Listing>>,
    pub faults: Vec<String>,
    /// Enter came before the listings, without which a name would be taken for a folder.
    pub is_enter_held: bool,
    /// When set, the choice is among these alone.
    pub within: Option<SeveralPlugins>,
    pub _job: Option<Job>,
}

pub enum InstallChoice<'a> {
    Typed(&'a str),
    Listed(&'a Listing),
    Found(&'a FoundPlugin),
}

impl InstallDialog {
    fn is_place(&self) -> bool {
        let query = self.query.value().trim();
        query.contains(['/', ':']) || query.starts_with(['.', '~'])
    }

    pub fn awaits_listings(&self) -> bool {
        self.listings.is_none() && self.within.is_none() && !self.is_place()
    }

    /// What was typed comes first when it reads as a path or an address.
    pub fn offered(&self) -> Vec<InstallChoice<'_>> {
        let query = self.query.value().trim();
        if let Some(several) = &self.within {
            let matches = |found: &&FoundPlugin| {
                found
                    .subfolder
                    .to_lowercase()
                    .contains(&query.to_lowercase())
            };
            return several
                .plugins
                .iter()
                .filter(matches)
                .map(InstallChoice::Found)
                .collect();
        }
        let mut listed: Vec<&Listing> = self
            .listings
            .iter()
            .flatten()
            .filter(|listing| listing.matches(query))
            .collect();
        listed.sort_by_key(|listing| !listing.name.contains(query));
        let typed = (self.is_place()
            || (self.listings.is_some() && listed.is_empty() && !query.is_empty()))
        .then_some(InstallChoice::Typed(query));
        typed
            .into_iter()
            .chain(listed.into_iter().map(InstallChoice::Listed))
            .collect()
    }
}

pub struct SignInDialog {
    pub server: Box<ServerRow>,
    /// `None` until the authorization server has been found.
    pub address: Option<String>,
    pub is_browser_open: bool,
    pub input: Input,
    pub paste: mpsc::Sender<String>,
    pub _job: Job,
}
