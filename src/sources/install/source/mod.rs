//! Parses what a user types as the source of a plugin or marketplace, without using the network.

mod git_url;
mod paths;
mod submodule_url;

use std::path::Path;

use anyhow::{bail, ensure};

use crate::base::host::Host;
use crate::model::install::{InstallSource, REGISTRY, RegistryWay};
use crate::model::server::address;
use crate::sources::formats::{self, bundle};

pub use git_url::{GIT_PROTOCOLS, git_source};
pub use paths::{check_name, clean_subfolder, join_subfolders, resolve_subfolder};
pub use submodule_url::submodule_url;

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

impl SourceOptions {
    /// Fills in what the flags leave open from a source's `reference:subfolder` fragment.
    fn with_fragment(&self, fragment: &str) -> Self {
        let (reference, subfolder) = fragment.split_once(':').unwrap_or((fragment, ""));

        let mut options = self.clone();
        if options.reference.is_none() && !reference.is_empty() {
            options.reference = Some(reference.to_owned());
        }
        if options.subfolder.is_none() && !subfolder.is_empty() {
            options.subfolder = Some(subfolder.to_owned());
        }
        options
    }
}

/// Parses `location[#reference[:subfolder]]`.
pub fn parse(input: &str, flags: &SourceOptions, host: &Host) -> anyhow::Result<InstallTarget> {
    let input = input.trim();
    ensure!(!input.is_empty(), "the source is empty");
    ensure!(
        !input.starts_with('-'),
        "a source cannot start with `-`; write `./{input}` for a folder of that name"
    );

    // A `#` may also be part of a folder's name.
    let (location, fragment) = match input.split_once('#') {
        Some(parts) if !host.expand_home(input).exists() => parts,
        _ => (input, ""),
    };
    let options = flags.with_fragment(fragment);

    if let Some(server) = location.strip_prefix(&format!("{REGISTRY}:")) {
        return registry_source(server, fragment, flags).map(InstallTarget::Source);
    }

    let path = host.expand_home(location);
    let looks_like_path = path.is_absolute() || location.starts_with(['.', '~']);
    if path.exists() || looks_like_path || options.links {
        ensure!(path.exists(), "{location} does not exist");
        return local_source(&path, options).map(InstallTarget::Source);
    }
    remote_target(location, options)
}

/// A folder to copy or link to, or a repository on this machine.
fn local_source(path: &Path, options: SourceOptions) -> anyhow::Result<InstallSource> {
    let mut path = dunce::canonicalize(path)?;
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    if path.is_file() && formats::is_root_manifest(&file_name) {
        path.pop();
    }

    let is_bare_repository = path.join("HEAD").is_file() && path.join("objects").is_dir();
    if options.reference.is_some() || is_bare_repository {
        ensure!(
            !options.links,
            "--link takes a working copy as it is, without a ref"
        );
        let location = path.to_string_lossy();
        return git_source(&location, options.reference, options.subfolder);
    }

    let path = resolve_subfolder(&path, options.subfolder.as_deref())?;
    if options.links {
        Ok(InstallSource::Link { path })
    } else {
        Ok(InstallSource::Folder { path })
    }
}

/// A git URL, `owner/repo[@reference]` or `name@marketplace`.
fn remote_target(location: &str, options: SourceOptions) -> anyhow::Result<InstallTarget> {
    let SourceOptions {
        reference,
        subfolder,
        ..
    } = options;

    if is_download(location) {
        return download_source(location).map(InstallTarget::Source);
    }

    // Tested first, because the `@` in a URL such as `git@host:repo` belongs to the URL.
    if location.contains(':') {
        return git_source(location, reference, subfolder).map(InstallTarget::Source);
    }

    match location.split_once('@') {
        Some((repository, inline_reference)) if repository.contains('/') => {
            let reference = reference.unwrap_or_else(|| inline_reference.to_owned());
            git_source(repository, Some(reference), subfolder).map(InstallTarget::Source)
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
        None if location.contains('/') => {
            git_source(location, reference, subfolder).map(InstallTarget::Source)
        }
        None => bail!(
            "`{location}` is no folder here, nor a git URL, `owner/repo` or `name@marketplace`; \
             try `plugdeck search {location}`"
        ),
    }
}

fn is_download(location: &str) -> bool {
    let is_web = location.starts_with("https://") || location.starts_with("http://");
    is_web && (location.ends_with(".json") || bundle::is_archive(location))
}

/// `NAME[@VERSION]`, and a fragment that may name the way to have it.
fn registry_source(
    server: &str,
    fragment: &str,
    flags: &SourceOptions,
) -> anyhow::Result<InstallSource> {
    ensure!(
        flags.subfolder.is_none() && !flags.links,
        "a server of the Registry has no folder to choose or to link to"
    );

    let (name, version) = match server.split_once('@') {
        Some((name, version)) => (name, Some(version.to_owned())),
        None => (server, flags.reference.clone()),
    };
    ensure!(
        name.contains('/'),
        "a name in the Registry is like `io.github.someone/weather`; \
         try `plugdeck search --registry {name}`"
    );

    let way = RegistryWay::parse(fragment);
    ensure!(
        way.is_some() || fragment.is_empty(),
        "`#{fragment}` is none of #npm, #pypi, #remote, #oci, #nuget and #mcpb"
    );
    Ok(InstallSource::Registry {
        name: name.to_owned(),
        version: version.filter(|it| it != "latest"),
        way,
    })
}

fn download_source(location: &str) -> anyhow::Result<InstallSource> {
    let allows_plain_http = false;
    let url = address::parse_url(location, allows_plain_http)?;
    ensure!(
        url.query().is_none(),
        "the URL has a query, where a token would be recorded"
    );
    Ok(InstallSource::Download { url: url.into() })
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
        let inputs = [
            "acme/tools#v1:plugins/a",
            "acme/tools/plugins/a@v1",
            "acme/tools:plugins/a#v1",
            "https://github.com/acme/tools/tree/v1/plugins/a",
            "https://github.com/acme/tools.git#v1:./plugins/a/",
        ];

        for input in inputs {
            let parsed = parse(input, &SourceOptions::default(), &Host::default()).unwrap();
            assert_eq!(parsed, expected, "{input}");
        }
    }
}
