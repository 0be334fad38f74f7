//! The machine as plugdeck found it at start: environment, folders and its own executable.
//!
//! It is read once, in `main`, and passed down, so that nothing below depends on ambient state.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::Context;

#[derive(Clone, Default)]
pub struct Host {
    pub variables: BTreeMap<OsString, OsString>,
    pub home: PathBuf,
    /// plugdeck's own folder among the user's data.
    pub data_dir: PathBuf,
    /// The data folder of a plugdeck that is started without `XDG_DATA_HOME`.
    pub usual_data_dir: PathBuf,
    /// For what is plugdeck's alone, such as credentials and its log. The data folder is also a
    /// workspace; this never is.
    ///
    /// No variable but `HOME` moves it: agents start plugdeck with few others, and it has to find
    /// there what it stored from a shell.
    pub state_dir: PathBuf,
    pub executable: PathBuf,
}

impl Host {
    pub fn read() -> anyhow::Result<Self> {
        let folders =
            directories::BaseDirs::new().context("cannot find your home folder; set HOME")?;
        let home = folders.home_dir();
        let data_dir = folders.data_local_dir().join("plugdeck");

        // macOS and Windows have no state folder, and no variable that moves the data folder.
        let follows_xdg = folders.state_dir().is_some();
        let usual_data_dir = if follows_xdg {
            home.join(".local/share/plugdeck")
        } else {
            data_dir.clone()
        };
        let state_dir = if follows_xdg {
            home.join(".local/state/plugdeck")
        } else {
            data_dir.with_file_name("plugdeck-state")
        };

        Ok(Self {
            variables: std::env::vars_os()
                .map(|(name, value)| (variable_key(&name), value))
                .collect(),
            home: home.to_owned(),
            data_dir,
            usual_data_dir,
            state_dir,
            executable: std::env::current_exe().context("cannot find plugdeck's own executable")?,
        })
    }

    /// A variable's value, where an empty one counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.var_os(name)?.to_str()
    }

    pub fn var_os(&self, name: &str) -> Option<&OsStr> {
        self.variables
            .get(&variable_key(name.as_ref()))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }

    /// A typed path, where a leading `~/` is the home folder.
    pub fn expand_home(&self, typed: &str) -> PathBuf {
        match typed.strip_prefix("~/") {
            Some(rest) => self.home.join(rest),
            None => PathBuf::from(typed),
        }
    }

    /// A path with the home folder written as `~`.
    pub fn abbreviate(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
            Ok(rest) if self.home.parent().is_some() => {
                Path::new("~").join(rest).display().to_string()
            }
            _ => path.display().to_string(),
        }
    }
}

/// Windows compares variable names without regard to case.
pub fn variable_key(name: &OsStr) -> OsString {
    if cfg!(windows) {
        name.to_ascii_uppercase()
    } else {
        name.to_owned()
    }
}
