//! Reads a text file that may be huge, wrongly encoded, or not a regular file at all.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read};
#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
#[cfg(unix)]
use rustix::fs::OFlags;

use super::ReadError;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::text;

/// Reads a regular file of at most `limit` bytes, in UTF-8 or whatever its byte order mark says.
pub fn read_text(path: &Path, limit: u64) -> Result<String, ReadError> {
    let bytes = read_bytes(path, limit)?;

    // Nearly every file is plain UTF-8, which needs no copy.
    match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') && !has_nul(&text) => Ok(text),
        Ok(text) => decode(path, text.as_bytes()),
        Err(error) => decode(path, error.as_bytes()),
    }
}

fn has_nul(text: &str) -> bool {
    memchr::memchr(0, text.as_bytes()).is_some()
}

/// Like [`read_text`], with U+FFFD for each byte that is not text.
pub fn read_text_lossy(path: &Path, limit: u64) -> Result<String, ReadError> {
    let bytes = read_bytes(path, limit)?;
    let (text, _encoding, _is_malformed) = UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// Whether there is nothing at `path`. A link whose target is gone is something, and so may be a
/// file that cannot be looked at.
pub fn is_absent(path: &Path) -> bool {
    path.symlink_metadata()
        .is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

pub(super) fn decode(path: &Path, bytes: &[u8]) -> Result<String, ReadError> {
    let (text, _encoding, is_malformed) = UTF_8.decode(bytes);
    if is_malformed || has_nul(&text) {
        let message = "the file is not UTF-8, nor UTF-16 with a byte order mark";
        let help = "save it as UTF-8";
        return Err(read_error(Code::FileEncoding, path, message, help));
    }

    Ok(text.into_owned())
}

/// `text` in the encoding of `original`, with its byte order mark if it has one.
pub(super) fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark_length) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));

    let mut bytes = original[..mark_length].to_vec();
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.bytes());
    }
    bytes
}

pub(super) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, ReadError> {
    let file = open_without_blocking(path).map_err(|error| unreadable(path, &error))?;
    let metadata = file.metadata().map_err(|error| unreadable(path, &error))?;

    if !metadata.is_file() {
        let message = "this is not a regular file";
        let help = "replace it with a file";
        return Err(read_error(Code::FileUnreadable, path, message, help));
    }

    let size = metadata.len();
    if size > limit {
        let limit_in_mib = limit / (1024 * 1024);
        let message = format!("the file is larger than the limit of {limit_in_mib} MiB");
        let help = "make it smaller";
        return Err(read_error(Code::FileTooLarge, path, &message, help));
    }

    // The file may grow while it is read, so no more than the checked size is taken.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(path, &error))?;

    Ok(bytes)
}

/// Opening a named pipe would otherwise wait for a writer.
fn open_without_blocking(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true);
    #[cfg(unix)]
    options.custom_flags(OFlags::NONBLOCK.bits() as i32);

    options.open(path)
}

fn unreadable(path: &Path, error: &io::Error) -> ReadError {
    if error.kind() == ErrorKind::NotFound
        && let Ok(target) = path.read_link()
    {
        let target = target.display();
        let message = format!("the file is a link to {target}, which does not exist");
        let help = "restore that file, or remove the link";
        return read_error(Code::FileUnreadable, path, &message, help);
    }

    let message = format!("cannot read the file: {}", text::cause(error));
    let help = "check that it exists and that you may read it";
    read_error(Code::FileUnreadable, path, &message, help)
}

fn read_error(code: Code, path: &Path, message: &str, help: &str) -> ReadError {
    Box::new(Diagnostic::error(code, path, message, help))
}
