//! Unpacks a desktop bundle, which is a zip file. Nothing is written unless all of it may be.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use zip::ZipArchive;

use super::copy::MAX_BYTES;
use super::files::MAX_FILES;
use crate::base::disk::{self, failed};
use crate::base::document::Document;
use crate::base::{contain, text};
use crate::sources::formats::bundle;

const DAMAGED: &str = "the bundle is not a readable zip file";
const MAX_LINK_BYTES: u64 = 4096;

/// One entry of the zip file.
struct PackedEntry {
    index: usize,
    relative: PathBuf,
    size: u64,
    kind: PackedKind,
}

#[derive(PartialEq, Eq)]
enum PackedKind {
    Folder,
    File { is_executable: bool },
    Link,
}

/// `folder` must not exist, and is the caller's to delete after an error.
pub fn unpack(file: &Path, folder: &Path) -> anyhow::Result<()> {
    let opened = File::open(file).map_err(failed("read", file))?;
    let mut archive = ZipArchive::new(io::BufReader::new(opened)).context(DAMAGED)?;

    // Links come last, so that no file is written through one.
    let mut entries = list(&mut archive)?;
    entries.sort_by_key(|entry| entry.kind == PackedKind::Link);

    fs::create_dir(folder).map_err(failed("create", folder))?;
    for entry in &entries {
        let content = archive.by_index(entry.index).context(DAMAGED)?;
        write(entry, content, folder)
            .with_context(|| format!("cannot unpack `{}`", entry.relative.display()))?;
    }

    // Only now, since a later link may change where an earlier one leads.
    for link in entries.iter().filter(|it| it.kind == PackedKind::Link) {
        let is_inside = contain::resolve_within(&folder.join(&link.relative), folder).is_some();
        ensure!(is_inside, leaves_folder(&link.relative.to_string_lossy()));
    }
    finish(folder)
}

fn list(archive: &mut ZipArchive<impl Read + io::Seek>) -> anyhow::Result<Vec<PackedEntry>> {
    ensure!(
        archive.len() <= MAX_FILES,
        "the bundle holds more than the limit of 200,000 files"
    );

    let mut entries = Vec::new();
    let mut total: u64 = 0;
    for index in 0..archive.len() {
        let packed = archive.by_index_raw(index).context(DAMAGED)?;
        let name = String::from_utf8_lossy(packed.name_raw()).replace('\\', "/");

        total = total.saturating_add(packed.size());
        ensure!(
            total <= MAX_BYTES,
            "the bundle would unpack to more than the limit of 1 GiB"
        );

        let kind = if name.ends_with('/') {
            PackedKind::Folder
        } else if packed.is_symlink() {
            PackedKind::Link
        } else {
            let is_executable = packed.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            PackedKind::File { is_executable }
        };
        entries.push(PackedEntry {
            index,
            relative: relative_path(&name)?,
            size: packed.size(),
            kind,
        });
    }
    Ok(entries)
}

fn relative_path(name: &str) -> anyhow::Result<PathBuf> {
    let mut relative = PathBuf::new();
    for part in Path::new(name).components() {
        match part {
            Component::Normal(part) => relative.push(part),
            Component::CurDir => {}
            _ => bail!(leaves_folder(name)),
        }
    }
    Ok(relative)
}

fn leaves_folder(name: &str) -> String {
    let name = text::line(name);
    format!("the bundle is refused, because its `{name}` leads outside its folder")
}

fn write(entry: &PackedEntry, content: impl Read, folder: &Path) -> anyhow::Result<()> {
    let path = folder.join(&entry.relative);
    let parent = path.parent().unwrap_or(folder);

    match entry.kind {
        PackedKind::Folder => fs::create_dir_all(&path)?,
        PackedKind::File { is_executable } => {
            fs::create_dir_all(parent)?;

            // The sizes that were added up are the file's own word.
            let written = io::copy(&mut content.take(entry.size + 1), &mut File::create(&path)?)?;
            ensure!(
                written == entry.size,
                "it has another size than the bundle says"
            );
            if is_executable {
                make_executable(&path)?;
            }
        }
        PackedKind::Link => {
            let is_inside = contain::resolve_within(parent, folder).is_some();
            ensure!(is_inside, leaves_folder(&entry.relative.to_string_lossy()));

            let target = io::read_to_string(content.take(MAX_LINK_BYTES))?;
            fs::create_dir_all(parent)?;
            disk::symlink(Path::new(&target), &path)?;
        }
    }
    Ok(())
}

/// A bundle that was packed on Windows does not say which of its files are programs.
fn finish(folder: &Path) -> anyhow::Result<()> {
    let file = folder.join(bundle::MANIFEST);
    ensure!(file.is_file(), "the bundle has no {}", bundle::MANIFEST);
    let manifest = Document::read(&file).map_err(|problem| problem.into_error())?;

    let is_binary = manifest.root.get("server").and_then(|it| it.text("type")) == Some("binary");
    let program = bundle::entry_point(&manifest).filter(|_| is_binary);
    let program = program.and_then(|it| contain::resolve_within(&folder.join(it), folder));
    if let Some(program) = program.filter(|it| it.is_file()) {
        make_executable(&program).map_err(failed("change", &program))?;
    }
    Ok(())
}

#[cfg(unix)]
fn make_executable(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt as _;

    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

#[cfg(windows)]
fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}
