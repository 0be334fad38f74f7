//! The only code that changes `plugins/`. One rename decides each change; a note written before it lets the next
//! command finish or undo whatever a kill interrupts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Context as _;
use serde::{Deserialize, Serialize};

use super::files::{self, VELLUM_USER_DATA};
use crate::auth::Vault;
use crate::disk::{self, Access, failed};
use crate::host::Host;
use crate::plugin::SENTINEL;
use crate::workspace::Workspace;
use crate::workspace::records::{Record, Records};

/// Where a removed `vellum` plugin's own data waits for its return, inside its folder in `plugin-data/`.
const KEPT: &str = ".kept-from-plugin";

#[derive(Serialize, Deserialize)]
struct Pending {
    name: String,
    /// Whether the plugin's folder holds data of its user's.
    holds_user_data: bool,
    change: Change,
}

#[derive(Serialize, Deserialize)]
enum Change {
    /// `incoming` is relative to the private folder. After the swap, the old version lies there.
    Place {
        incoming: PathBuf,
        identity: u64,
        record: Box<Record>,
    },
    Remove {
        purges: bool,
    },
}

/// A folder in which a release is prepared. While its lock is held, no other process clears it away.
pub struct Stage {
    folder: tempfile::TempDir,
    _lock: File,
}

impl Stage {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Holds the workspace's install lock.
pub struct Transaction<'a> {
    workspace: &'a Workspace,
    host: &'a Host,
    _lock: File,
}

impl<'a> Transaction<'a> {
    pub fn begin(workspace: &'a Workspace, host: &'a Host) -> anyhow::Result<Self> {
        let transaction = Self { workspace, host, _lock: workspace.lock("install")? };
        transaction.recover()?;
        Ok(transaction)
    }

    /// Clears up after a killed command, if there was one and nothing else is at work.
    pub fn tidy(workspace: &'a Workspace, host: &'a Host) -> anyhow::Result<()> {
        let private = workspace.private_dir();
        if private.join("pending.json").exists()
            || fs::read_dir(private.join("staging")).is_ok_and(|mut it| it.next().is_some())
        {
            let lock = disk::lock_file(&private.join("install.lock"))?;
            if lock.try_lock().is_ok() {
                Self { workspace, host, _lock: lock }.recover()?;
            }
        }
        Ok(())
    }

    pub fn stage(&self) -> anyhow::Result<Stage> {
        let staging = self.private("staging");
        disk::create_folder(&staging, Access::Usual)?;
        let folder = tempfile::tempdir_in(&staging).map_err(failed("write in", &staging))?;
        self.step();
        Ok(Stage { _lock: disk::lock(&folder.path().join("lock"))?, folder })
    }

    pub fn previous(&self, name: &str) -> PathBuf {
        self.private("previous").join(name)
    }

    /// Makes `incoming` the plugin `name`, with the switch and the data of the one that it replaces.
    pub fn place(&self, name: &str, incoming: &Path, record: Record, holds_user_data: bool) -> anyhow::Result<()> {
        let installed = self.installed(name);
        let replaces = installed.symlink_metadata().is_ok();
        if replaces {
            self.carry(&installed, incoming, &[SENTINEL, "install-meta.json"], true)?;
        }
        if holds_user_data && !incoming.is_symlink() {
            self.carry(
                &if replaces { installed.clone() } else { self.kept(name) },
                incoming,
                &VELLUM_USER_DATA,
                false,
            )?;
        }
        disk::create_folder(&self.workspace.plugins_dir(), Access::Usual)?;
        let identity = disk::identity(&incoming.symlink_metadata().map_err(failed("read", incoming))?);
        let relative = incoming.strip_prefix(self.workspace.private_dir())?.to_owned();
        let change = Change::Place { incoming: relative, identity, record: Box::new(record) };
        self.note(&Pending { name: name.to_owned(), holds_user_data, change })?;
        let swapped = if replaces { self.swap(incoming, &installed) } else { fs::rename(incoming, &installed) };
        self.step();
        let finished = self.recover();
        swapped.map_err(failed("write", &installed)).and(finished)
    }

    /// Takes the plugin out of `plugins/`. The next transaction deletes it, by when its servers have stopped.
    pub fn withdraw(&self, name: &str, purges: bool, holds_user_data: bool) -> anyhow::Result<()> {
        self.note(&Pending { name: name.to_owned(), holds_user_data, change: Change::Remove { purges } })?;
        let installed = self.installed(name);
        let moved = fs::rename(&installed, self.private("removed")).map_err(failed("remove", &installed));
        self.step();
        moved.or_else(|error| self.recover().and(Err(error)))
    }

    fn recover(&self) -> anyhow::Result<()> {
        let note = self.private("pending.json");
        if let Ok(bytes) = fs::read(&note) {
            let pending: Pending =
                serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", note.display()))?;
            let is_plain = Path::new(&pending.name).file_name().is_some_and(|name| name == pending.name.as_str());
            anyhow::ensure!(is_plain, "{} is damaged", note.display());
            match &pending.change {
                Change::Place { incoming, identity, record } => {
                    self.finish_placing(&pending, incoming, *identity, record)?
                }
                Change::Remove { purges } => self.finish_removing(&pending, *purges)?,
            }
            self.step();
            disk::remove(&note)?;
        }
        for stage in fs::read_dir(self.private("staging")).into_iter().flatten().flatten() {
            if disk::lock_file(&stage.path().join("lock")).is_ok_and(|lock| lock.try_lock().is_ok()) {
                disk::remove(&stage.path())?;
            }
        }
        Ok(())
    }

