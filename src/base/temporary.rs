//! The temporary files of atomic writes, and clearing those that a killed plugdeck left.
//!
//! Its name tells such a file from the user's, and its lock tells whether it is still written.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

const PREFIX: &str = ".tmp-plugdeck-";

/// What the first release put before the random part, as many other programs do.
const UNMARKED_PREFIX: &str = ".tmp";

const RANDOM_LENGTH: usize = 6;

/// Creates a file in `folder` that [`clear_abandoned`] leaves alone for as long as it is open.
pub fn create_in(folder: &Path, mut builder: Builder<'_, '_>) -> io::Result<NamedTempFile> {
    builder.prefix(PREFIX).rand_bytes(RANDOM_LENGTH);
    loop {
        let file = builder.tempfile_in(folder)?;

        // Where there are no locks, no other process gets one either, and so none clears the file.
        let _ = file.as_file().lock();

        // It may have been cleared in the moment before it was locked.
        if file.path().try_exists()? {
            return Ok(file);
        }
    }
}

/// Deletes plugdeck's temporary files in `folder` that no process is writing.
pub fn clear_abandoned(folder: &Path) {
    for path in files_named(folder, PREFIX) {
        if let Ok(file) = File::open(&path)
            && file.try_lock_shared().is_ok()
            && fs::remove_file(&path).is_ok()
        {
            tracing::info!(?path, "removed an abandoned temporary file");
        }
    }
}

/// The files in `folder` that are named like the first release's. They may be anyone's.
pub fn unmarked_files(folder: &Path) -> Vec<PathBuf> {
    files_named(folder, UNMARKED_PREFIX)
}

fn files_named(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let is_random = |rest: &str| {
        rest.len() == RANDOM_LENGTH && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };

    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let rest = name.to_str().and_then(|name| name.strip_prefix(prefix));
        if rest.is_some_and(is_random) && entry.file_type().is_ok_and(|kind| kind.is_file()) {
            paths.push(entry.path());
        }
    }
    paths
}
