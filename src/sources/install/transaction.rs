//! The only code that changes `plugins/`. One rename decides each change; a note written before it lets the next
//! command finish or undo whatever a kill interrupts.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Context as _;
use serde::{Deserialize, Serialize};

use super::files::{self, VELLUM_USER_DATA};
use crate::base::disk::{self, Access, failed};
use crate::base::host::Host;
use crate::model::install::Record;
use crate::model::plugin::{PluginFormat, SENTINEL};
use crate::model::workspace::Workspace;
use crate::sources::credentials::Vault;
use crate::sources::workspace;
use crate::sources::workspace::records::Records;

/// Where a removed `vellum` plugin's own data waits for its return, inside its folder in `plugin-data/`.
const KEPT: &str = ".kept-from-plugin";

#[derive(Serialize, Deserialize)]
struct Pending {
    name: String,
    user_data: UserData,
    change: PendingChange,
}

/// Where the user's data lies, before and after a change: the `vellum` format keeps it in the plugin's folder.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum UserData {
    Outside,
    Inside,
    MovesOut,
    MovesIn,
}

impl UserData {
    /// A format is `None` where there is no plugin, or its manifest is too broken to tell.
    pub fn between(old: Option<PluginFormat>, new: Option<PluginFormat>) -> Self {
        let is_inside = |format: PluginFormat| format == PluginFormat::Vellum;
        match (old.map(is_inside), new.map(is_inside)) {
            (Some(true), Some(false)) => Self::MovesOut,
            (Some(false), Some(true)) => Self::MovesIn,
            (Some(false), _) | (None, Some(false)) => Self::Outside,
            _ => Self::Inside,
        }
    }
}

