//! Settings files that an agent merges key by key, and an `enabled` that any of them can set.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::bail;

use super::declaration::{self, Declaration};
use super::file::AgentFile;
use super::{AgentScan, SwitchRequest};
use crate::base::document::{Document, Member, Node, Report};
use crate::model::agent::{AgentItem, AgentScope, ItemState, ItemSwitch};

pub const ENABLED: &str = "enabled";

/// One of the files.
pub struct MergedFile {
    pub file: AgentFile,
    pub scope: AgentScope,

    /// A file wins over those of a lower rank.
    pub rank: usize,

    /// `None` if it is absent or broken.
    pub document: Option<Document>,
}

impl MergedFile {
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        self.document.as_ref()?.root.at(keys)
    }

    pub fn off_state(&self) -> ItemState {
        ItemState::Off {
            scope: self.scope,
            file: self.path().to_owned(),
        }
    }

    pub fn switch(&self) -> ItemSwitch {
        ItemSwitch::File(self.path().to_owned())
    }
}

/// What one file says under a key.
#[derive(Clone, Copy)]
pub struct EntryPart<'a> {
    pub source: &'a MergedFile,
    pub document: &'a Document,
    pub member: &'a Member,
}

impl<'a> EntryPart<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.member.value.get(key)
    }

    pub fn has_only(&self, keys: &[&str]) -> bool {
        let mut fields = self.member.value.members().iter();
        fields.all(|field| keys.contains(&field.key.as_str()))
    }

    /// Reads this part of a server's entry over what the weaker parts have given.
    pub fn read_into(
        &self,
        scan: &mut AgentScan<'_>,
        declaration: &mut Declaration,
        read_fields: impl FnOnce(&mut Report<'_>, &Node, &mut Declaration),
    ) {
        let outcome = scan
            .report(self.document)
            .entry(&self.member.key, |report| {
                let fields = report.object(self.member)?;
                read_fields(report, fields, declaration);
                Some(())
            });
        declaration.error = declaration.error.take().or(outcome.err());
    }

    /// A declaration at this place, with no field read yet.
    pub fn blank_declaration(&self) -> Declaration {
        Declaration {
            name: self.member.key.clone(),
            file: self.source.path().to_owned(),
            line: self.document.source.line_of(self.member.offset),
            ..Declaration::default()
        }
    }
}

/// What all the files say under a key, the weakest first.
#[derive(Default)]
pub struct MergedEntry<'a>(pub Vec<EntryPart<'a>>);

/// The entries of the object at `keys`, by name.
pub fn entries<'a>(
    scan: &mut AgentScan<'_>,
    files: &'a [MergedFile],
    keys: &[&str],
) -> BTreeMap<&'a str, MergedEntry<'a>> {
    let mut entries: BTreeMap<&str, MergedEntry<'_>> = BTreeMap::new();
    for source in files {
        let Some(document) = &source.document else {
            continue;
        };

        // The report borrows the scan, which the members outlive.
        if declaration::members_at(&mut scan.report(document), keys).is_empty() {
            continue;
        }
        for member in source.at(keys).map(Node::members).unwrap_or_default() {
            entries.entry(&member.key).or_default().0.push(EntryPart {
                source,
                document,
                member,
            });
        }
    }
    entries
}

impl<'a> MergedEntry<'a> {
    /// What the files say under one of its keys.
    pub fn child(&self, key: &str) -> Self {
        let narrow = |part: &EntryPart<'a>| {
            let member = part.member.value.member(key)?;
            Some(EntryPart { member, ..*part })
        };
        Self(self.0.iter().filter_map(narrow).collect())
    }

    pub fn part_in(&self, file: &MergedFile) -> Option<&EntryPart<'a>> {
        self.0.iter().find(|part| part.source.rank == file.rank)
    }

    pub fn flags(&self) -> MergedFlags<'a> {
        self.flags_by(|part| part.get(ENABLED)?.as_bool())
    }

    pub fn flags_by(&self, is_on: impl Fn(&EntryPart<'a>) -> Option<bool>) -> MergedFlags<'a> {
        let flag = |part: &EntryPart<'a>| {
            Some(FileFlag {
                source: part.source,
                is_on: is_on(part)?,
            })
        };
        MergedFlags(self.0.iter().filter_map(flag).collect())
    }
}

/// Adds variables or headers, each in the place of an earlier one of its name.
pub fn merge_pairs<T>(pairs: &mut Vec<(String, T)>, stronger: Vec<(String, T)>) {
    pairs.retain(|(name, _)| !stronger.iter().any(|(other, _)| other == name));
    pairs.extend(stronger);
}

#[derive(Clone, Copy)]
struct FileFlag<'a> {
    source: &'a MergedFile,
    is_on: bool,
}

/// The files that say whether a thing is on, the weakest first.
pub struct MergedFlags<'a>(Vec<FileFlag<'a>>);

/// What a file is to say of a thing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FlagChange {
    Off,

    /// Against a weaker file that has it off.
    On,

    /// It is on once this file no longer has it off.
    Lift,
}

impl<'a> MergedFlags<'a> {
    /// What the strongest file says.
    pub fn is_on(&self) -> Option<bool> {
        self.0.last().map(|flag| flag.is_on)
    }

    /// Gives its state and switch to an item that `declaring` declares.
    pub fn apply(&self, item: &mut AgentItem, declaring: &'a MergedFile) {
        match self.0.last() {
            Some(FileFlag {
                source,
                is_on: false,
            }) => {
                item.state = source.off_state();
                item.switch = source.switch();
            }
            _ => item.switch = self.deciding_file(declaring).switch(),
        }
    }

    fn deciding_file(&self, declaring: &'a MergedFile) -> &'a MergedFile {
        match self.0.last() {
            Some(flag) if flag.source.rank > declaring.rank => flag.source,
            _ => declaring,
        }
    }

    /// The files to write. `in_scope` is the one for the scope that was asked for.
    pub fn changes(
        &self,
        request: SwitchRequest,
        declaring: &'a MergedFile,
        in_scope: Option<&'a MergedFile>,
    ) -> anyhow::Result<Vec<(&'a MergedFile, FlagChange)>> {
        let Some(target) = in_scope else {
            if !request.is_on {
                return Ok(vec![(self.deciding_file(declaring), FlagChange::Off)]);
            }
            let off = self.0.iter().filter(|flag| !flag.is_on);
            return Ok(off.map(|flag| (flag.source, FlagChange::Lift)).collect());
        };

        // A project may differ from what the user has chosen for the rest.
        if let Some(last) = self.0.last()
            && target.scope != AgentScope::User
            && last.source.rank > target.rank
            && last.is_on != request.is_on
        {
            let path = last.source.path().display();
            bail!("{path} wins over the project's file; leave out --scope to switch it there");
        }

        let weaker = self.0.iter().rfind(|flag| flag.source.rank < target.rank);
        let own = self.0.iter().find(|flag| flag.source.rank == target.rank);
        let change = match (request.is_on, weaker, own) {
            (false, _, _) => FlagChange::Off,
            (true, Some(FileFlag { is_on: false, .. }), _) => FlagChange::On,
            (true, _, Some(FileFlag { is_on: false, .. })) => FlagChange::Lift,
            (true, _, _) => return Ok(Vec::new()),
        };
        Ok(vec![(target, change)])
    }
}
