//! Finds each part a name in one agent's folder, without taking one from the user.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::rules;
use crate::model::agent::AgentName;
use crate::model::delivery::{PartKind, Remark, Rival};
use crate::sources::delivery::parts::Deliverable;
use crate::sources::delivery::survey::{PartFolder, comparable};

/// Twice this, and an extension, fit a file's name on any disk.
const MAX_NAME_CHARS: usize = 60;

/// A part that is switched on, and its plugin.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub plugin: &'a str,
    pub part: &'a Deliverable,
}

pub struct ChosenName {
    /// Relative to the folder.
    pub link: PathBuf,

    pub remark: Option<Remark>,
}

/// Hands out the names in one folder. The first to ask wins a name that only one can have.
pub struct Namer<'a> {
    agent: AgentName,
    folder: &'a PartFolder,

    /// The plugins that would have each link. It is the same for every agent, so that two which
    /// share a folder agree.
    claimants: HashMap<String, Vec<&'a str>>,

    /// The plugin behind each name that the agent goes by.
    holders: HashMap<&'a str, &'a str>,

    links: HashSet<String>,
}

impl<'a> Namer<'a> {
    pub fn new(agent: AgentName, folder: &'a PartFolder, candidates: &[Candidate<'a>]) -> Self {
        let mut claimants: HashMap<String, Vec<&str>> = HashMap::new();
        for candidate in candidates {
            let link = comparable(&candidate.plain_link());
            claimants.entry(link).or_default().push(candidate.plugin);
        }

        Self {
            agent,
            folder,
            claimants,
            holders: HashMap::new(),
            links: HashSet::new(),
        }
    }

    /// An error is who has the name instead.
    pub fn choose(&mut self, candidate: Candidate<'a>) -> Result<ChosenName, Rival> {
        let kind = candidate.part.kind;
        if kind == PartKind::Command {
            let link = self.claim(candidate.plain_link(), candidate)?;
            return Ok(ChosenName { link, remark: None });
        }

        let declared = candidate.part.field("name");
        if declared.is_some_and(|name| self.folder.names_in_readers.contains(name)) {
            return Err(Rival::User);
        }

        let name = rules::name_in(self.agent, candidate.part);
        let tells_apart = rules::tells_namesakes_apart(self.agent, kind);
        let rival = match self.rival_for_name(name, kind) {
            Some(rival) if !tells_apart => return Err(rival),
            rival => rival.or_else(|| self.rival_for_link(candidate)),
        };

        let link = match rival {
            Some(_) => candidate.prefixed_link(),
            None => candidate.plain_link(),
        };
        let link = self.claim(link, candidate)?;
        self.holders.entry(name).or_insert(candidate.plugin);

        // The other agents go by the front matter, so the link's name is nothing to them.
        let remark = rival.filter(|_| tells_apart).map(|rival| Remark::Renamed {
            to: link.display().to_string(),
            rival,
        });
        Ok(ChosenName { link, remark })
    }

    fn rival_for_name(&self, name: &str, kind: PartKind) -> Option<Rival> {
        if self.folder.own_names.contains(name) {
            return Some(Rival::User);
        }
        if rules::is_built_in(self.agent, kind, name) {
            return Some(Rival::Agent);
        }

        let holder = self.holders.get(name)?;
        Some(Rival::Plugin((*holder).to_owned()))
    }

    fn rival_for_link(&self, candidate: Candidate<'_>) -> Option<Rival> {
        let link = candidate.plain_link();
        if self.folder.is_taken(&link) {
            return Some(Rival::User);
        }

        let claimants = self.claimants.get(&comparable(&link))?;
        let other = claimants.iter().find(|&&other| other != candidate.plugin)?;
        Some(Rival::Plugin((*other).to_owned()))
    }

    fn claim(&mut self, link: PathBuf, candidate: Candidate<'_>) -> Result<PathBuf, Rival> {
        if self.folder.is_taken(&link) {
            return Err(Rival::User);
        }

        // A prefixed name may be another part's plain one.
        let key = comparable(&link);
        let claimants = self.claimants.get(&key).into_iter().flatten();
        let mut others = claimants.filter(|&&other| other != candidate.plugin);
        if let Some(other) = others.next() {
            return Err(Rival::Plugin((*other).to_owned()));
        }

        if !self.links.insert(key) {
            return Err(Rival::Plugin(candidate.plugin.to_owned()));
        }
        Ok(link)
    }
}

impl Candidate<'_> {
    /// A command is in a folder of its plugin's name, which makes it `/plugin:command`.
    pub fn plain_link(&self) -> PathBuf {
        let name = &self.part.name;
        if self.part.kind != PartKind::Command {
            return self.with_extension(file_name(name));
        }

        let mut link = PathBuf::from(file_name(self.plugin));
        for step in Path::new(name) {
            link.push(file_name(&step.to_string_lossy()));
        }
        self.with_extension(link)
    }

    fn prefixed_link(&self) -> PathBuf {
        let (plugin, name) = (file_name(self.plugin), file_name(&self.part.name));
        self.with_extension(format!("{plugin}-{name}"))
    }

    fn with_extension(&self, link: impl Into<PathBuf>) -> PathBuf {
        let mut link = link.into();
        if self.part.kind != PartKind::Skill {
            link.add_extension(self.part.path.extension().unwrap_or_default());
        }
        link
    }
}

/// A name may come from front matter, where it can be any text, `../..` too.
fn file_name(name: &str) -> String {
    let is_safe = |c: char| c.is_alphanumeric() || "-_.".contains(c);

    let mut safe = String::new();
    for c in name.chars().take(MAX_NAME_CHARS) {
        let would_hide = safe.is_empty() && c == '.';
        safe.push(if is_safe(c) && !would_hide { c } else { '-' });
    }
    safe
}
