//! The processes that agents themselves run for their servers, and those that were left behind.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::AgentName;
use crate::base::process::table::ProcessId;
use crate::model::server::ServerId;

/// Of the servers that have any.
pub type ProcessesByServer = BTreeMap<ServerId, ServerProcesses>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ServerProcesses {
    /// How many its agent runs, in every project.
    pub copies: usize,

    /// Of those copies, with their descendants.
    pub memory: Mebibytes,

    /// Another server of the agent has the same command, and counts the same copies.
    pub is_ambiguous: bool,

    /// Nothing shows who left them, so they are listed for each server that has their command.
    pub orphans: Vec<Orphan>,
}

/// A process with a server's command, whose parent is gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Orphan {
    pub id: ProcessId,

    /// With its descendants.
    pub memory: Mebibytes,
}

/// Rounded to two digits, so that it holds still while a server idles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Mebibytes(u64);

impl Mebibytes {
    pub fn rounded(bytes: u64) -> Self {
        let whole = bytes.div_ceil(1 << 20);
        let digits_dropped = whole.max(10).ilog10() - 1;

        let step = 10_u64.pow(digits_dropped);
        Self((whole + step / 2) / step * step)
    }
}

impl fmt::Display for Mebibytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} MiB", self.0)
    }
}

impl fmt::Display for Orphan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "pid {}, {}", self.id.pid, self.memory)
    }
}

/// "1 copy" or "2 copies".
pub fn count_copies(number: usize) -> String {
    match number {
        1 => "1 copy".to_owned(),
        _ => format!("{number} copies"),
    }
}

impl ServerProcesses {
    pub fn describe_copies(&self, agent: AgentName) -> Option<String> {
        if self.copies == 0 {
            return None;
        }

        let copies = count_copies(self.copies);
        let mut sentence = format!("{} runs {copies}, {}.", agent.title(), self.memory);
        if self.is_ambiguous {
            sentence.push_str(" That counts its other servers with the same command.");
        }
        Some(sentence)
    }
}

/// What came of ending orphans.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct OrphanReport {
    pub ended: usize,

    /// They had gone, or were no orphans any more, and got no signal.
    pub passed_over: usize,

    /// The pids of the processes, descendants too, that outlived SIGKILL.
    pub survivors: Vec<u32>,
}

impl fmt::Display for OrphanReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Ended {}", count_copies(self.ended))?;
        if self.passed_over > 0 {
            let passed_over = self.passed_over;
            write!(formatter, "; {passed_over} no longer left behind")?;
        }
        if !self.survivors.is_empty() {
            let pids = Vec::from_iter(self.survivors.iter().map(u32::to_string));
            write!(formatter, "; pid {} would not end", pids.join(", "))?;
        }
        formatter.write_str(".")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_keeps_two_digits() {
        let shown = |mebibytes: u64| Mebibytes::rounded(mebibytes << 20).0;
        assert_eq!(
            [0, 7, 99, 104, 307, 314, 1260].map(shown),
            [0, 7, 99, 100, 310, 310, 1300]
        );
        assert_eq!(Mebibytes::rounded(4096).to_string(), "1 MiB");
    }
}
