//! The digest of a release's files, by which a new release and local edits are noticed.
//!
//! Digests are stored in the install records. If the bytes that are hashed here change, every
//! installed plugin looks edited.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::files::{self, INSTALL_STATE, VELLUM_USER_DATA, WalkEntry};
use crate::base::digest::sha256_hex;
use crate::base::disk::failed;
use crate::model::plugin::PluginFormat;

const READ_BUFFER_BYTES: usize = 1 << 16;

/// Covers the release's own files, and not what the user or a running server adds to its folder.
pub fn of_release(root: &Path, format: Option<PluginFormat>) -> anyhow::Result<String> {
    of_release_without(root, format, |_| false)
}

/// The digest that the release had before some files were added to it.
pub fn of_release_without(
    root: &Path,
    format: Option<PluginFormat>,
    is_added: impl Fn(&Path) -> bool,
) -> anyhow::Result<String> {
    let holds_user_data = format == Some(PluginFormat::Vellum);
    let is_skipped = |path: &Path| {
        is_added(path)
            || files::is_build_product(path)
            || files::is_one_of(path, &INSTALL_STATE)
            || (holds_user_data && files::is_one_of(path, &VELLUM_USER_DATA))
    };

    let mut hasher = Sha256::new();
    for entry in files::walk(root, is_skipped)? {
        if !entry.metadata.is_dir() {
            hash_entry(&mut hasher, root, &entry)?;
        }
    }

    // The stored form is the hash of this hash.
    Ok(sha256_hex(&hasher.finalize()))
}

/// Covers those package folders under `root` that `release` has too. `None` if there are none.
pub fn of_packages(root: &Path, release: &Path) -> anyhow::Result<Option<String>> {
    let is_skipped = |path: &Path| {
        if files::is_package_folder(path) {
            return !release.join(path).exists();
        }
        files::is_build_product(path)
    };

    let mut hasher = None;
    for entry in files::walk(root, is_skipped)? {
        let is_packaged = entry.relative.ancestors().any(files::is_package_folder);
        if is_packaged && !entry.metadata.is_dir() {
            hash_entry(hasher.get_or_insert_with(Sha256::new), root, &entry)?;
        }
    }
    Ok(hasher.map(|hasher| sha256_hex(&hasher.finalize())))
}

/// Covers one file. A folder has an empty digest.
pub fn of_entry(root: &Path, entry: &WalkEntry) -> anyhow::Result<String> {
    if entry.metadata.is_dir() {
        return Ok(String::new());
    }

    let mut hasher = Sha256::new();
    hash_entry(&mut hasher, root, entry)?;
    Ok(sha256_hex(&hasher.finalize()))
}

fn hash_entry(hasher: &mut Sha256, root: &Path, entry: &WalkEntry) -> anyhow::Result<()> {
    let name = entry.relative.display();
    let length = entry.metadata.len();
    let is_executable = is_executable(&entry.metadata);
    hasher.update(format!("{name}\0{length}\0{is_executable}\0"));

    let path = root.join(&entry.relative);
    if let Ok(target) = path.read_link() {
        hasher.update(target.as_os_str().as_encoded_bytes());
    } else if entry.metadata.is_file() {
        hash_contents(hasher, &path).map_err(failed("read", &path))?;
    }
    Ok(())
}

fn hash_contents(hasher: &mut Sha256, path: &Path) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, File::open(path)?);
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(());
        }

        let length = chunk.len();
        hasher.update(chunk);
        reader.consume(length);
    }
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    const OWNER_MAY_EXECUTE: u32 = 0o100;
    metadata.mode() & OWNER_MAY_EXECUTE != 0
}

#[cfg(windows)]
fn is_executable(_: &Metadata) -> bool {
    false
}
