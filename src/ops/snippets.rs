//! Adding servers that were pasted, or given with variables, with their secrets stored apart.

use std::path::PathBuf;

use super::credentials::{self, NewSecret};
use super::own_servers::{self, AddedServer};
use super::{Backend, OpError, OpResult};
use crate::model::credentials::SecretSlot;
use crate::model::install::{PreviewLine, PreviewMark};
use crate::model::outline::Outline;
use crate::model::server::{Blank, NewServer, ServerDraft};
use crate::model::workspace::{MCP_FILE, OwnServersFile};
use crate::sources::snippet::{self, KnownFolders, PastedServer};

pub use crate::sources::snippet::{MAX_BYTES, is_likely};

/// A draft that is ready to be written.
struct FilledDraft {
    server: NewServer,
    secrets: Vec<NewSecret>,
    warnings: Vec<String>,
}

pub fn read(backend: &Backend, text: &str) -> OpResult<Vec<ServerDraft>> {
    let pasted = snippet::read(text).map_err(OpError::invalid)?;
    pasted.into_iter().map(|it| lift(backend, it)).collect()
}

/// What the user sees before the servers go into that file.
pub fn preview(drafts: &[ServerDraft], file: OwnServersFile) -> Vec<PreviewLine> {
    let mut lines = Vec::new();
    for draft in drafts {
        lines.extend(draft.preview());

        let mut endpoint = draft.server.endpoint.clone();
        let words = endpoint.words_mut();
        for blank in draft.blanks.iter().filter(|it| !it.is_path) {
            let is_in_endpoint = words.iter().any(|it| it.contains(&blank.placeholder()));
            if is_in_endpoint && file == OwnServersFile::Mcp {
                let warning = format!("{} goes into {file}, which has no placeholders", blank.name);
                lines.push(PreviewLine::new(PreviewMark::Warning, "Plain", warning));
            }
        }
    }
    lines
}

/// Takes the secrets out of its variables or headers. Its command or URL stays as it was typed.
pub fn draft_of(backend: &Backend, mut server: NewServer) -> OpResult<ServerDraft> {
    let typed = server.endpoint.clone();
    server
        .endpoint
        .words_mut()
        .into_iter()
        .for_each(String::clear);

    let ignored = Vec::new();
    let mut draft = lift(backend, PastedServer { server, ignored })?;
    draft.server.endpoint = typed;
    Ok(draft)
}

fn lift(backend: &Backend, pasted: PastedServer) -> OpResult<ServerDraft> {
    let current = std::env::current_dir().unwrap_or(PathBuf::from("."));
    let folders = KnownFolders {
        home: &backend.host().home,
        current: &current,
    };
    snippet::lift(pasted, &folders).map_err(OpError::invalid)
}

pub fn is_taken(outline: &Outline, id: &str) -> bool {
    outline.own_servers().any(|row| row.id.as_str() == id)
}

/// Nothing is added unless each of them could be. A blank without a value is asked for later.
pub async fn add(backend: &Backend, drafts: Vec<ServerDraft>) -> OpResult<Vec<AddedServer>> {
    let outline = backend.outline().await?;
    let is_alone = drafts.len() == 1;

    let mut all_filled: Vec<FilledDraft> = Vec::new();
    for draft in drafts {
        let id = &draft.server.id;
        let is_repeated = all_filled.iter().any(|earlier| earlier.server.id == *id);

        // For one alone, the file that has the id says so.
        if !is_alone && (is_repeated || is_taken(&outline, id)) {
            let why = format!("the id `{id}` is taken, so none of the servers was added");
            return Err(OpError::failed(why));
        }

        let filled = fill(backend, draft, outline.own_servers_file)?;
        own_servers::check(filled.server.clone())?;
        all_filled.push(filled);
    }

    let mut all_added = Vec::new();
    for filled in all_filled {
        let mut added = own_servers::add(backend, filled.server).await?;
        added.warnings.extend(filled.warnings);
        if let Err(error) = store(backend, &added.id, filled.secrets).await {
            added
                .warnings
                .push(format!("its secrets are not stored: {error:#}"));
        }
        all_added.push(added);
    }
    Ok(all_added)
}

async fn store(backend: &Backend, id: &str, secrets: Vec<NewSecret>) -> OpResult<()> {
    if secrets.is_empty() {
        return Ok(());
    }

    let outline = backend.outline().await?;
    let row = super::names::find_server(&outline, id)?;
    credentials::store(backend, row, secrets).await.map(drop)
}

fn fill(backend: &Backend, draft: ServerDraft, file: OwnServersFile) -> OpResult<FilledDraft> {
    let mut filled = FilledDraft {
        server: draft.server,
        secrets: Vec::new(),
        warnings: Vec::new(),
    };

    let mut others = Vec::new();
    for blank in draft.blanks {
        match &blank.value {
            Some(path) if blank.is_path => {
                let path = backend.host().expand_home(path).display().to_string();
                for text in filled.server.texts_mut() {
                    *text = text.replace(&blank.placeholder(), &path);
                }
            }
            _ => others.push(blank),
        }
    }

    match file {
        OwnServersFile::Config => filled.keep_placeholders(others),
        OwnServersFile::Mcp => filled.remove_placeholders(&others)?,
    }
    Ok(filled)
}

impl FilledDraft {
    fn keep_placeholders(&mut self, blanks: Vec<Blank>) {
        for Blank { name, value, .. } in blanks {
            match value {
                Some(value) => self.secrets.push(NewSecret {
                    slot: SecretSlot::Variable(name),
                    value,
                }),
                None => self.note_missing(&name, ""),
            }
        }
    }

    /// `mcp.json` has no placeholders, so a whole variable or header is stored in place of each.
    fn remove_placeholders(&mut self, blanks: &[Blank]) -> OpResult<()> {
        let first_in = |text: &str| blanks.iter().find(|it| text.contains(&it.placeholder()));
        let filled = |text: &str| {
            blanks
                .iter()
                .try_fold(text.to_owned(), |text, blank| match &blank.value {
                    Some(value) => Some(text.replace(&blank.placeholder(), value)),
                    None => Some(text).filter(|it| !it.contains(&blank.placeholder())),
                })
        };

        for word in self.server.endpoint.words_mut() {
            if let Some(Blank { name, .. }) = first_in(word) {
                *word = filled(word).ok_or_else(|| {
                    OpError::Invalid(format!("it needs a value for {name}; fill that in first"))
                })?;
                self.warnings.push(format!(
                    "{name} is written in {MCP_FILE}, where a command or URL can have no secret"
                ));
            }
        }

        if self.server.cwd.take().is_some() {
            self.warnings
                .push(format!("its `cwd` is left out, since {MCP_FILE} has none"));
        }

        let is_local = self.server.endpoint.pick(true, false);
        for named in std::mem::take(&mut self.server.values) {
            if first_in(&named.value).is_none() {
                self.server.values.push(named);
            } else if let Some(value) = filled(&named.value) {
                let slot = if is_local {
                    SecretSlot::Variable
                } else {
                    SecretSlot::Header
                };
                let slot = slot(named.name);
                self.secrets.push(NewSecret { slot, value });
            } else {
                self.note_missing(&named.name, if is_local { "" } else { " --header" });
            }
        }
        Ok(())
    }

    fn note_missing(&mut self, name: &str, flag: &str) {
        let id = &self.server.id;
        self.warnings.push(format!(
            "{id} still needs {name}; `plugdeck secret set {id} {name}{flag}` gives it"
        ));
    }
}
