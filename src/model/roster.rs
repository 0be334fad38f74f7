//! A set of plugins and switches as it travels between machines: a project's file, or an export.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use crate::model::install::{InstallSource, MarketplaceEntry, Release};
use crate::model::scope::Switchable;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Roster {
    /// Whether each thing that it names is to be on.
    pub switches: BTreeMap<Switchable, bool>,

    /// By plugin. One without a pin has to be installed some other way.
    pub pins: BTreeMap<String, Pin>,

    /// An export's: what is on only in the projects that name it.
    pub project_only: BTreeSet<Switchable>,
}

/// Where to get exactly the files of a plugin.
#[derive(Debug, Clone, PartialEq)]
pub struct Pin {
    pub origin: PinOrigin,

    /// The marketplace entry that named the source, as `name@marketplace`.
    pub listing: Option<String>,

    /// What that entry said of the plugin, where the plugin needs it to load.
    pub entry: Option<MarketplaceEntry>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum PinOrigin {
    Repository {
        url: String,

        /// What `update` follows from then on.
        reference: Option<String>,

        subfolder: Option<String>,
        commit: String,
    },

    /// A folder of the project itself, relative to the file, which its own commits pin.
    Folder(String),
}

/// One way in which this machine is not as a roster says.
#[derive(Debug, Clone, PartialEq)]
pub enum Difference {
    Missing(String),

    /// It is installed from another source, or at another commit.
    OtherRelease {
        plugin: String,
        installed: String,
        pinned: String,
    },

    Edited(String),

    /// The project's folder or the entry that it was installed from has changed since.
    Outdated(String),

    /// It is not here, and the roster does not say where to get it.
    Unobtainable(Switchable),

    /// The project wants it on, and the user's own switch wins.
    OffEverywhere(Switchable),

    Unagreed(Switchable),

    /// An export has it otherwise.
    OtherPosition {
        thing: Switchable,
        is_on: bool,
    },

    /// An export has it on in every project, or only in those that name it.
    OtherScope {
        thing: Switchable,
        is_project_only: bool,
    },
}

impl Roster {
    /// What it wants on.
    pub fn wanted(&self) -> impl Iterator<Item = &Switchable> {
        let switches = self.switches.iter();
        switches.filter_map(|(thing, is_on)| is_on.then_some(thing))
    }
}

impl Pin {
    /// Whether an installed release is this one. `folder` says where a folder of the project lies.
    pub fn is_met_by(&self, release: &Release, folder: &Path) -> bool {
        match (&self.origin, &release.source) {
            // The commit says what the files are, under whichever address they were fetched.
            (
                PinOrigin::Repository {
                    subfolder, commit, ..
                },
                InstallSource::Git {
                    subfolder: installed,
                    ..
                },
            ) => release.commit.as_ref() == Some(commit) && subfolder == installed,
            (
                PinOrigin::Folder(relative),
                InstallSource::Folder { path } | InstallSource::Link { path },
            ) => *path == folder.join(relative),
            _ => false,
        }
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            PinOrigin::Repository { url, commit, .. } => write!(formatter, "{url} at {commit:.12}"),
            PinOrigin::Folder(relative) => write!(formatter, "the project's folder {relative}"),
        }
    }
}

impl Difference {
    /// The plugin whose files have to be put in place, if that mends it.
    pub fn plugin_to_fetch(&self) -> Option<&str> {
        match self {
            Self::Missing(plugin)
            | Self::Edited(plugin)
            | Self::Outdated(plugin)
            | Self::OtherRelease { plugin, .. } => Some(plugin),
            _ => None,
        }
    }

    /// What the user has to do, where a sync does not mend it.
    pub fn remedy(&self) -> Option<String> {
        match self {
            Self::Unobtainable(Switchable::Server(id)) => {
                Some(format!("add it with `plugdeck mcp add {id}`"))
            }
            Self::Unobtainable(_) => Some("install it, or take it out of the file".to_owned()),
            Self::OffEverywhere(thing) => {
                let flag = match thing {
                    Switchable::Plugin(_) => String::new(),
                    other => format!("--{} ", other.kind()),
                };
                let address = thing.address();
                Some(format!(
                    "`plugdeck enable {flag}{address} --scope project` switches it on here"
                ))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(plugin) => write!(formatter, "the plugin `{plugin}` is not installed"),
            Self::OtherRelease {
                plugin,
                installed,
                pinned,
            } => write!(
                formatter,
                "the plugin `{plugin}` is {installed}, and the file pins {pinned}"
            ),
            Self::Edited(plugin) => write!(formatter, "the plugin `{plugin}` was edited here"),
            Self::Outdated(plugin) => write!(
                formatter,
                "the project has changed the plugin `{plugin}` since it was installed"
            ),
            Self::Unobtainable(thing) => write!(
                formatter,
                "{thing} is not here, and the file does not say where to get it"
            ),
            Self::OffEverywhere(thing) => write!(formatter, "{thing} is switched off everywhere"),
            Self::Unagreed(thing) => write!(formatter, "{thing} waits for your yes to be on here"),
            Self::OtherPosition { thing, is_on } => {
                let wanted = if *is_on { "on" } else { "off" };
                write!(formatter, "{thing} is to be switched {wanted}")
            }
            Self::OtherScope {
                thing,
                is_project_only,
            } => {
                let reach = match is_project_only {
                    true => "only in the projects that name it",
                    false => "in every project",
                };
                write!(formatter, "{thing} is to be on {reach}")
            }
        }
    }
}
