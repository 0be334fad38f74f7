//! A plugin's folder. Every file is read through it, so that none outside the plugin is read.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::document::{Document, ReadError};
use crate::base::{contain, text};

pub struct Folder {
    pub path: PathBuf,
    root: OnceCell<PathBuf>,

    /// One listing answers most questions without another system call.
    top_level: BTreeMap<String, FileType>,

    subfolders_read: RefCell<Vec<PathBuf>>,

    /// See [`Self::put_back`].
    cached_document: RefCell<Option<Document>>,
}

impl Folder {
    /// `root` is `path` with its links resolved, when the caller knows it.
    pub fn open(path: &Path, root: Option<PathBuf>) -> Result<Self, ReadError> {
        let listing = fs::read_dir(path).map_err(|error| unreadable_folder(path, &error))?;

        let mut top_level = BTreeMap::new();
        for entry in listing.flatten() {
            if let Ok(name) = entry.file_name().into_string()
                && let Ok(file_type) = entry.file_type()
            {
                top_level.insert(name, file_type);
            }
        }

        Ok(Self {
            path: path.to_owned(),
            root: root.map(OnceCell::from).unwrap_or_default(),
            top_level,
            subfolders_read: RefCell::default(),
            cached_document: RefCell::default(),
        })
    }

    /// The folder with its links resolved: `PLUGIN_ROOT`.
    pub fn root(&self) -> &Path {
        let resolve = || contain::resolve(&self.path).unwrap_or_else(|| self.path.clone());
        self.root.get_or_init(resolve)
    }

    /// The names at the top level, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.top_level.keys().map(String::as_str)
    }

    pub fn has(&self, relative: &str) -> bool {
        let Some((first, _)) = relative.split_once('/') else {
            return self.top_level.contains_key(relative);
        };
        self.top_level.contains_key(first) && self.path.join(relative).symlink_metadata().is_ok()
    }

    /// The path of something in the plugin, unless a link or `..` takes it outside.
    pub fn contained_path(&self, relative: &str) -> Result<PathBuf, ReadError> {
        let path = self.path.join(relative);
        let is_plain_child = self
            .top_level
            .get(relative)
            .is_some_and(|file_type| !file_type.is_symlink());
        if is_plain_child || contain::resolve_within(&path, self.root()).is_some() {
            return Ok(path);
        }

        let message = format!("`{relative}` leads outside the plugin, so it is not read");
        let help = "keep the real file inside the plugin";
        let error = Diagnostic::error(Code::PathEscapes, &path, message, help);
        Err(Box::new(error))
    }

    /// Reads a JSON file. `None` when there is no such file.
    pub fn document(&self, relative: &str) -> Option<Result<Document, ReadError>> {
        if !self.has(relative) {
            return None;
        }
        Some(self.read_document(relative))
    }

    /// Like [`Self::document`], with a failure added to `diagnostics`.
    pub fn document_or_report(
        &self,
        relative: &str,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Document> {
        match self.document(relative)? {
            Ok(document) => Some(document),
            Err(error) => {
                diagnostics.push(*error);
                None
            }
        }
    }

    /// Keeps a document that a later reader will ask for, so that it is not parsed twice.
    pub fn put_back(&self, document: Document) {
        self.cached_document.replace(Some(document));
    }

    /// The subfolders that documents were read from.
    pub fn into_subfolders_read(self) -> Vec<PathBuf> {
        self.subfolders_read.into_inner()
    }

    fn read_document(&self, relative: &str) -> Result<Document, ReadError> {
        let path = self.contained_path(relative)?;
        if relative.contains('/')
            && let Some(subfolder) = path.parent()
        {
            self.subfolders_read.borrow_mut().push(subfolder.to_owned());
        }

        let cached = self
            .cached_document
            .borrow_mut()
            .take_if(|document| document.path() == path);
        match cached {
            Some(document) => Ok(document),
            None => Document::read(&path),
        }
    }
}

fn unreadable_folder(path: &Path, error: &io::Error) -> Diagnostic {
    let message = format!("cannot read the folder: {}", text::cause(error));
    let help = if path.is_symlink() {
        "point the link at the plugin, or remove it"
    } else {
        "check its permissions"
    };
    Diagnostic::error(Code::FileUnreadable, path, message, help)
}
