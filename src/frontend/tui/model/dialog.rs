//! The dialogs that can lie on top of the panes. Closing one cancels the job that it holds.

use std::collections::BTreeSet;
use std::time::Instant;

use ratatui::text::Line;
use serde_json::Value;
use tokio::sync::mpsc;
use tui_input::Input;

use super::cursor::Cursor;
use super::form::Form;
use super::install::InstallDialog;
use crate::base::process::table::ProcessId;
use crate::frontend::tui::jobs::Job;
use crate::frontend::tui::keys::Mode;
use crate::model::agent::ItemId;
use crate::model::agent::{AdoptionPreview, AgentName};
use crate::model::catalog::CatalogTool;
use crate::model::catalog::reply::{self, Body, Part, Progress};
use crate::model::install::PreviewLine;
use crate::model::outline::ServerRow;
use crate::model::server::{ServerDraft, ServerId};
use crate::ops::agents::links::LinkProposal;
use crate::ops::connections::ConnectionChange;
use crate::ops::credentials::Forget;
use crate::ops::installs::Proposal;
use crate::ops::review::ToolReview;
use crate::ops::sync::SyncProposal;

/// Carries the answer to a server's question back to the call. `None` says that there is none.
pub type AnswerSender = mpsc::Sender<Option<Value>>;

pub enum Dialog {
    Help(Cursor),
    Tool(CatalogTool, Cursor),
    Reader(Reader),
    Form(Box<Form>),
    Confirm(Confirm),
    Progress(ProgressDialog),
    Install(InstallDialog),
    SignIn(SignInDialog),
}

impl Dialog {
    pub fn mode(&self) -> Mode {
        match self {
            Self::Form(_) | Self::Install(_) | Self::SignIn(_) => Mode::Typing,
            Self::Confirm(_) => Mode::Confirming,
            Self::Help(_) | Self::Tool(..) | Self::Reader(_) | Self::Progress(_) => Mode::Browsing,
        }
    }
}

/// Shows a result, an error or another long text.
#[derive(Default)]
pub struct Reader {
    pub title: String,
    pub is_error: bool,
    pub parts: Vec<Part>,

    /// The whole result, when the parts came from one.
    pub json: Option<Value>,

    /// What to suggest for saving it, if not `result`.
    pub file_name: Option<&'static str>,

    /// The name of the tool whose result it is.
    pub tool: Option<String>,

    pub cursor: Cursor,

    /// The parts as they were last drawn.
    pub wrapped: Option<WrappedText>,
}

pub struct WrappedText {
    pub width: u16,
    pub lines: Vec<Line<'static>>,
}

impl Reader {
    pub fn of_text(title: impl Into<String>, text: String) -> Self {
        let part = Part {
            heading: None,
            body: Body::Text(text),
        };
        Self {
            title: title.into(),
            parts: vec![part],
            ..Self::default()
        }
    }

    pub fn of_error(title: String, text: String) -> Self {
        Self {
            is_error: true,
            ..Self::of_text(title, text)
        }
    }

    /// Shows what a server answered to a request.
    pub fn of_result(title: String, result: Value) -> Self {
        Self {
            title,
            is_error: result["isError"] == true,
            parts: reply::parts(&result),
            json: Some(result),
            ..Self::default()
        }
    }

    pub fn text(&self) -> String {
        let texts: Vec<_> = self.parts.iter().map(|part| part.body.readable()).collect();
        texts.join("\n")
    }
}

/// Something of a result that can be saved.
#[derive(Clone)]
pub struct Attachment {
    pub label: String,
    pub extension: String,
    pub bytes: Vec<u8>,
}

/// Shows what would happen, and asks for a yes or a no.
pub struct Confirm {
    pub title: String,
    pub preview: Vec<PreviewLine>,
    pub question: String,
    pub cursor: Cursor,
    pub action: ConfirmedAction,
}

impl Confirm {
    /// What a third answer does, if there is one.
    pub fn other_answer(&self) -> Option<&'static str> {
        match &self.action {
            ConfirmedAction::RemovePlugin(_) => Some("yes, and delete its data"),
            ConfirmedAction::AcceptProposal(proposal) if !proposal.replaces() => {
                Some("yes, for this project only")
            }
            _ => None,
        }
    }
}

/// What a yes does.
pub enum ConfirmedAction {
    Call {
        tool: CatalogTool,
        arguments: Value,
    },

    /// Install, update or roll back a plugin.
    AcceptProposal(Box<Proposal>),

    Sync(Box<SyncProposal>),
    AcceptTools(Vec<ToolReview>),
    BlockTools(Vec<CatalogTool>),

    AddServers(Vec<ServerDraft>),
    KeepSecrets(Vec<ServerRow>),

    RemovePlugin(String),
    RemoveServer(ServerId),
    RemoveFromAgent(ItemId),
    Link(Box<LinkProposal>),

    Adopt {
        agent: AgentName,
        preview: AdoptionPreview,
    },
    HandBack {
        agent: AgentName,
        server: String,
    },

    /// Approve those of an agent's servers that wait for it, and start a copy of each.
    StartCopies {
        rows: Vec<ServerRow>,
        change: ConnectionChange,
    },

    Forget {
        server: Box<ServerRow>,
        what: Forget,
    },

    AllowHelper(Box<ServerRow>),
    EndOrphans(BTreeSet<ProcessId>),

    /// Open an address in the browser, at a server's request.
    OpenAddress {
        address: String,
        answers: AnswerSender,
    },
}

/// Waits for a job.
pub struct ProgressDialog {
    pub title: String,
    pub status: String,
    pub progress: Option<Progress>,
    pub started: Instant,

    /// Set when the job is a request to a server, which may ask questions.
    pub answers: Option<AnswerSender>,

    /// The name of the tool that is being called.
    pub tool: Option<String>,

    /// The work cannot be cancelled, and goes on when this is closed.
    pub outlives_dialog: bool,

    pub _job: Job,
}

/// Waits while the user signs in to a remote server.
pub struct SignInDialog {
    pub server: Box<ServerRow>,

    /// `None` until the authorization server has been found.
    pub address: Option<String>,

    pub is_browser_open: bool,
    pub input: Input,

    /// Hands the job a redirect address that the user has pasted.
    pub paste: mpsc::Sender<String>,

    pub _job: Job,
}