#[derive(Serialize, Deserialize)]
enum PendingChange {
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
        let transaction = Self {
            workspace,
            host,
            _lock: workspace::lock(workspace, "install")?,
        };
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
                Self {
                    workspace,
                    host,
                    _lock: lock,
                }
                .recover()?;
            }
        }
        Ok(())
    }

    pub fn stage(&self) -> anyhow::Result<Stage> {
        let staging = self.private("staging");
        disk::create_folder(&staging, Access::Usual)?;
        let folder = tempfile::tempdir_in(&staging).map_err(failed("write in", &staging))?;
        self.step();
        Ok(Stage {
            _lock: disk::lock(&folder.path().join("lock"))?,
            folder,
        })
    }

    pub fn previous(&self, name: &str) -> PathBuf {
        self.private("previous").join(name)
    }

    /// Makes `incoming` the plugin `name`, with the switch and the data of the one that it replaces.
    pub fn place(
        &self,
        name: &str,
        incoming: &Path,
        record: Record,
        user_data: UserData,
    ) -> anyhow::Result<()> {
        let installed = self.installed(name);
        let replaces = installed.symlink_metadata().is_ok();
        if replaces {
            self.carry(&installed, incoming, &[SENTINEL, "install-meta.json"], true)?;
        }
        if user_data == UserData::Inside && !incoming.is_symlink() {
            self.carry(
                &if replaces {
                    installed.clone()
                } else {
                    self.kept(name)
                },
                incoming,
                &VELLUM_USER_DATA,
                false,
            )?;
        }
        disk::create_folder(&self.workspace.plugins_dir(), Access::Usual)?;
        let identity = disk::identity(
            &incoming
                .symlink_metadata()
                .map_err(failed("read", incoming))?,
        );
        let relative = incoming
            .strip_prefix(self.workspace.private_dir())?
            .to_owned();
        let change = PendingChange::Place {
            incoming: relative,
            identity,
            record: Box::new(record),
        };
        self.note(&Pending {
            name: name.to_owned(),
            user_data,
            change,
        })?;
        let swapped = if replaces {
            self.swap(incoming, &installed)
        } else {
            fs::rename(incoming, &installed)
        };
        self.step();
        let finished = self.recover();
        swapped.map_err(failed("write", &installed)).and(finished)
    }

    /// Takes the plugin out of `plugins/`. The next transaction deletes it, by when its servers have stopped.
    pub fn withdraw(&self, name: &str, purges: bool, user_data: UserData) -> anyhow::Result<()> {
        self.note(&Pending {
            name: name.to_owned(),
            user_data,
            change: PendingChange::Remove { purges },
        })?;
        let installed = self.installed(name);
        let moved =
            fs::rename(&installed, self.private("removed")).map_err(failed("remove", &installed));
        self.step();
        moved.or_else(|error| self.recover().and(Err(error)))
    }

    fn recover(&self) -> anyhow::Result<()> {
        let note = self.private("pending.json");
        if let Ok(bytes) = fs::read(&note) {
            let pending: Pending = serde_json::from_slice(&bytes)
                .with_context(|| format!("{} is damaged", note.display()))?;
            let is_plain = Path::new(&pending.name)
                .file_name()
                .is_some_and(|name| name == pending.name.as_str());
            anyhow::ensure!(is_plain, "{} is damaged", note.display());
            match &pending.change {
                PendingChange::Place {
                    incoming,
                    identity,
                    record,
                } => self.finish_placing(&pending, incoming, *identity, record)?,
                PendingChange::Remove { purges } => self.finish_removing(&pending, *purges)?,
            }
            self.step();
            disk::remove(&note)?;
        }
        for stage in fs::read_dir(self.private("staging"))
            .into_iter()
            .flatten()
            .flatten()
        {
            if disk::lock_file(&stage.path().join("lock")).is_ok_and(|lock| lock.try_lock().is_ok())
            {
                disk::remove(&stage.path())?;
            }
        }
        Ok(())
    }

    fn finish_placing(
        &self,
        pending: &Pending,
        incoming: &Path,
        identity: u64,
        record: &Record,
    ) -> anyhow::Result<()> {
        let (installed, aside, previous) = (
            self.installed(&pending.name),
            self.private("aside"),
            self.previous(&pending.name),
        );
        let old = self
            .workspace
            .private_dir()
            .join(super::source::clean_subfolder(&incoming.to_string_lossy())?.unwrap_or_default());
        if aside.exists() {
            let back = if installed.exists() { &old } else { &installed };
            fs::rename(&aside, back).map_err(failed("restore", back))?;
        }
        if !installed
            .symlink_metadata()
            .is_ok_and(|found| disk::identity(&found) == identity)
        {
            return Ok(());
        }
        if old.exists() && old != previous {
            disk::remove(&previous)?;
            disk::create_folder(&self.private("previous"), Access::Usual)?;
            self.step();
            fs::rename(&old, &previous).map_err(failed("keep", &previous))?;
        }
        self.step();
        if !installed.is_symlink() {
            self.settle_data(pending, record)?;
        }
        self.step();
        let mut records = Records::read(self.workspace)?;
        records.plugins.insert(pending.name.clone(), record.clone());
        records.write(self.workspace)
    }

    /// Leaves the user's data where the version that has just been swapped in looks for it.
    fn settle_data(
        &self,
        Pending {
            name, user_data, ..
        }: &Pending,
        record: &Record,
    ) -> anyhow::Result<()> {
        let (installed, previous, kept) =
            (self.installed(name), self.previous(name), self.kept(name));
        let outside = workspace::placement(self.workspace, name).data_dir();
        let [data, config] = VELLUM_USER_DATA;
        match user_data {
            UserData::Outside => Ok(()),
            UserData::Inside => {
                // What a running server wrote just before the swap is still in the old folder.
                for part in VELLUM_USER_DATA {
                    files::adopt_newer(&previous.join(part), &installed.join(part));
                    disk::remove(&previous.join(part))?;
                }
                if record.previous.is_none() {
                    disk::remove(&kept)
                } else {
                    Ok(())
                }
            }
            UserData::MovesOut => {
                self.move_data(&previous.join(data), &outside, |_| true)?;
                self.move_data(&previous, &kept, |file| file == config)
            }
            UserData::MovesIn => {
                self.move_data(&outside, &installed.join(data), |file| file != KEPT)?;
                self.move_data(&kept, &installed, |file| file == config)
            }
        }
    }

    /// Moves the chosen entries of one folder into another, over any of their names.
    fn move_data(
        &self,
        from: &Path,
        to: &Path,
        is_chosen: impl Fn(&OsStr) -> bool,
    ) -> anyhow::Result<()> {
        for entry in fs::read_dir(from)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| is_chosen(&entry.file_name()))
        {
            let place = to.join(entry.file_name());
            disk::create_folder(to, Access::Usual)?;
            disk::remove(&place)?;
            fs::rename(entry.path(), &place).map_err(failed("move data to", &place))?;
            self.step();
        }
        Ok(())
    }

    fn finish_removing(&self, pending: &Pending, purges: bool) -> anyhow::Result<()> {
        let (name, removed) = (&pending.name, self.private("removed"));
        if removed.symlink_metadata().is_err() && self.installed(name).symlink_metadata().is_ok() {
            return Ok(());
        }
        if purges {
            disk::remove(&workspace::placement(self.workspace, name).data_dir())?;
        } else if pending.user_data == UserData::Inside && !removed.is_symlink() {
            self.move_data(&removed, &self.kept(name), |file| {
                VELLUM_USER_DATA.iter().any(|part| file == *part)
            })?;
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
            .forget(|it| it.owner.workspace == *root && it.owner.origin.plugin() == Some(name))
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
        disk::replace(
            &self.private("pending.json"),
            &serde_json::to_vec(pending)?,
            Access::Usual,
        )?;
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
        workspace::placement(self.workspace, name)
            .data_dir()
            .join(KEPT)
    }

    /// In a debug build, the tests have the process die at each of these in turn.
    fn step(&self) {
        static STEPS: AtomicU32 = AtomicU32::new(0);
        let step = STEPS.fetch_add(1, Ordering::Relaxed);
        if cfg!(debug_assertions)
            && self
                .host
                .var("PLUGDECK_DIE_AT_STEP")
                .and_then(|it| it.parse().ok())
                == Some(step)
        {
            std::process::exit(137);
        }
    }
}
