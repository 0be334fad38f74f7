//! Spawns a child in a session of its own, and signals it together with its descendants.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::num::NonZeroU64;
use std::sync::Arc;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Resource, Rlimit, Signal, setrlimit, setsid};

use super::Reaper;
use super::mark::Mark;
use super::tree::{self, Lineage};
use crate::base::process::leader::Leader;
use crate::base::process::watchdog::Registration;
use crate::base::process::{Descent, DetachedChildren, Pipes, ProgramCall};

/// A child and its descendants.
///
/// Dropping it kills the groups that it knows of. The watchdog ends any others when plugdeck exits.
pub struct Group {
    reaper: Arc<Reaper>,

    /// What the reaper and the watchdog know this group by.
    ticket: u32,

    /// `None` when descendants that leave the leader's group are to be left alone.
    mark: Option<Mark>,

    /// The leader's process group, and those that its descendants made. An id is dropped once its
    /// group is empty, because the system may then reuse it.
    group_ids: Vec<Pid>,
}

impl Group {
    pub fn spawn(
        call: &ProgramCall<'_>,
        detached: DetachedChildren,
        reaper: &Arc<Reaper>,
    ) -> io::Result<(Leader, Pipes, Self)> {
        let mark = match detached {
            DetachedChildren::End => Some(Mark::random()?),
            DetachedChildren::Keep => None,
        };
        let preparation = ChildPreparation {
            file_limit: reaper.raise_file_limit(),
            ticket: reaper.next_ticket(),
            watchdog: reaper.ensure_watchdog()?,
            mark,
        };

        // Made before the spawn, so that a failed spawn drops it and unregisters the ticket.
        let mut group = Self {
            reaper: Arc::clone(reaper),
            ticket: preparation.ticket,
            mark,
            group_ids: Vec::new(),
        };

        let (child, pipes) = spawn_prepared(call, preparation)?;
        if let Some(leader) = Pid::from_raw(child.pid as i32) {
            group.group_ids.push(leader);
            reaper.register(group.ticket, Lineage { leader, mark });
        }
        Ok((child, pipes, group))
    }

    pub fn inherit(descent: Descent, reaper: &Arc<Reaper>) -> io::Result<Self> {
        let leader = Pid::from_raw(descent.pid as i32).ok_or(io::ErrorKind::InvalidInput)?;
        let mark = descent.mark.map(Mark);
        let lineage = Lineage { leader, mark };

        let ticket = reaper.next_ticket();
        let registration = Registration::started(ticket, lineage);
        reaper
            .ensure_watchdog()?
            .as_ref()
            .write_all(&registration.to_bytes())?;
        reaper.register(ticket, lineage);

        Ok(Self {
            reaper: Arc::clone(reaper),
            ticket,
            mark,
            group_ids: vec![leader],
        })
    }

    pub fn mark(&self) -> Option<NonZeroU64> {
        Some(self.mark?.0)
    }

    pub fn disown(&mut self) {
        self.reaper.forget_mark(self.ticket);
        self.group_ids.clear();
    }

    /// From now on, leaves alone the descendants that are not in the leader's group.
    pub fn keep_detached_children(&mut self) {
        if self.mark.take().is_none() {
            return;
        }
        tracing::info!("sparing the descendants that have detached themselves");

        let leader = self.reaper.forget_mark(self.ticket);
        self.group_ids.retain(|id| Some(*id) == leader);
    }

    /// Finds descendants that left the leader's group. This works only while their parents live.
    pub fn track_descendants(&mut self) {
        if let [leader] = self.group_ids[..] {
            let mark = self.mark;
            self.group_ids = Lineage { leader, mark }.groups();
        }
    }

    /// Finds descendants by their mark, which works also after their parents have gone.
    pub async fn track_orphans(&mut self) {
        let Some(mark) = self.mark else {
            return;
        };

        let census = self.reaper.census().await;
        for group in census.groups_of(mark) {
            if !self.group_ids.contains(&group) {
                let group_id = group.as_raw_pid();
                tracing::info!(group_id, "found a descendant that had detached itself");
                self.group_ids.push(group);
            }
        }
    }

    pub fn terminate(&self) {
        tree::signal_groups(&self.group_ids, Signal::TERM);

        // A stopped process acts on nothing but KILL until it continues.
        tree::signal_groups(&self.group_ids, Signal::CONT);
    }

    pub fn kill(&self) {
        tree::signal_groups(&self.group_ids, Signal::KILL);
    }

    /// Whether every process is gone. It also forgets each group that has become empty.
    pub fn is_empty(&mut self) -> bool {
        self.group_ids.retain(|id| tree::group_exists(*id));
        self.group_ids.is_empty()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        self.reaper.unregister(self.ticket);
    }
}

fn spawn_prepared(
    call: &ProgramCall<'_>,
    preparation: ChildPreparation,
) -> io::Result<(Leader, Pipes)> {
    #[cfg(target_os = "linux")]
    if *super::vfork::IS_AVAILABLE {
        let (child, pipes) = super::vfork::spawn(call, &|| preparation.run())?;
        return Ok((child.into(), pipes));
    }

    let mut command = call.command();
    let kept_file = call.kept_file.map(File::try_clone).transpose()?;
    let prepare = move || {
        // Clearing the flag in the parent would give the file to other children too.
        if let Some(file) = &kept_file {
            fcntl_setfd(file, FdFlags::empty())?;
        }
        preparation.run()
    };

    // SAFETY: between fork and exec only async-signal-safe calls may run. The preparation makes
    // only bare system calls, with no allocation and no lock. The standard library has no safe way
    // to start a session.
    #[expect(unsafe_code)]
    unsafe {
        command.pre_exec(prepare);
    }
    Leader::of(command.spawn()?)
}

struct ChildPreparation {
    ticket: u32,
    mark: Option<Mark>,
    watchdog: Arc<PipeWriter>,
    file_limit: Rlimit,
}

impl ChildPreparation {
    /// Runs in the child, before its exec. It must not allocate, lock or log.
    fn run(&self) -> io::Result<()> {
        // A new session has no terminal, so `/dev/tty` cannot be opened.
        let leader = setsid()?;

        let mark = self.mark;
        if let Some(mark) = mark {
            mark.put_on_self();
        }

        // The child registers itself, which leaves no moment in which plugdeck's death would orphan it.
        let registration = Registration::started(self.ticket, Lineage { leader, mark });
        rustix::io::write(&self.watchdog, &registration.to_bytes())?;

        setrlimit(Resource::Nofile, self.file_limit)?;
        Ok(())
    }
}
