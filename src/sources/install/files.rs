//! A plugin's files as a whole: copied with their links checked, linked, or digested.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use crate::base::contain;
use crate::base::digest::sha256_hex;
use crate::base::disk::{self, failed};
use crate::model::plugin::{PluginFormat, SENTINEL};

const MAX_BYTES: u64 = 1 << 30;
const MAX_FILES: usize = 200_000;
/// What running a server leaves beside its code, which is no local edit.
const BUILD_PRODUCTS: [&str; 5] = [".git", "__pycache__", "node_modules", ".venv", ".DS_Store"];
pub const VELLUM_USER_DATA: [&str; 2] = ["data", "config.json"];

/// What in a plugin's folder is its user's and not its release's.
fn user_data(format: Option<PluginFormat>) -> &'static [&'static str] {
    if format == Some(PluginFormat::Vellum) {
        &VELLUM_USER_DATA
    } else {
        &[]
    }
}

/// Everything under `root`, relative to it and with parents first. Links are not followed.
fn walk(
    root: &Path,
    skips: impl Fn(&Path) -> bool,
) -> anyhow::Result<Vec<(PathBuf, fs::Metadata)>> {
    let (mut found, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let path = root.join(&folder);
        for entry in fs::read_dir(&path).map_err(failed("read", &path))? {
            let entry = entry.map_err(failed("read", &path))?;
            let relative = folder.join(entry.file_name());
            if let Some(metadata) = entry.metadata().ok().filter(|_| !skips(&relative)) {
                folders.extend(metadata.is_dir().then(|| relative.clone()));
                found.push((relative, metadata));
                ensure!(
                    found.len() <= MAX_FILES,
                    "{} holds more than the limit of 200,000 files",
                    root.display()
                );
            }
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

/// Copies a release. An `install-meta.json` stays behind: with it, a release could claim to be the older install.
pub fn copy(from: &Path, to: &Path, cancelled: &CancellationToken) -> anyhow::Result<()> {
    let skips = |path: &Path| {
        path.ends_with(".git")
            || path == Path::new(SENTINEL)
            || path == Path::new("install-meta.json")
    };
    let files = walk(from, skips)?;
    let bytes: u64 = files.iter().map(|(_, metadata)| metadata.len()).sum();
    ensure!(
        bytes <= MAX_BYTES,
        "the plugin is larger than the limit of 1 GiB; `--link` uses a folder where it is"
    );
    fs::create_dir(to).map_err(failed("create", to))?;
    for (relative, metadata) in files {
        ensure!(!cancelled.is_cancelled(), "cancelled");
        let (original, copy) = (from.join(&relative), to.join(&relative));
        let outcome = if metadata.is_dir() {
            fs::create_dir(&copy)
        } else if metadata.is_file() {
            fs::copy(&original, &copy).map(drop)
        } else if metadata.is_symlink() {
            disk::symlink(&relative_target(from, &relative)?, &copy)
        } else {
            bail!("`{}` is not a file, folder or link", relative.display());
        };
        outcome.map_err(failed("copy", &relative))?;
    }
    Ok(())
}

/// A link's target, written so that it stays inside the plugin wherever that is moved.
fn relative_target(root: &Path, link: &Path) -> anyhow::Result<PathBuf> {
    let leaves = || {
        format!(
            "the link `{}` leads outside the plugin; put the real file there",
            link.display()
        )
    };
    let target = contain::resolve_within(&root.join(link), root).with_context(leaves)?;
    let inside = target.strip_prefix(contain::resolve(root).with_context(leaves)?)?;
    let up: PathBuf = link.components().skip(1).map(|_| "..").collect();
    Ok(Path::new(".").join(up).join(inside))
}

/// Gives the same files a second place, so that a server's writes to them show in both.
pub fn share(from: &Path, to: &Path) -> anyhow::Result<()> {
    let metadata = from.symlink_metadata().map_err(failed("read", from))?;
    let inner = if metadata.is_dir() {
        walk(from, |_| false)?
    } else {
        Vec::new()
    };
    let inner = inner
        .into_iter()
        .map(|(relative, metadata)| (from.join(&relative), to.join(&relative), metadata));
    for (original, second, metadata) in
        std::iter::once((from.to_owned(), to.to_owned(), metadata)).chain(inner)
    {
        let outcome = match () {
            () if metadata.is_dir() => fs::create_dir(&second)
                .and_then(|()| fs::set_permissions(&second, metadata.permissions())),
            () if metadata.is_symlink() => original
                .read_link()
                .and_then(|target| disk::symlink(&target, &second)),
            () if metadata.is_file() => fs::hard_link(&original, &second)
                .or_else(|_| fs::copy(&original, &second).map(drop)),
            () => Ok(()),
        };
        outcome.map_err(failed("keep", &original))?;
    }
    Ok(())
}

/// Moves over the files of `old` that `new` lacks, or has an older version of.
pub fn adopt_newer(old: &Path, new: &Path) {
    let modified = |path: &Path| {
        path.symlink_metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
    };
    if old.is_dir() && !old.is_symlink() && new.is_dir() {
        for entry in fs::read_dir(old).into_iter().flatten().flatten() {
            adopt_newer(&entry.path(), &new.join(entry.file_name()));
        }
    } else if modified(old) > modified(new) {
        let _ = fs::rename(old, new);
    }
}

/// A digest of the release's own files.
pub fn digest(root: &Path, format: Option<PluginFormat>) -> anyhow::Result<String> {
    let skips = |path: &Path| {
        BUILD_PRODUCTS.iter().any(|name| path.ends_with(name))
            || [SENTINEL, "install-meta.json"]
                .iter()
                .chain(user_data(format))
                .any(|name| path == Path::new(name))
    };
    let mut hasher = Sha256::new();
    for (relative, metadata) in walk(root, skips)?
        .into_iter()
        .filter(|(_, metadata)| !metadata.is_dir())
    {
        let path = root.join(&relative);
        hasher.update(format!(
            "{}\0{}\0{}\0",
            relative.display(),
            metadata.len(),
            is_executable(&metadata)
        ));
        if let Ok(target) = path.read_link() {
            hasher.update(target.as_os_str().as_encoded_bytes());
        } else if metadata.is_file() {
            let mut file = BufReader::with_capacity(
                1 << 16,
                File::open(&path).map_err(failed("read", &path))?,
            );
            while let chunk @ [_, ..] = file.fill_buf().map_err(failed("read", &path))? {
                let length = chunk.len();
                hasher.update(chunk);
                file.consume(length);
            }
        }
    }
    Ok(sha256_hex(&hasher.finalize()))
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(windows)]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}

/// The subfolders of a repository that are plugins, down to a few levels.
pub fn plugins_under(root: &Path) -> anyhow::Result<Vec<String>> {
    let skips = |path: &Path| {
        path.components().count() > 4 || BUILD_PRODUCTS.iter().any(|name| path.ends_with(name))
    };
    let mut found: Vec<PathBuf> = Vec::new();
    for (relative, _) in walk(root, skips)?
        .into_iter()
        .filter(|(_, metadata)| metadata.is_dir())
    {
        if !found.iter().any(|outer| relative.starts_with(outer))
            && crate::sources::formats::has_manifest(&root.join(&relative))
        {
            found.push(relative);
        }
    }
    Ok(found
        .iter()
        .map(|path| path.to_string_lossy().into_owned())
        .collect())
}
