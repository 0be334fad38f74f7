//! A plugin's folder, through which every file is reached, so that none outside it is read.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs::FileType;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Document, ReadError};
use crate::base::{contain, text};

pub struct Folder {
    pub path: PathBuf,
    resolved: OnceCell<PathBuf>,
    /// One listing answers most questions without another system call.
    top_level: BTreeMap<String, FileType>,
    subfolders_read: RefCell<Vec<PathBuf>>,
}

impl Folder {
    pub fn open(path: &Path, root: Option<PathBuf>) -> Result<Self, ReadError> {
        let listing = std::fs::read_dir(path).map_err(|error| {
            let message = format!("cannot read the folder: {}", text::cause(&error));
            let help = if path.is_symlink() {
                "point the link at the plugin, or remove it"
            } else {
                "check its permissions"
            };
            Diagnostic::error(Code::FileUnreadable, path, message, help)
        })?;
        let named = |entry: std::fs::DirEntry| {
            Some((
                entry.file_name().into_string().ok()?,
                entry.file_type().ok()?,
            ))
        };
        let top_level = listing.flatten().filter_map(named).collect();
        let resolved = root.map_or_else(OnceCell::new, OnceCell::from);
        Ok(Self {
            path: path.to_owned(),
            resolved,
            top_level,
            subfolders_read: RefCell::default(),
        })
    }

    /// The folder with its links resolved: `PLUGIN_ROOT`.
    pub fn root(&self) -> &Path {
        self.resolved
            .get_or_init(|| contain::resolve(&self.path).unwrap_or_else(|| self.path.clone()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.top_level.keys().map(String::as_str)
    }

    pub fn has(&self, relative: &str) -> bool {
        match relative.split_once('/') {
            None => self.top_level.contains_key(relative),
            Some((first, _)) => {
                self.top_level.contains_key(first)
                    && self.path.join(relative).symlink_metadata().is_ok()
            }
        }
    }

    /// The path of something in the plugin, unless a link or `..` takes it outside.
    pub fn reach(&self, relative: &str) -> Result<PathBuf, ReadError> {
        let path = self.path.join(relative);
        let is_plain = self
            .top_level
            .get(relative)
            .is_some_and(|kind| !kind.is_symlink());
        if is_plain || contain::resolve_within(&path, self.root()).is_some() {
            return Ok(path);
        }
        let message = format!("`{relative}` leads outside the plugin, so it is not read");
        Err(Box::new(Diagnostic::error(
            Code::PathEscapes,
            &path,
            message,
            "keep the real file inside the plugin",
        )))
    }

    /// `None` when there is no such file.
    pub fn document(&self, relative: &str) -> Option<Result<Document, ReadError>> {
        if !self.has(relative) {
            return None;
        }
        Some(self.reach(relative).and_then(|path| {
            if relative.contains('/') {
                self.subfolders_read
                    .borrow_mut()
                    .extend(path.parent().map(Path::to_owned));
            }
            Document::read(&path)
        }))
    }

    /// Like [`Self::document`], with a failure added to `diagnostics`.
    pub fn document_or_report(
        &self,
        relative: &str,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Document> {
        self.document(relative)?
            .map_err(|problem| diagnostics.push(*problem))
            .ok()
    }

    pub fn subfolders_read(&self) -> Vec<PathBuf> {
        self.subfolders_read.take()
    }
}
