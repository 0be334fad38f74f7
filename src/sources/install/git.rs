//! Fetches one commit with the user's own `git`, which gets no terminal to prompt on and runs no hook.

use std::path::Path;

use anyhow::{Context as _, anyhow, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::Command;

use super::Installer;
use super::source::GIT_PROTOCOLS;
use crate::base::process::ProcessTree;
use crate::base::{redact, text};

/// Set when plugdeck itself runs in a git hook, they would turn these commands on that repository.
const REPOSITORY_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
];

impl Installer {
    /// Checks `reference`, or the default branch, out into `folder`, and returns the commit.
    pub(super) async fn check_out(
        &self,
        url: &str,
        reference: Option<&str>,
        folder: &Path,
    ) -> anyhow::Result<String> {
        let shown = redact::url(url);
        (self.progress)(&format!("Fetching {shown}"));
        crate::base::disk::create_folder(folder, crate::base::disk::Access::Usual)?;
        self.git(folder, &["init", "--quiet", "--template="])
            .await?
            .map_err(|said| anyhow!("git init failed: {said}"))?;
        let commit =
            reference.filter(|it| it.len() >= 7 && it.chars().all(|c| c.is_ascii_hexdigit()));
        let wanted = reference.unwrap_or("HEAD");
        let revision = match (
            self.git(
                folder,
                &["fetch", "--progress", "--depth=1", "--", url, wanted],
            )
            .await?,
            commit,
        ) {
            (Ok(_), _) => "FETCH_HEAD",
            // A short id, and on some servers any id, can only be found in the whole history.
            (Err(_), Some(commit)) => {
                let everything = [
                    "fetch",
                    "--progress",
                    "--tags",
                    "--",
                    url,
                    "+refs/heads/*:refs/remotes/origin/*",
                ];
                self.git(folder, &everything)
                    .await?
                    .map_err(|said| explain(&shown, wanted, &said))?;
                commit
            }
            (Err(said), None) => return Err(explain(&shown, wanted, &said)),
        };
        let found = self
            .git(
                folder,
                &["rev-parse", "--verify", &format!("{revision}^{{commit}}")],
            )
            .await?;
        let found = found.map_err(|_| anyhow!("{shown} has no commit {wanted}"))?;
        let is_pinned_one =
            commit.is_none_or(|pin| pin.len() < 40 || pin.eq_ignore_ascii_case(&found));
        ensure!(
            is_pinned_one,
            "{shown} gave commit {found} for the pinned {wanted}"
        );
        let checked_out = self
            .git(folder, &["checkout", "--quiet", "--detach", &found])
            .await?;
        checked_out.map_err(|said| anyhow!("cannot check out {shown}: {said}"))?;
        Ok(found)
    }

    /// The submodules under `folder`, which a checkout leaves empty. Their URLs are the plugin's to choose, and
    /// could name a repository on this machine, so they are not fetched.
    pub(super) async fn submodules(&self, folder: &Path) -> anyhow::Result<Vec<String>> {
        let listed = self
            .git(
                folder,
                &["-c", "core.quotePath=false", "ls-files", "--stage"],
            )
            .await?
            .unwrap_or_default();
        let path = |line: &str| Some(line.strip_prefix("160000 ")?.split_once('\t')?.1.to_owned());
        Ok(listed.lines().filter_map(path).collect())
    }

    /// The inner result is what git printed, or why it failed. Dropping the future kills git and its helpers.
    async fn git(
        &self,
        folder: &Path,
        arguments: &[&str],
    ) -> anyhow::Result<Result<String, String>> {
        let host = &self.host;
        let program = which::which_in("git", host.var_os("PATH"), folder)
            .ok()
            .context("git is not installed, or not on PATH")?;
        let mut command = Command::new(program);
        command.args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "core.autocrlf=false",
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
        ]);
        command
            .args(arguments)
            .current_dir(folder)
            .env_clear()
            .envs(&host.variables);
        command
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_ALLOW_PROTOCOL", GIT_PROTOCOLS.join(":"))
            .env("LC_ALL", "C");
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        let (mut tree, mut pipes) =
            ProcessTree::spawn(command, &self.reaper).context("cannot run git")?;
        drop(pipes.stdin);
        let (mut printed, mut said) = (String::new(), Vec::new());
        let mut updates = BufReader::new(pipes.stderr).split(b'\r');
        let reading = async {
            while let Ok(Some(update)) = updates.next_segment().await {
                for line in String::from_utf8_lossy(&update)
                    .lines()
                    .map(str::trim)
                    .filter(|line| !line.is_empty())
                {
                    if line.contains("% (") {
                        (self.progress)(line.trim_start_matches("remote: "));
                    } else if said.len() < 4 {
                        said.push(text::clip(line.trim_start_matches("fatal: "), 200).into_owned());
                    }
                }
            }
        };
        let output = async { tokio::join!(reading, pipes.stdout.read_to_string(&mut printed)) };
        // An ssh master connection outlives git, and keeps its pipes open.
        let lingering = async {
            let _ = tree.exited().await;
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        };
        tokio::select! {
            _ = output => {}
            () = lingering => {}
        }
        Ok(if tree.exited().await?.success() {
            Ok(printed.trim().to_owned())
        } else {
            Err(said.join(" "))
        })
    }
}

fn explain(url: &str, reference: &str, said: &str) -> anyhow::Error {
    let wants_credentials = [
        "prompts disabled",
        "Authentication failed",
        "Permission denied (",
        "Host key verification",
    ];
    if said.contains("couldn't find remote ref") {
        anyhow!("{url} has no branch, tag or commit `{reference}`")
    } else if wants_credentials.iter().any(|phrase| said.contains(phrase)) {
        anyhow!(
            "{url} does not exist or asks for a password, which plugdeck does not prompt for; \
             set up a git credential helper or an ssh agent ({said})"
        )
    } else {
        anyhow!("cannot fetch {url}: {said}")
    }
}
