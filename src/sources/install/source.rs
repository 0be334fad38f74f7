//! What a user types in, where a plugin or marketplace comes from out. Nothing here touches the network.

use std::path::{Component, Path, PathBuf};

use anyhow::{bail, ensure};

use crate::base::host::Host;
use crate::base::{contain, redact};
use crate::model::install::InstallSource;

pub const GIT_PROTOCOLS: [&str; 5] = ["file", "git", "http", "https", "ssh"];

#[derive(Debug, Clone, PartialEq)]
pub enum InstallTarget {
    Source(InstallSource),
    Listed { name: String, marketplace: String },
}

/// The flags that go with a source.
#[derive(Debug, Clone, Default)]
pub struct SourceOptions {
    pub reference: Option<String>,
    pub subfolder: Option<String>,
    pub links: bool,
}

pub fn parse(typed: &str, choices: &SourceOptions, host: &Host) -> anyhow::Result<InstallTarget> {
    let typed = typed.trim();
    ensure!(!typed.is_empty(), "the source is empty");
    ensure!(
        !typed.starts_with('-'),
        "a source cannot start with `-`; write `./{typed}` for a folder of that name"
    );
    let as_path = |text: &str| {
        text.strip_prefix("~/")
            .map_or_else(|| PathBuf::from(text), |rest| host.home.join(rest))
    };
    let (place, fragment) = typed
        .split_once('#')
        .filter(|_| !as_path(typed).exists())
        .unwrap_or((typed, ""));
    let (reference, subfolder) = fragment.split_once(':').unwrap_or((fragment, ""));
    let chosen = |flag: &Option<String>, inline: &str| {
        flag.clone()
            .or((!inline.is_empty()).then(|| inline.to_owned()))
    };
    let (reference, subfolder) = (
        chosen(&choices.reference, reference),
        chosen(&choices.subfolder, subfolder),
    );

    let path = as_path(place);
    if path.exists() || path.is_absolute() || place.starts_with(['.', '~']) || choices.links {
        ensure!(path.exists(), "{place} does not exist");
        let path = dunce::canonicalize(&path)?;
        let is_bare_repository = path.join("HEAD").is_file() && path.join("objects").is_dir();
        if reference.is_some() || is_bare_repository {
            ensure!(
                !choices.links,
                "--link takes a working copy as it is, without a ref"
            );
            return git(&path.to_string_lossy(), reference, subfolder).map(InstallTarget::Source);
        }
        let path = inside(&path, subfolder.as_deref())?;
        return Ok(InstallTarget::Source(if choices.links {
            InstallSource::Link { path }
        } else {
            InstallSource::Folder { path }
        }));
    }
    match place.split_once('@') {
        _ if place.contains(':') => git(place, reference, subfolder).map(InstallTarget::Source),
        Some((repository, at)) if repository.contains('/') => {
            git(repository, reference.or(Some(at.to_owned())), subfolder).map(InstallTarget::Source)
        }
        Some((name, marketplace)) => {
            ensure!(
                reference.is_none() && subfolder.is_none(),
                "a marketplace's entry names its own ref and subfolder"
            );
            Ok(InstallTarget::Listed {
                name: name.to_owned(),
                marketplace: marketplace.to_owned(),
            })
        }
        None if place.contains('/') => git(place, reference, subfolder).map(InstallTarget::Source),
        None => bail!(
            "`{place}` is no folder here, nor a git URL, `owner/repo` or `name@marketplace`; \
             try `plugdeck search {place}`"
        ),
    }
}

