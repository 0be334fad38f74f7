//! What declares a plugin's parts: its manifest, and the marketplace's entry that it came with.

use super::HostFormat;
use crate::base::diagnostic::Diagnostic;
use crate::base::document::Document;
use crate::sources::formats::HOSTS;
use crate::sources::formats::folder::Folder;

/// A [`MarketplaceEntry`](crate::model::install::MarketplaceEntry), which the installer leaves in
/// the folder of a plugin that needs it. There it follows its release through update and rollback.
pub const ENTRY_FILE: &str = ".plugdeck-entry.json";

pub struct KeptEntry {
    pub host: &'static HostFormat,
    pub document: Document,
}

impl KeptEntry {
    pub fn read(folder: &Folder, diagnostics: &mut Vec<Diagnostic>) -> Option<Self> {
        let document = folder.document_or_report(ENTRY_FILE, diagnostics)?;
        let format = document.root.text("format")?;
        let host = HOSTS
            .iter()
            .find(|host| host.format.to_string() == format)?;
        Some(Self { host, document })
    }

    pub fn stands_for_manifest(&self, folder: &Folder) -> bool {
        !self.host.manifest_paths.iter().any(|path| folder.has(path))
    }
}

#[derive(Clone, Copy)]
pub struct Declarations<'a> {
    pub host: &'static HostFormat,

    /// The entry itself, where the plugin has no manifest.
    pub manifest: &'a Document,

    entry: Option<&'a Document>,
}

impl<'a> Declarations<'a> {
    pub fn new(
        host: &'static HostFormat,
        manifest: &'a Document,
        entry: Option<&'a KeptEntry>,
    ) -> Self {
        let adds_to_manifest = |entry: &&KeptEntry| {
            entry.host.format == host.format && entry.document.path() != manifest.path()
        };
        Self {
            host,
            manifest,
            entry: entry.filter(adds_to_manifest).map(|entry| &entry.document),
        }
    }

    /// The documents that have `key`, the manifest first.
    pub fn having(self, key: &'a str) -> impl Iterator<Item = &'a Document> {
        let documents = [Some(self.manifest), self.entry].into_iter().flatten();
        documents.filter(move |document| document.root.get(key).is_some())
    }
}
