//! Makes a plugin's folder of a source that is one file: a bundle, or a `server.json`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, anyhow, bail, ensure};
use serde_json::Value;

use super::{Installer, archive, download};
use crate::base::digest::sha256_hex;
use crate::base::disk::failed;
use crate::base::document::{self, Document};
use crate::base::redact;
use crate::model::install::{InstallSource, RegistryWay};
use crate::sources::formats::registry::server_json::{
    self, RegistryPackage, RegistryServer, ServerWay,
};
use crate::sources::formats::{bundle, registry};

const MAX_BUNDLE_DOWNLOAD_BYTES: u64 = 512 << 20;

impl Installer {
    /// The new folder, in `stage`. `None` for a source that is a folder or a repository.
    pub(super) async fn unpack_single_file(
        &self,
        source: &InstallSource,
        stage: &Path,
    ) -> anyhow::Result<Option<PathBuf>> {
        let folder = stage.join("unpacked");

        match source {
            InstallSource::Git { .. } | InstallSource::Link { .. } => return Ok(None),
            InstallSource::Folder { path } => {
                let (file, target) = (path.clone(), folder.clone());
                match self
                    .run_blocking(move |_| read_local(&file, &target))
                    .await?
                {
                    LocalSource::Folder => return Ok(None),
                    LocalSource::Unpacked => {}
                    LocalSource::Description(server) => self.place(server, &folder).await?,
                }
            }
            InstallSource::Download { url } if bundle::is_archive(url) => {
                self.download_bundle(url, None, &folder).await?;
            }
            InstallSource::Download { url } => {
                self.report_progress(&format!("Fetching {source}"));
                let content = download::fetch(url, document::MAX_BYTES).await?;
                let server = serde_json::from_slice(&content).unwrap_or_default();
                self.place(require_description(server, source)?, &folder)
                    .await?;
            }
            InstallSource::Registry { name, version, way } => {
                self.report_progress(&format!("Asking the Registry for {name}"));
                let mut server = self
                    .describe_from_registry(name, version.as_deref())
                    .await?;
                if let Some(way) = way {
                    require_way(&server, *way)?;
                    server_json::keep_only(&mut server, *way);
                }
                self.place(server, &folder).await?;
            }
        }
        Ok(Some(folder))
    }

    /// A server that comes only as a bundle becomes that bundle.
    async fn place(&self, server: Value, folder: &Path) -> anyhow::Result<()> {
        let described = RegistryServer::from_value(server.clone())?;
        let way = described.best_way();
        let way = way.map_err(|why| anyhow!("{} cannot be installed: {why}", described.name))?;
        if let ServerWay::Package(RegistryWay::Mcpb, package) = way {
            return self.download_listed_bundle(package, folder).await;
        }

        let folder = folder.to_owned();
        self.run_blocking(move |_| {
            let file = folder.join(registry::MANIFEST);
            fs::create_dir(&folder).map_err(failed("create", &folder))?;
            fs::write(&file, format!("{server:#}\n")).map_err(failed("write", &file))
        })
        .await
    }

    async fn download_listed_bundle(
        &self,
        package: &RegistryPackage,
        folder: &Path,
    ) -> anyhow::Result<()> {
        let digest = package.file_sha256.clone();
        let digest = digest.context("its bundle has no `fileSha256`, so it cannot be checked")?;
        self.download_bundle(&package.identifier, Some(digest), folder)
            .await
    }

    async fn download_bundle(
        &self,
        url: &str,
        expected_digest: Option<String>,
        folder: &Path,
    ) -> anyhow::Result<()> {
        self.report_progress(&format!("Fetching {}", redact::url(url)));
        let content = download::fetch(url, MAX_BUNDLE_DOWNLOAD_BYTES).await?;

        let folder = folder.to_owned();
        self.run_blocking(move |_| {
            ensure!(
                expected_digest.is_none_or(|it| it.eq_ignore_ascii_case(&sha256_hex(&content))),
                "the bundle is refused, because its SHA-256 is not the one in its server.json"
            );

            let file = folder.with_file_name("download.mcpb");
            fs::write(&file, content).map_err(failed("write", &file))?;
            archive::unpack(&file, &folder)
        })
        .await
    }
}

enum LocalSource {
    Folder,
    Unpacked,
    Description(Value),
}

fn read_local(path: &Path, folder: &Path) -> anyhow::Result<LocalSource> {
    if !path.is_file() {
        return Ok(LocalSource::Folder);
    }
    if bundle::is_archive(&path.to_string_lossy()) {
        archive::unpack(path, folder)?;
        return Ok(LocalSource::Unpacked);
    }

    let is_json = path.extension().is_some_and(|ending| ending == "json");
    ensure!(
        is_json,
        "{} is not a folder, a .mcpb bundle or a server.json",
        path.display()
    );
    let document = Document::read(path).map_err(|problem| problem.into_error())?;
    let server = require_description(document.root.to_value(), &path.display())?;
    Ok(LocalSource::Description(server))
}

fn require_description(file: Value, source: &impl std::fmt::Display) -> anyhow::Result<Value> {
    if file.get("packages").is_some() || file.get("remotes").is_some() {
        return Ok(file);
    }
    bail!(
        "{source} is one file, not a plugin or a server.json; `plugdeck marketplace add` takes a \
         marketplace's, and `plugdeck mcp add --from` a list of servers"
    )
}

fn require_way(server: &Value, wanted: RegistryWay) -> anyhow::Result<()> {
    let described = RegistryServer::from_value(server.clone())?;
    let ways = Vec::from_iter(described.ways().into_iter().map(ServerWay::kind));

    let names = Vec::from_iter(ways.iter().map(|way| format!("#{way}")));
    ensure!(
        ways.contains(&wanted),
        "{} cannot be had as {wanted}; it has [{}]",
        described.name,
        names.join(", ")
    );
    Ok(())
}
