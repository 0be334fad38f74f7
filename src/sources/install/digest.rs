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

use super::files::{self, INSTALL_STATE, WalkEntry};
use super::transaction::VELLUM_USER_DATA;
use crate::base::digest::sha256_hex;
use crate::base::disk::failed;
use crate::model::install::Release;
use crate::model::plugin::PluginFormat;
use crate::sources::formats::Plugin;

const READ_BUFFER_BYTES: usize = 1 << 16;

/// Whether the plugin's files differ from those that `release` was installed with.
pub fn is_edited(plugin: &Plugin, release: &Release) -> anyhow::Result<bool> {
    let digest = of_release(&plugin.info.path, plugin.info.format)?;
    Ok(digest != release.digest)
}

/// Covers the release's own files, and not what the user or a running server adds to its folder.
pub fn of_release(root: &Path, format: Option<PluginFormat>) -> anyhow::Result<String> {
    let holds_user_data = format == Some(PluginFormat::Vellum);
    let is_skipped = |path: &Path| {
        files::is_build_product(path)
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
