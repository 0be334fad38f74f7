//! plugdeck's own log: what it decided, started and wrote, for a bug report.
//!
//! It goes to a file and nowhere else, since stdout may be an agent's and the terminal the
//! screen's. Every plugdeck of a user appends to the same file, each line with its process id.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::disk::{self, Access};
use super::host::Host;
use super::text;

const FILE: &str = "plugdeck.log";

/// A full log moves here, over the one before it.
const OLDER_FILE: &str = "plugdeck.log.1";

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_LINE_BYTES: usize = 4096;

/// Sends `tracing`'s events to the file, as far as `PLUGDECK_LOG` lets them through.
pub fn start(host: &Host) {
    let setting = host.var("PLUGDECK_LOG").unwrap_or("info");
    let chosen = parse_filter(setting);
    let usual = || Targets::new().with_default(LevelFilter::INFO);

    // The libraries log whole messages and headers, secrets included, so no setting turns them on.
    let only_own = filter_fn(|metadata| is_own(metadata.target()));

    let file = LogFile {
        folder: host.state_dir.clone(),
        open: None,
    };
    let lines = tracing_subscriber::fmt::layer()
        .log_internal_errors(false)
        .with_writer(Mutex::new(file));

    let _ = tracing_subscriber::registry()
        .with(lines)
        .with(only_own)
        .with(chosen.clone().unwrap_or_else(usual))
        .try_init();

    if chosen.is_none() {
        tracing::warn!("PLUGDECK_LOG is not understood; write a level, such as `debug`");
    }
}

/// A level, or a list such as `info,plugdeck::engine=debug`.
fn parse_filter(setting: &str) -> Option<Targets> {
    let targets: Targets = setting.parse().ok()?;

    // A misspelt level reads as a module's name, and would silence everything.
    let names_only_own = targets.iter().all(|(module, _)| is_own(module));
    names_only_own.then_some(targets)
}

fn is_own(module: &str) -> bool {
    module.split("::").next() == Some(env!("CARGO_CRATE_NAME"))
}

struct LogFile {
    folder: PathBuf,
    open: Option<File>,
}

impl LogFile {
    /// One that is full or deleted is opened anew, which follows a rotation by another process.
    fn current(&mut self) -> io::Result<&mut File> {
        let is_current = |file: &File| {
            let metadata = file.metadata();
            metadata.is_ok_and(|it| it.len() < MAX_FILE_BYTES && !disk::is_unlinked(&it))
        };

        let file = match self.open.take().filter(is_current) {
            Some(file) => file,
            None => self.open()?,
        };
        Ok(self.open.insert(file))
    }

    fn open(&self) -> io::Result<File> {
        let path = self.folder.join(FILE);
        match path.metadata() {
            Ok(found) if found.len() >= MAX_FILE_BYTES => {
                // If another process has just done so, the new file is already there.
                let _ = fs::rename(&path, self.folder.join(OLDER_FILE));
            }
            Ok(_) => {}
            Err(_) => {
                disk::create_folder(&self.folder, Access::OwnerOnly).map_err(io::Error::other)?
            }
        }

        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.create(true).append(true).open(path)
    }
}

impl Write for LogFile {
    /// The formatter hands over one whole event at a time.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let formatted = String::from_utf8_lossy(event);
        let clipped = text::clip(formatted.trim_end(), MAX_LINE_BYTES);
        let line = format!("[{}] {}\n", std::process::id(), text::line(&clipped));

        self.current()?.write_all(line.as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
