//! plugdeck's own program, as an agent's entry names it.

use std::env;
use std::path::{Path, PathBuf};

use crate::base::contain;
use crate::base::host::Host;

const NAME: &str = "plugdeck";

/// The path of this program that is likeliest to outlast an upgrade.
///
/// A package manager points a link on `PATH` at each new version, and deletes the old one.
pub fn lasting(host: &Host, written: Option<&Path>) -> PathBuf {
    let mut candidates = on_path(host).chain(written.map(Path::to_owned));
    let lasting = candidates.find(|path| is_this_one(host, path));
    lasting.unwrap_or_else(|| host.executable.clone())
}

pub fn on_path(host: &Host) -> impl Iterator<Item = PathBuf> {
    let folders = env::split_paths(host.var_os("PATH").unwrap_or_default());
    let name = format!("{NAME}{}", env::consts::EXE_SUFFIX);
    folders.map(move |folder| folder.join(&name))
}

/// Any plugdeck by its name, or this one under another.
pub fn is_plugdeck(host: &Host, path: &Path) -> bool {
    path.file_stem() == Some(NAME.as_ref()) || is_this_one(host, path)
}

pub fn is_this_one(host: &Host, path: &Path) -> bool {
    path.is_absolute() && contain::is_same_place(path, &host.executable)
}