    fn finish_placing(&self, pending: &Pending, incoming: &Path, identity: u64, record: &Record) -> anyhow::Result<()> {
        let (installed, aside, previous) =
            (self.installed(&pending.name), self.private("aside"), self.previous(&pending.name));
        let old = self
            .workspace
            .private_dir()
            .join(super::source::clean_subfolder(&incoming.to_string_lossy())?.unwrap_or_default());
        if aside.exists() {
            let back = if installed.exists() { &old } else { &installed };
            fs::rename(&aside, back).map_err(failed("restore", back))?;
        }
        if !installed.symlink_metadata().is_ok_and(|found| disk::identity(&found) == identity) {
            return Ok(());
        }
        if old.exists() && old != previous {
            disk::remove(&previous)?;
            disk::create_folder(&self.private("previous"), Access::Usual)?;
            self.step();
            fs::rename(&old, &previous).map_err(failed("keep", &previous))?;
        }
        self.step();
        if pending.holds_user_data && !installed.is_symlink() {
            // What a running server wrote just before the swap is still in the old folder.
            for name in VELLUM_USER_DATA {
                adopt_newer(&previous.join(name), &installed.join(name));
                disk::remove(&previous.join(name))?;
            }
            if record.previous.is_none() {
                disk::remove(&self.kept(&pending.name))?;
            }
        }
        self.step();
        let mut records = Records::read(self.workspace)?;
        records.plugins.insert(pending.name.clone(), record.clone());
        records.write(self.workspace)
    }

    fn finish_removing(&self, pending: &Pending, purges: bool) -> anyhow::Result<()> {
        let (name, removed) = (&pending.name, self.private("removed"));
        if removed.symlink_metadata().is_err() && self.installed(name).symlink_metadata().is_ok() {
            return Ok(());
        }
        if purges {
            disk::remove(&self.workspace.placement(name).data_dir())?;
        } else if pending.holds_user_data && !removed.is_symlink() {
            for part in VELLUM_USER_DATA.into_iter().filter(|part| removed.join(part).symlink_metadata().is_ok()) {
                let kept = self.kept(name);
                disk::create_folder(&kept, Access::Usual)?;
                disk::remove(&kept.join(part))?;
                fs::rename(removed.join(part), kept.join(part)).map_err(failed("keep data in", &kept))?;
                self.step();
            }
        }
        disk::remove(&self.previous(name))?;
        self.step();
        let mut records = Records::read(self.workspace)?;
        if records.plugins.remove(name).is_some() {
            records.write(self.workspace)?;
        }
        self.step();
        disk::remove(&removed)?;
        let root = &self.workspace.root;
        Vault::new(self.host)
            .forget(|it| it.owner.workspace == *root && it.owner.plugin.as_ref() == Some(name))
            .map(drop)
    }

    /// Gives `to` the `names` that `from` has. With `mirrors`, it also loses those that `from` lacks.
    fn carry(&self, from: &Path, to: &Path, names: &[&str], mirrors: bool) -> anyhow::Result<()> {
        for name in names {
            let exists = from.join(name).symlink_metadata().is_ok();
            if exists || mirrors {
                disk::remove(&to.join(name))?;
            }
            if exists {
                files::share(&from.join(name), &to.join(name))?;
            }
            self.step();
        }
        Ok(())
    }

    fn swap(&self, incoming: &Path, installed: &Path) -> std::io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            if renameat_with(CWD, incoming, CWD, installed, RenameFlags::EXCHANGE).is_ok() {
                return Ok(());
            }
        }
        // Where two folders cannot trade places at once, recovery puts the one that was set aside where it belongs.
        fs::rename(installed, self.private("aside"))?;
        fs::rename(incoming, installed)
    }

    fn note(&self, pending: &Pending) -> anyhow::Result<()> {
        self.step();
        disk::replace(&self.private("pending.json"), &serde_json::to_vec(pending)?, Access::Usual)?;
        self.step();
        Ok(())
    }

    fn private(&self, name: &str) -> PathBuf {
        self.workspace.private_dir().join(name)
    }

    fn installed(&self, name: &str) -> PathBuf {
        self.workspace.plugins_dir().join(name)
    }

    fn kept(&self, name: &str) -> PathBuf {
        self.workspace.placement(name).data_dir().join(KEPT)
    }

    /// In a debug build, the tests have the process die at each of these in turn.
    fn step(&self) {
        static STEPS: AtomicU32 = AtomicU32::new(0);
        let step = STEPS.fetch_add(1, Ordering::Relaxed);
        if cfg!(debug_assertions) && self.host.var("PLUGDECK_DIE_AT_STEP").and_then(|it| it.parse().ok()) == Some(step)
        {
            std::process::exit(137);
        }
    }
}

/// Moves over the files of `old` that `new` lacks, or has an older version of.
fn adopt_newer(old: &Path, new: &Path) {
    let modified = |path: &Path| path.symlink_metadata().and_then(|metadata| metadata.modified()).ok();
    if old.is_dir() && !old.is_symlink() && new.is_dir() {
        fs::read_dir(old)
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|it| adopt_newer(&it.path(), &new.join(it.file_name())));
    } else if modified(old) > modified(new) {
        let _ = fs::rename(old, new);
    }
}
