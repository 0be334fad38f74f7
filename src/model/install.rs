//! Where plugins come from, and what a user is shown before one is installed.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::outline::{Outline, PluginRow};
use super::plugin::PluginFormat;
use crate::base::redact;

const SHORT_COMMIT_LENGTH: usize = 12;

/// What stands before the name of a server of the MCP Registry, and for its marketplace.
pub const REGISTRY: &str = "registry";

/// The marketplaces that are suggested to a user who has none.
pub const WELL_KNOWN_MARKETPLACES: [KnownMarketplace; 3] = [
    KnownMarketplace {
        source: "anthropics/claude-plugins-official",
        description: "Claude Code's own marketplace",
    },
    KnownMarketplace {
        source: "openai/plugins",
        description: "Codex's own marketplace",
    },
    KnownMarketplace {
        source: "cursor/plugins",
        description: "Cursor's own marketplace",
    },
];

pub struct KnownMarketplace {
    pub source: &'static str,
    pub description: &'static str,
}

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

    /// One file on the web: a marketplace's, a bundle or a `server.json`.
    Download {
        url: String,
    },

    /// A server of the MCP Registry.
    Registry {
        name: String,

        /// `None` follows the latest.
        version: Option<String>,

        /// `None` takes the first that the server has.
        way: Option<RegistryWay>,
    },
}

/// How a server of the Registry is had. Those that need least on this machine come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RegistryWay {
    Npm,
    Pypi,
    Remote,
    Oci,
    Nuget,
    Mcpb,
}

impl RegistryWay {
    pub fn parse(word: &str) -> Option<Self> {
        serde_json::from_value(word.into()).ok()
    }

    /// By a package's `registryType`.
    pub fn of_package(registry_type: &str) -> Option<Self> {
        match registry_type {
            "docker" => Some(Self::Oci),
            _ => Self::parse(registry_type).filter(|way| *way != Self::Remote),
        }
    }
}

impl fmt::Display for RegistryWay {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl InstallSource {
    pub fn is_on_this_machine(&self) -> bool {
        match self {
            Self::Folder { .. } | Self::Link { .. } => true,
            Self::Git { url, .. } => url.starts_with("file:") || Path::new(url).is_absolute(),
            Self::Download { .. } | Self::Registry { .. } => false,
        }
    }
}

impl fmt::Display for InstallSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder { path } => write!(formatter, "{}", path.display()),
            Self::Link { path } => write!(formatter, "link to {}", path.display()),
            Self::Download { url } => formatter.write_str(&redact::url(url)),
            Self::Registry { name, version, way } => {
                write!(formatter, "{REGISTRY}:{name}")?;
                if let Some(version) = version {
                    write!(formatter, "@{version}")?;
                }
                if let Some(way) = way {
                    write!(formatter, "#{way}")?;
                }
                Ok(())
            }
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

    /// What is known to be in it without fetching it, such as "2 servers".
    pub contents: Vec<String>,

    /// `None` unless a marketplace lists it.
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
        match &self.source {
            Ok(source @ InstallSource::Registry { .. }) => source.to_string(),
            _ => format!("{}@{}", self.name, self.marketplace),
        }
    }

    /// The plugin that came from it, or that has its name.
    pub fn installed_as<'a>(&self, outline: &'a Outline) -> Option<&'a str> {
        let came_from_it = |plugin: &&PluginRow| {
            let source = plugin.record.as_ref().map(|it| &it.release.source);
            matches!(source, Some(InstallSource::Registry { name, .. }) if *name == self.name)
        };

        let plugin = outline.plugin(&self.name);
        let plugin = plugin.or_else(|| outline.plugins.iter().find(came_from_it))?;
        Some(&plugin.info.name)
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

/// What the MCP Registry has for a search.
#[derive(Default)]
pub struct RegistryFinds {
    pub listings: Vec<Listing>,

    /// Says that the list is old, or not whole.
    pub caveat: Option<String>,
}

/// Everything that could be installed, from marketplaces and from other agents on this machine.
#[derive(Default)]
pub struct Installable {
    pub listings: Vec<Listing>,
    /// Why some marketplaces could not be read.
    pub errors: Vec<String>,
}
