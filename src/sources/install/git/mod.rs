//! Fetches one commit of a git repository.

mod command;
mod submodules;

use std::path::Path;
use std::time::Instant;

use anyhow::{anyhow, ensure};

use super::Installer;
use crate::base::disk::{self, Access};
use crate::base::redact;

pub use submodules::{Submodule, SubmoduleState};

const SHORT_COMMIT_ID_LENGTH: usize = 7;
const FULL_COMMIT_ID_LENGTH: usize = 40;

/// What git or ssh prints when it lacks credentials.
const AUTHENTICATION_ERRORS: [&str; 4] = [
    "prompts disabled",
    "Authentication failed",
    "Permission denied (",
    "Host key verification",
];

impl Installer {
    /// Checks `reference`, or the default branch, out into `folder`, and returns the commit.
    pub(super) async fn check_out(
        &self,
        url: &str,
        reference: Option<&str>,
        folder: &Path,
    ) -> anyhow::Result<String> {
        let redacted_url = redact::url(url);
        let reference = reference.unwrap_or("HEAD");
        self.report_progress(&format!("Fetching {redacted_url}"));
        tracing::debug!(url = redacted_url, reference, "fetching with git");
        let started = Instant::now();

        self.init_repository(folder).await?;
        let revision = self.fetch_revision(url, reference, folder).await?;

        let peeled = format!("{revision}^{{commit}}");
        let parsed = self
            .git(folder, &["rev-parse", "--verify", &peeled])
            .await?;
        ensure!(parsed.succeeded, "{redacted_url} has no commit {reference}");

        let commit = parsed.stdout;
        let is_pinned = looks_like_commit_id(reference) && reference.len() >= FULL_COMMIT_ID_LENGTH;
        ensure!(
            !is_pinned || reference.eq_ignore_ascii_case(&commit),
            "{redacted_url} gave commit {commit} for the pinned {reference}"
        );

        let arguments = ["checkout", "--quiet", "--detach", &commit];
        let checkout = self.git(folder, &arguments).await?;
        ensure!(
            checkout.succeeded,
            "cannot check out {redacted_url}: {}",
            checkout.stderr
        );

        tracing::info!(
            url = redacted_url,
            reference,
            commit,
            elapsed = ?started.elapsed(),
            "fetched a commit with git"
        );
        Ok(commit)
    }

    async fn init_repository(&self, folder: &Path) -> anyhow::Result<()> {
        let path = folder.to_owned();
        self.run_blocking(move |_| disk::create_folder(&path, Access::Usual))
            .await?;

        let init = self
            .git(folder, &["init", "--quiet", "--template="])
            .await?;
        ensure!(init.succeeded, "git init failed: {}", init.stderr);
        Ok(())
    }

    /// Fetches `reference`, and returns the name under which git then knows it.
    async fn fetch_revision<'a>(
        &self,
        url: &str,
        reference: &'a str,
        folder: &Path,
    ) -> anyhow::Result<&'a str> {
        let arguments = ["fetch", "--progress", "--depth=1", "--", url, reference];
        let shallow = self.git(folder, &arguments).await?;
        if shallow.succeeded {
            return Ok("FETCH_HEAD");
        }
        if !looks_like_commit_id(reference) {
            return Err(fetch_error(url, reference, &shallow.stderr));
        }

        // A short id, and on some servers any id, can only be found in the whole history.
        let all_branches = "+refs/heads/*:refs/remotes/origin/*";
        let arguments = ["fetch", "--progress", "--tags", "--", url, all_branches];
        let full = self.git(folder, &arguments).await?;
        if !full.succeeded {
            return Err(fetch_error(url, reference, &full.stderr));
        }
        Ok(reference)
    }
}

fn looks_like_commit_id(reference: &str) -> bool {
    reference.len() >= SHORT_COMMIT_ID_LENGTH && reference.chars().all(|c| c.is_ascii_hexdigit())
}

fn fetch_error(url: &str, reference: &str, stderr: &str) -> anyhow::Error {
    let url = redact::url(url);
    // Git's own message is not logged, because it may quote the URL in full.
    tracing::warn!(url, reference, "a git fetch failed");

    if stderr.contains("couldn't find remote ref") {
        return anyhow!("{url} has no branch, tag or commit `{reference}`");
    }

    let needs_credentials = AUTHENTICATION_ERRORS
        .iter()
        .any(|phrase| stderr.contains(phrase));
    if needs_credentials {
        return anyhow!(
            "{url} does not exist or asks for a password, which plugdeck does not prompt for; \
             set up a git credential helper or an ssh agent ({stderr})"
        );
    }

    anyhow!("cannot fetch {url}: {stderr}")
}
