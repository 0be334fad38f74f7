//! Checks the URL that a repository gives for one of its submodules.

use std::path::Path;

use anyhow::{Context as _, ensure};

use super::git_source;

/// The URL to fetch a submodule from. `declared` may be relative to `parent`, its repository's URL.
pub fn submodule_url(declared: &str, parent: &str) -> anyhow::Result<String> {
    let is_relative = declared.starts_with("./") || declared.starts_with("../");
    let url = if is_relative {
        join(parent, declared).context("its URL climbs out of its repository's host")?
    } else {
        declared.to_owned()
    };

    // Otherwise a stranger's plugin could have any repository of the user's copied into it.
    if !is_remote(&url) {
        ensure!(!is_remote(parent), "its URL names a place on this machine");
        ensure!(
            url.starts_with("file://") || Path::new(&url).is_absolute(),
            "its URL is not a git URL"
        );
    }

    git_source(&url, None, None)?;
    Ok(url)
}

fn is_remote(url: &str) -> bool {
    if let Some((scheme, _)) = url.split_once("://") {
        return matches!(scheme, "git" | "http" | "https" | "ssh");
    }

    // `host:path`, unless the host is a drive's letter or part of a path.
    let Some((host, _)) = url.split_once(':') else {
        return false;
    };
    host.chars().count() > 1 && !host.contains(['/', '\\']) && host != "file"
}

/// Only the path of `base` changes, never its scheme or host.
fn join(base: &str, relative: &str) -> Option<String> {
    let (host, path) = base.split_at(path_start(base)?);

    let mut segments: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    for segment in relative.split('/') {
        match segment {
            "" | "." => {}
            ".." => {
                segments.pop()?;
            }
            name => segments.push(name),
        }
    }

    let root = if path.starts_with('/') { "/" } else { "" };
    Some(format!("{host}{root}{}", segments.join("/")))
}

fn path_start(url: &str) -> Option<usize> {
    match url.split_once("://") {
        Some((_, rest)) => Some(url.len() - rest.len() + rest.find('/')?),
        None if is_remote(url) => Some(url.find(':')? + 1),
        None => Some(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_url_stays_on_its_host() {
        let cases = [
            ("https://host/a/b.git", "../c.git", "https://host/a/c.git"),
            ("https://host/a/b/", "./c", "https://host/a/b/c"),
            ("git@host:a/b.git", "../../c/d", "git@host:c/d"),
            ("ssh://git@host/a/b", "../c", "ssh://git@host/a/c"),
            ("file:///a/b", "../c", "file:///a/c"),
        ];
        for (parent, declared, expected) in cases {
            assert_eq!(submodule_url(declared, parent).unwrap(), expected);
        }
    }

    #[test]
    fn a_remote_repository_cannot_name_this_machine() {
        let urls = [
            "/srv/x",
            "file:///srv/x",
            "FILE:///srv/x",
            "file:/srv/x",
            "/srv/a:b",
            "C:/x",
            "~/x",
            "x/y",
            "../../../../srv/x",
            "ext::x",
            "-x:y",
        ];
        for parent in ["https://host/a/b", "git@host:a/b"] {
            for url in urls {
                assert!(submodule_url(url, parent).is_err(), "{url}");
            }
            assert!(submodule_url("git@other:x", parent).is_ok());
        }
    }
}
