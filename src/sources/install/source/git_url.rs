//! Turns the ways to name a git repository into a source that is safe to hand to git.

use std::path::Path;

use anyhow::{Context as _, ensure};

use super::clean_subfolder;
use crate::base::redact;
use crate::model::install::InstallSource;

pub const GIT_PROTOCOLS: [&str; 5] = ["file", "git", "http", "https", "ssh"];

/// A repository, with the reference and subfolder that its location itself names.
struct GitLocation {
    url: String,
    reference: Option<String>,
    subfolder: Option<String>,
}

/// A git source from a URL, a path, `owner/repo[/subfolder]`, or the address of a folder's page on
/// GitHub. `reference` and `subfolder` win over those that `location` names.
pub fn git_source(
    location: &str,
    reference: Option<String>,
    subfolder: Option<String>,
) -> anyhow::Result<InstallSource> {
    let parsed = GitLocation::parse(location)?;

    let reference = reference.or(parsed.reference);
    if let Some(reference) = &reference {
        check_reference(reference)?;
    }

    let subfolder = match subfolder.or(parsed.subfolder) {
        Some(subfolder) => clean_subfolder(&subfolder)?,
        None => None,
    };

    Ok(InstallSource::Git {
        url: parsed.url,
        reference,
        subfolder,
    })
}

impl GitLocation {
    fn parse(location: &str) -> anyhow::Result<Self> {
        ensure!(
            !location.starts_with('-') && !location.contains(char::is_control),
            "that is not a git URL"
        );
        let unrecognised =
            || format!("`{location}` is no folder here, nor a repository's `owner/repo`");

        if let Some((scheme, _)) = location.split_once("://") {
            check_url(location, scheme)?;
        }

        if let Some(path) = location.strip_prefix("https://github.com/")
            && path.contains("/tree/")
        {
            return Self::from_github_page(path).with_context(unrecognised);
        }

        if location.contains("://") {
            return Ok(Self::from_url(location));
        }

        // Copilot's `owner/repo:subfolder`. No host has a slash in its name.
        if let Some((repository, subfolder)) = location.split_once(':')
            && repository.contains('/')
            && !Path::new(location).is_absolute()
        {
            return Self::from_shorthand(&format!("{repository}/{subfolder}"))
                .with_context(unrecognised);
        }

        // `host:path` for ssh, or a repository on this machine.
        if location.contains(':') || Path::new(location).is_absolute() {
            ensure!(
                !location.contains("::"),
                "git's remote helpers are not supported"
            );
            return Ok(Self::from_url(location));
        }

        Self::from_shorthand(location).with_context(unrecognised)
    }

    fn from_url(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            reference: None,
            subfolder: None,
        }
    }

    /// Reads `owner/repo/tree/reference[/subfolder]`.
    fn from_github_page(path: &str) -> Option<Self> {
        let segments = path_segments(path);
        let [owner, repository, "tree", reference, subfolder @ ..] = &segments[..] else {
            return Self::from_shorthand(path);
        };

        let mut location = Self::on_github(owner, repository, subfolder);
        location.reference = Some((*reference).to_owned());
        Some(location)
    }

    /// Reads `owner/repo[/subfolder]`.
    fn from_shorthand(path: &str) -> Option<Self> {
        let segments = path_segments(path);
        let [owner, repository, subfolder @ ..] = &segments[..] else {
            return None;
        };
        if !is_github_name(owner) || !is_github_name(repository) {
            return None;
        }
        Some(Self::on_github(owner, repository, subfolder))
    }

    fn on_github(owner: &str, repository: &str, subfolder: &[&str]) -> Self {
        let repository = repository.trim_end_matches(".git");
        Self {
            url: format!("https://github.com/{owner}/{repository}.git"),
            reference: None,
            subfolder: (!subfolder.is_empty()).then(|| subfolder.join("/")),
        }
    }
}

fn path_segments(path: &str) -> Vec<&str> {
    path.trim_end_matches('/').split('/').collect()
}

fn is_github_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !name.starts_with('.') && name.chars().all(is_allowed)
}

fn check_url(url: &str, scheme: &str) -> anyhow::Result<()> {
    ensure!(
        GIT_PROTOCOLS.contains(&scheme),
        "git URLs may start with {}, but not `{scheme}`",
        GIT_PROTOCOLS.join(", ")
    );

    let user = redact::user_information(url).map(|range| &url[range]);
    ensure!(
        !user.is_some_and(|user| user.contains(':')),
        "the URL holds a password, which would be recorded; use a git credential helper"
    );

    ensure!(
        scheme == "ssh" || !user.is_some_and(looks_like_token),
        "the URL holds a token before its `@`, which would be recorded; leave it out, and use a \
         git credential helper"
    );
    ensure!(
        !url.contains('?') || scheme == "file",
        "the URL has a query, where a token would be recorded; leave it out, and use a git \
         credential helper"
    );
    Ok(())
}

/// Over HTTP a token goes where a user's name does. Bitbucket's and Azure's addresses have a real
/// name there, which is short, or has no digit.
fn looks_like_token(user: &str) -> bool {
    const SHORTEST_TOKEN: usize = 20;

    user.len() >= SHORTEST_TOKEN && user.contains(|c: char| c.is_ascii_digit())
}

/// Refuses what git would read as an option, a refspec or a revision expression.
fn check_reference(reference: &str) -> anyhow::Result<()> {
    let is_forbidden = |c: char| c.is_whitespace() || c.is_control() || ":*?[\\^~".contains(c);
    let is_valid = !reference.is_empty()
        && !reference.starts_with(['-', '+'])
        && !reference.contains(is_forbidden);
    ensure!(
        is_valid,
        "`{reference}` is not the name of a branch, tag or commit"
    );
    Ok(())
}
