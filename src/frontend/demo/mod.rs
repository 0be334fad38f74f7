//! `plugdeck demo`: the plugins in `assets/demo` in a throwaway workspace, with this program as their servers.

mod handler;
mod sse;
mod toolboxes;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use include_dir::{Dir, DirEntry, include_dir};
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use self::handler::Handler;
use crate::base::host::Host;

static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/demo");
/// Stands in the assets for the address at which the remote servers come to listen.
const ADDRESS_IN_ASSETS: &str = "127.0.0.1:1/";

pub struct Demo {
    /// The throwaway workspace.
    pub root: PathBuf,
    /// Keeps credentials and sockets in the throwaway folder, and has this program on its search path.
    pub host: Host,
    _folder: tempfile::TempDir,
}

impl Demo {
    pub async fn set_up(mut host: Host) -> anyhow::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("plugdeck-")
            .tempdir()
            .context("cannot create a temporary folder")?;
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0")
            .await
            .context("cannot listen on loopback")?;
        let root = folder.path().join("demo");
        unpack(&ASSETS, &root, &format!("{}/", listener.local_addr()?))
            .context("cannot write the demo's plugins")?;

        let units = || Ok(Handler::new(toolboxes::units()));
        let units = StreamableHttpService::new(
            units,
            Arc::new(LocalSessionManager::default()),
            StreamableHttpServerConfig::default(),
        );
        let routes =
            sse::routes(|| Handler::new(toolboxes::clock())).route_service("/units/mcp", units);
        tokio::spawn(axum::serve(listener, routes).into_future());

        let bin = folder.path().join("bin");
        std::fs::create_dir(&bin)?;
        let program = bin
            .join("plugdeck")
            .with_extension(std::env::consts::EXE_EXTENSION);
        crate::base::disk::symlink(&host.executable, &program)
            .or_else(|_| std::fs::copy(&host.executable, &program).map(drop))?;
        let inherited = std::env::split_paths(host.var_os("PATH").unwrap_or_default());
        let path = std::env::join_paths(std::iter::once(bin).chain(inherited))?;
        let overrides = [
            ("PATH", path),
            ("PLUGDECK_CREDENTIALS", "file".into()),
            ("PLUGDECK_RUNTIME_DIR", folder.path().join("run").into()),
        ];
        host.variables
            .extend(overrides.map(|(name, value)| (name.into(), value)));
        host.data_dir = folder.path().join("data");
        host.state_dir = folder.path().join("state");
        Ok(Self {
            root,
            host,
            _folder: folder,
        })
    }
}

fn unpack(folder: &Dir<'_>, root: &Path, address: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(root.join(folder.path()))?;
    folder.entries().iter().try_for_each(|entry| match entry {
        DirEntry::Dir(inner) => unpack(inner, root, address),
        DirEntry::File(file) => std::fs::write(
            root.join(file.path()),
            file.contents_utf8()
                .unwrap_or_default()
                .replace(ADDRESS_IN_ASSETS, address),
        ),
    })
}

pub async fn serve_stdio(name: &str, host: &Host) -> anyhow::Result<()> {
    let toolbox = toolboxes::local(name, host)?;
    eprintln!(
        "{name} is ready, with {}",
        crate::base::text::count(toolbox.tools.len(), "tool")
    );
    Handler::new(toolbox)
        .serve(rmcp::transport::stdio())
        .await?
        .waiting()
        .await?;
    Ok(())
}