/// A git source from a URL, a path, `owner/repo[/subfolder]` or the address of a folder's page on GitHub.
pub fn git(
    place: &str,
    mut reference: Option<String>,
    mut subfolder: Option<String>,
) -> anyhow::Result<InstallSource> {
    ensure!(
        !place.starts_with('-') && !place.contains(char::is_control),
        "that is not a git URL"
    );
    let on_github = place
        .strip_prefix("https://github.com/")
        .filter(|path| path.contains("/tree/"));
    let url = match (on_github, place.split_once("://")) {
        (None, Some((scheme, _))) => {
            ensure!(
                GIT_PROTOCOLS.contains(&scheme),
                "git URLs may start with {}, but not `{scheme}`",
                GIT_PROTOCOLS.join(", ")
            );
            let has_credential =
                redact::user_information(place).is_some_and(|user| place[user].contains(':'));
            ensure!(
                !has_credential,
                "the URL holds a password, which would be recorded; use a git credential helper"
            );
            place.to_owned()
        }
        (None, None) if place.contains(':') || Path::new(place).is_absolute() => {
            ensure!(
                !place.contains("::"),
                "git's remote helpers are not supported"
            );
            place.to_owned()
        }
        _ => {
            let parts: Vec<&str> = on_github
                .unwrap_or(place)
                .trim_end_matches('/')
                .split('/')
                .collect();
            let is_word = |word: &str| {
                !word.starts_with('.')
                    && word
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            };
            let (owner, repository, rest) = match &parts[..] {
                [owner, repository, "tree", at, rest @ ..] if on_github.is_some() => {
                    reference = reference.or(Some((*at).to_owned()));
                    (owner, repository, rest)
                }
                [owner, repository, rest @ ..] if is_word(owner) && is_word(repository) => {
                    (owner, repository, rest)
                }
                _ => bail!("`{place}` is no folder here, nor a repository's `owner/repo`"),
            };
            subfolder = subfolder.or((!rest.is_empty()).then(|| rest.join("/")));
            format!(
                "https://github.com/{owner}/{}.git",
                repository.trim_end_matches(".git")
            )
        }
    };
    if let Some(reference) = &reference {
        let is_odd = reference.starts_with(['-', '+'])
            || reference
                .contains(|c: char| c.is_whitespace() || c.is_control() || ":*?[\\^~".contains(c));
        ensure!(
            !is_odd && !reference.is_empty(),
            "`{reference}` is not the name of a branch, tag or commit"
        );
    }
    Ok(InstallSource::Git {
        url,
        reference,
        subfolder: subfolder
            .as_deref()
            .map(clean_subfolder)
            .transpose()?
            .flatten(),
    })
}

/// A relative path without `.` parts; `None` for the root itself.
pub fn clean_subfolder(subfolder: &str) -> anyhow::Result<Option<String>> {
    let mut parts = Vec::new();
    for component in Path::new(subfolder).components() {
        match component {
            Component::Normal(part) => parts.push(part.to_string_lossy()),
            Component::CurDir => {}
            _ => bail!("the subfolder `{subfolder}` climbs out of its source"),
        }
    }
    Ok((!parts.is_empty()).then(|| parts.join("/")))
}

pub fn inside(root: &Path, subfolder: Option<&str>) -> anyhow::Result<PathBuf> {
    let Some(subfolder) = subfolder.map(clean_subfolder).transpose()?.flatten() else {
        return Ok(root.to_owned());
    };
    let Some(path) = contain::resolve_within(&root.join(&subfolder), root) else {
        bail!("the subfolder `{subfolder}` is a link that leaves its source")
    };
    ensure!(path.is_dir(), "the source has no subfolder `{subfolder}`");
    Ok(path)
}

/// A name becomes a folder, and a word in commands.
pub fn check_name(name: &str) -> anyhow::Result<()> {
    let is_safe = (1..=128).contains(&name.len())
        && !name.starts_with(['.', '-', ' '])
        && !name.contains(|c: char| crate::base::text::is_unprintable(c) || "/\\:@".contains(c));
    ensure!(
        is_safe,
        "`{name}` cannot be a name: it must be one plain folder name; choose another with --name"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_a_repository_is_understood() {
        let expected = InstallTarget::Source(InstallSource::Git {
            url: "https://github.com/acme/tools.git".to_owned(),
            reference: Some("v1".to_owned()),
            subfolder: Some("plugins/a".to_owned()),
        });
        for typed in [
            "acme/tools#v1:plugins/a",
            "acme/tools/plugins/a@v1",
            "https://github.com/acme/tools/tree/v1/plugins/a",
            "https://github.com/acme/tools.git#v1:./plugins/a/",
        ] {
            assert_eq!(
                parse(typed, &SourceOptions::default(), &Host::default()).unwrap(),
                expected,
                "{typed}"
            );
        }
    }
}
