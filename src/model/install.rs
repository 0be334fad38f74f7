//! Where plugins come from, and what a user is shown before one is installed.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::plugin::PluginFormat;
use crate::base::redact;

const SHORT_COMMIT_LENGTH: usize = 12;

/// What is stored about an installed plugin. Its serde names, at every depth, are a file format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Of the first install: an update does not make a plugin younger.
    pub installed_at: Timestamp,

    #[serde(flatten)]
    pub release: Release,

    /// What `rollback` returns to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous: Option<Release>,
}

/// One installed version of a plugin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub source: InstallSource,

    /// The marketplace entry that named the source, as `name@marketplace`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listing: Option<String>,

    pub commit: Option<String>,

    /// Of the files as installed, to notice a new release and local edits.
    pub digest: String,

    /// Of the package folders that came with it, such as `node_modules`, which `digest` leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packages: Option<String>,
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(listing) = &self.listing {
            write!(formatter, "{listing}: ")?;
        }
        write!(formatter, "{}", self.source)?;
        if let Some(commit) = &self.commit {
            let short_commit = commit.get(..SHORT_COMMIT_LENGTH).unwrap_or(commit);
            write!(formatter, " at {short_commit}")?;
        }
        Ok(())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum InstallSource {
    Folder {
        path: PathBuf,
    },
    Link {
        path: PathBuf,
    },
    Git {
        url: String,
        #[serde(rename = "ref")]
        reference: Option<String>,
        subfolder: Option<String>,
    },

    /// One file on the web: a marketplace's.
    Download {
        url: String,
    },
}

impl InstallSource {
    pub fn is_on_this_machine(&self) -> bool {
        match self {
            Self::Folder { .. } | Self::Link { .. } => true,
            Self::Git { url, .. } => url.starts_with("file:") || Path::new(url).is_absolute(),
            Self::Download { .. } => false,
        }
    }
}

impl fmt::Display for InstallSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder { path } => write!(formatter, "{}", path.display()),
            Self::Link { path } => write!(formatter, "link to {}", path.display()),
            Self::Download { url } => formatter.write_str(&redact::url(url)),
            Self::Git {
                url,
                reference,
                subfolder,
            } => {
                formatter.write_str(&redact::url(url))?;
                if let Some(reference) = reference {
                    write!(formatter, "#{reference}")?;
                }
                if let Some(subfolder) = subfolder {
                    write!(formatter, " ({subfolder})")?;
                }
                Ok(())
            }
        }
    }
}

/// A plugin that a marketplace offers.
#[derive(Debug, Clone)]
pub struct Listing {
    pub name: String,

    /// A marketplace's name, or that of the agent that has the plugin installed.
    pub marketplace: String,

    pub description: String,
    pub version: Option<String>,

    /// Where to get it, or why it cannot be installed.
    pub source: Result<InstallSource, String>,

    /// `None` for a plugin that another agent has installed.
    pub entry: Option<MarketplaceEntry>,
}

/// What a marketplace says of a plugin, which may be all the manifest that it has. It is stored
/// with the plugin, so its serde names are a file format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MarketplaceEntry {
    /// That of the host whose marketplace it is. `None` when the file's place does not tell.
    pub format: Option<PluginFormat>,

    /// Whether the plugin's folder is the marketplace's own, which other entries may share.
    pub is_marketplace_root: bool,

    /// The entry's `strict`, and those of its keys that a manifest could have.
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

impl Listing {
    pub fn address(&self) -> String {
        format!("{}@{}", self.name, self.marketplace)
    }

    /// Whether each word of the query is in its name, marketplace or description.
    pub fn matches(&self, query: &str) -> bool {
        let text = format!("{} {}", self.address(), self.description).to_lowercase();
        let query = query.to_lowercase();
        query.split_whitespace().all(|word| text.contains(word))
    }
}

pub struct Marketplace {
    pub name: String,
    pub source: InstallSource,
    pub listings: anyhow::Result<Vec<Listing>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PreviewMark {
    Plain,
    Added,
    Removed,
    Warning,
}

/// One line of what a user is shown before an install or update.
#[derive(Debug, Clone)]
pub struct PreviewLine {
    pub mark: PreviewMark,
    pub label: &'static str,
    pub text: String,
}

impl PreviewLine {
    pub fn new(mark: PreviewMark, label: &'static str, text: impl Into<String>) -> Self {
        Self {
            mark,
            label,
            text: text.into(),
        }
    }

    pub fn sign(&self) -> char {
        match self.mark {
            PreviewMark::Plain => ' ',
            PreviewMark::Added => '+',
            PreviewMark::Removed => '-',
            PreviewMark::Warning => '!',
        }
    }
}

pub struct FetchedMarketplace {
    pub name: String,
    pub plugins: usize,
}

/// Everything that could be installed, from marketplaces and from other agents on this machine.
#[derive(Default)]
pub struct Installable {
    pub listings: Vec<Listing>,
    /// Why some marketplaces could not be read.
    pub errors: Vec<String>,
}
