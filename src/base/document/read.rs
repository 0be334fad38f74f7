//! Reads a text file that may be huge, wrongly encoded, or not a regular file at all.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

#[cfg(unix)]
use rustix::fs::OFlags;

use super::ReadError;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::text;

/// Reads a regular file of at most `limit` bytes, in UTF-8 or whatever its byte order mark says.
pub fn read_text(path: &Path, limit: u64) -> Result<String, ReadError> {
    let bytes = read_bytes(path, limit)?;

    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        let message = "the file is not UTF-8, nor UTF-16 with a byte order mark";
        let help = "save it as UTF-8";
        return Err(read_error(Code::FileEncoding, path, message, help));
    }

    Ok(text.into_owned())
}

fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, ReadError> {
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
    let message = format!("cannot read the file: {}", text::cause(error));
    let help = "check that it exists and that you may read it";
    read_error(Code::FileUnreadable, path, &message, help)
}

fn read_error(code: Code, path: &Path, message: &str, help: &str) -> ReadError {
    Box::new(Diagnostic::error(code, path, message, help))
}
