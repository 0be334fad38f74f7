//! The count of calls, in `usage/` in the state folder: a file of JSON lines per workspace.
//!
//! The first line is a header, and each other is a tally. Writers append under a lock, and one that
//! finds the file doubled merges its tallies into a new one. A line that a crash has cut short costs
//! only itself. Arguments and results never get here. All of it blocks.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::path::PathBuf;

use anyhow::ensure;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::disk::{self, Access};
use crate::base::document::Versioned;
use crate::base::host::Host;
use crate::base::text;
use crate::model::server::ServerId;
use crate::model::usage::{CallCounts, Day, KEPT_DAYS, day_of};
use crate::model::workspace::Workspace;

const FORMAT_VERSION: u32 = 1;

/// Beyond this, those that were used longest ago are dropped.
const MAX_TALLIES: usize = 5000;

/// A tool's name and an agent's are whatever a client sends.
const MAX_NAME_BYTES: usize = 200;

const MAX_HEADER_BYTES: u64 = 1024;

/// A smaller file is not worth merging.
const MIN_MERGED_BYTES: u64 = 128 << 10;

#[derive(Clone)]
pub struct UsageStore {
    folder: PathBuf,
    name: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct UsageHeader {
    version: u32,
    since: Timestamp,

    /// How much the tallies took when they were last merged.
    merged_bytes: u64,
}

/// One agent's calls of one tool.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageTally {
    pub server: ServerId,
    pub tool: String,
    agent: String,
    last_used: Timestamp,
    days: Vec<DayCount>,
}

/// The day, its calls, and how many of those failed. It is stored as a list, to be small.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct DayCount(Day, u64, u64);

#[derive(Default)]
pub struct UsageRecord {
    pub since: Option<Timestamp>,

    /// There may be several of one tool and agent.
    pub tallies: Vec<UsageTally>,
}

impl UsageTally {
    pub fn of_call(server: ServerId, tool: &str, agent: &str, has_failed: bool) -> Self {
        let now = Timestamp::now();
        Self {
            server,
            tool: text::clip(tool, MAX_NAME_BYTES).into_owned(),
            agent: text::clip(agent, MAX_NAME_BYTES).into_owned(),
            last_used: now,
            days: vec![DayCount(day_of(now), 1, has_failed.into())],
        }
    }

    /// Of the `days` that end with `today`.
    pub fn counts(&self, today: Day, days: u32) -> CallCounts {
        let mut counts = CallCounts {
            last_used: Some(self.last_used),
            by_day: vec![0; days as usize],
            ..CallCounts::default()
        };

        let first_day = today - Day::from(days) + 1;
        for &DayCount(day, calls, errors) in &self.days {
            let index = usize::try_from(day.saturating_sub(first_day)).ok();
            if let Some(of_day) = index.and_then(|index| counts.by_day.get_mut(index)) {
                *of_day = of_day.saturating_add(calls);
                counts.calls = counts.calls.saturating_add(calls);
                counts.errors = counts.errors.saturating_add(errors);
            }
        }

        if counts.calls > 0 {
            counts.by_agent.insert(self.agent.clone(), counts.calls);
        }
        counts
    }

    fn absorb(&mut self, other: &Self) {
        self.last_used = self.last_used.max(other.last_used);

        for &DayCount(day, calls, errors) in &other.days {
            match self.days.iter_mut().rfind(|known| known.0 == day) {
                Some(DayCount(_, known_calls, known_errors)) => {
                    *known_calls = known_calls.saturating_add(calls);
                    *known_errors = known_errors.saturating_add(errors);
                }
                None => self.days.push(DayCount(day, calls, errors)),
            }
        }
    }
}

impl UsageStore {
    pub fn of(workspace: &Workspace, host: &Host) -> Self {
        Self {
            folder: host.state_dir.join("usage"),
            name: workspace.state_name(),
        }
    }

