//! Runs the user's own `git`, with no terminal to prompt on and no hooks.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context as _;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStderr;

use crate::base::host::Host;
use crate::base::process::{DetachedChildren, ProcessTree, ProgramCall};
use crate::base::text;
use crate::sources::install::Installer;
use crate::sources::install::source::GIT_PROTOCOLS;

const CONFIG_OVERRIDES: [&str; 4] = [
    "core.hooksPath=/dev/null",
    "core.autocrlf=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// These are set when plugdeck itself runs in a git hook, and would point git at that repository.
const REPOSITORY_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
];

/// How long git's pipes are still read after it has exited. An ssh master connection outlives git,
/// and keeps them open.
const PIPE_DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

const MAX_STDERR_LINES: usize = 4;
const MAX_STDERR_LINE_LENGTH: usize = 200;

pub(super) struct GitOutput {
    pub succeeded: bool,
    pub stdout: String,

    /// Its first few lines other than progress, joined into one.
    pub stderr: String,
}

impl Installer {
    /// Runs git in `folder`, and fails only if it cannot be run. Dropping the future kills git and
    /// its helpers.
    pub(super) async fn git(&self, folder: &Path, arguments: &[&str]) -> anyhow::Result<GitOutput> {
        let program = self.find_git(folder).await?;
        let overrides = CONFIG_OVERRIDES
            .into_iter()
            .flat_map(|setting| ["-c", setting]);
        let words = Vec::from_iter(
            overrides
                .chain(arguments.iter().copied())
                .map(str::to_owned),
        );
        let call = ProgramCall {
            program: &program,
            arguments: &words,
            variables: &git_variables(&self.host),
            folder,
            kept_file: None,
        };

        // An ssh master connection detaches itself, and is the user's to keep.
        let (mut process, mut pipes) =
            ProcessTree::spawn(&call, DetachedChildren::Keep, &self.reaper)
                .context("cannot run git")?;
        drop(pipes.stdin);

        let mut stdout = String::new();
        let mut stderr_lines = Vec::new();
        let read_stdout = pipes.stdout.read_to_string(&mut stdout);
        let read_stderr = self.read_stderr(pipes.stderr, &mut stderr_lines);
        let pipes_closed = async { tokio::join!(read_stderr, read_stdout) };
        let drain_timeout = async {
            let _ = process.exited().await;
            tokio::time::sleep(PIPE_DRAIN_TIMEOUT).await;
        };
        tokio::select! {
            _ = pipes_closed => {}
            () = drain_timeout => {}
        }

        let status = process.exited().await?;
        Ok(GitOutput {
            succeeded: status.success(),
            stdout: stdout.trim().to_owned(),
            stderr: stderr_lines.join(" "),
        })
    }

    /// Reports git's progress as it comes, and keeps the first of its other lines.
    async fn read_stderr(&self, stderr: ChildStderr, kept_lines: &mut Vec<String>) {
        // Git ends each progress update with a carriage return.
        let mut segments = BufReader::new(stderr).split(b'\r');
        while let Ok(Some(segment)) = segments.next_segment().await {
            let segment = String::from_utf8_lossy(&segment);
            for line in segment.lines().map(str::trim) {
                let is_progress = line.contains("% (");
                if is_progress {
                    self.report_progress(line.trim_start_matches("remote: "));
                } else if !line.is_empty() && kept_lines.len() < MAX_STDERR_LINES {
                    let message = line.trim_start_matches("fatal: ");
                    kept_lines.push(text::clip(message, MAX_STDERR_LINE_LENGTH).into_owned());
                }
            }
        }
    }

    async fn find_git(&self, folder: &Path) -> anyhow::Result<PathBuf> {
        let folder = folder.to_owned();
        self.run_blocking(move |installer| {
            let search_path = installer.host.var_os("PATH");
            let program = which::which_in("git", search_path, folder).ok();
            program.context("git is not installed, or not on PATH")
        })
        .await
    }
}

fn git_variables(host: &Host) -> BTreeMap<OsString, OsString> {
    let mut variables = host.variables.clone();
    variables.extend([
        ("GIT_TERMINAL_PROMPT".into(), "0".into()),
        ("GIT_ALLOW_PROTOCOL".into(), GIT_PROTOCOLS.join(":").into()),
        ("LC_ALL".into(), "C".into()),
    ]);

    for name in REPOSITORY_VARIABLES {
        variables.remove(OsStr::new(name));
    }
    variables
}