    /// It needs no lock: a merge replaces the file whole.
    pub fn read(&self) -> anyhow::Result<UsageRecord> {
        let path = self.path();
        let content = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(UsageRecord::default()),
            other => other.map_err(disk::failed("read", &path))?,
        };

        let mut lines = content.split(|byte| *byte == b'\n').peekable();
        let header = self.parse_header(lines.peek().copied().unwrap_or_default())?;
        let tallies = lines.filter_map(|line| serde_json::from_slice(line).ok());
        Ok(UsageRecord {
            since: header.map(|header| header.since),
            tallies: tallies.collect(),
        })
    }

    pub fn add(&self, tallies: Vec<UsageTally>) -> anyhow::Result<()> {
        let _lock = self.lock()?;
        let path = self.path();

        if let Ok(mut file) = File::options().read(true).append(true).open(&path)
            && self.has_room(&file)?
        {
            let lines = to_lines(&merge(tallies))?;
            return file.write_all(&lines).map_err(disk::failed("write", &path));
        }

        let mut record = self.read()?;
        record.tallies.extend(tallies);
        self.replace(record)
    }

    pub fn clear(&self) -> anyhow::Result<()> {
        let _lock = self.lock()?;
        disk::remove(&self.path())
    }

    fn has_room(&self, file: &File) -> anyhow::Result<bool> {
        let mut first_line = Vec::new();
        BufReader::new(file.take(MAX_HEADER_BYTES)).read_until(b'\n', &mut first_line)?;
        let Some(header) = self.parse_header(&first_line)? else {
            return Ok(false);
        };

        let merged_bytes = header.merged_bytes.max(MIN_MERGED_BYTES);
        Ok(file.metadata()?.len() / 2 < merged_bytes)
    }

    fn replace(&self, record: UsageRecord) -> anyhow::Result<()> {
        let now = Timestamp::now();
        let kept_days = day_of(now) - Day::from(KEPT_DAYS) + 1..=day_of(now) + 1;

        let mut tallies = merge(record.tallies);
        tallies.sort_by_key(|tally| Reverse(tally.last_used));
        tallies.truncate(MAX_TALLIES);
        for tally in &mut tallies {
            tally.days.retain(|count| kept_days.contains(&count.0));
        }

        let lines = to_lines(&tallies)?;
        let mut content = serde_json::to_vec(&UsageHeader {
            version: FORMAT_VERSION,
            since: record.since.unwrap_or(now),
            merged_bytes: lines.len() as u64,
        })?;
        content.extend(lines);
        disk::replace(&self.path(), &content, Access::OwnerOnly)
    }

    /// `None` for one that is damaged.
    fn parse_header(&self, line: &[u8]) -> anyhow::Result<Option<UsageHeader>> {
        if let Ok(Versioned { version }) = serde_json::from_slice(line) {
            ensure!(
                version <= FORMAT_VERSION,
                "{} has format version {version}; upgrade plugdeck to use it",
                self.path().display()
            );
        }
        Ok(serde_json::from_slice(line).ok())
    }

    fn lock(&self) -> anyhow::Result<File> {
        disk::create_unversioned_folder(&self.folder)?;
        disk::lock(&self.path().with_extension("lock"))
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.jsonl", self.name))
    }
}

/// Leaves one tally for each tool and agent.
fn merge(tallies: Vec<UsageTally>) -> Vec<UsageTally> {
    let mut merged: BTreeMap<_, UsageTally> = BTreeMap::new();
    for tally in tallies {
        let key = (
            tally.server.clone(),
            tally.tool.clone(),
            tally.agent.clone(),
        );
        merged
            .entry(key)
            .and_modify(|known| known.absorb(&tally))
            .or_insert(tally);
    }
    merged.into_values().collect()
}

/// Each line begins with its break, so that it is whole even after one that was cut short.
fn to_lines(tallies: &[UsageTally]) -> anyhow::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for tally in tallies {
        lines.push(b'\n');
        serde_json::to_writer(&mut lines, tally)?;
    }
    Ok(lines)
}
