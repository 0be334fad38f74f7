//! `plugdeck demo`: a throwaway workspace of the plugins in `assets/demo`.
//!
//! This program plays their servers, both the local and the remote ones.

mod handler;
mod sse;
mod toolboxes;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io, iter};

use anyhow::Context;
use include_dir::{Dir, DirEntry, include_dir};
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService, stdio};
use tempfile::TempDir;
use tokio::net::TcpListener;

use self::handler::Handler;
use crate::base::host::Host;
use crate::base::{disk, text};

static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/demo");

/// What the assets have in place of the remote servers' address, which is known only at run time.
const ADDRESS_PLACEHOLDER: &str = "127.0.0.1:1/";

pub struct Demo {
    /// The throwaway workspace.
    pub root: PathBuf,

    /// Keeps credentials and sockets in the throwaway folder, and has this program on its `PATH`.
    pub host: Host,

    _folder: TempDir,
}

impl Demo {
    pub async fn set_up(mut host: Host) -> anyhow::Result<Self> {
        let folder =
            TempDir::with_prefix("plugdeck-").context("cannot create a temporary folder")?;
        let listener = TcpListener::bind("127.0.0.1:0")
            .await
            .context("cannot listen on loopback")?;

        let root = folder.path().join("demo");
        let address = format!("{}/", listener.local_addr()?);
        unpack(&ASSETS, &root, &address).context("cannot write the demo's plugins")?;

        spawn_remote_servers(listener);
        put_program_on_path(&mut host, folder.path())?;
        keep_state_in(&mut host, folder.path());

        Ok(Self {
            root,
            host,
            _folder: folder,
        })
    }
}

/// Writes a folder of the assets under `root`, with the remote servers' address filled in.
fn unpack(folder: &Dir<'_>, root: &Path, address: &str) -> io::Result<()> {
    fs::create_dir_all(root.join(folder.path()))?;

    for entry in folder.entries() {
        match entry {
            DirEntry::Dir(subfolder) => unpack(subfolder, root, address)?,
            DirEntry::File(file) => {
                let template = file.contents_utf8().unwrap_or_default();
                let contents = template.replace(ADDRESS_PLACEHOLDER, address);
                fs::write(root.join(file.path()), contents)?;
            }
        }
    }
    Ok(())
}

/// Serves `units` over streamable HTTP, and `clock` over the older SSE transport.
fn spawn_remote_servers(listener: TcpListener) {
    let units = StreamableHttpService::new(
        || Ok(Handler::new(toolboxes::units())),
        Arc::new(LocalSessionManager::default()),
        StreamableHttpServerConfig::default(),
    );
    let clock = sse::routes(|| Handler::new(toolboxes::clock()));

    let routes = clock.route_service("/units/mcp", units);
    tokio::spawn(axum::serve(listener, routes).into_future());
}

/// The local servers' command is `plugdeck`, which has to find this very program.
fn put_program_on_path(host: &mut Host, folder: &Path) -> anyhow::Result<()> {
    let bin = folder.join("bin");
    fs::create_dir(&bin)?;

    let program = bin
        .join("plugdeck")
        .with_extension(env::consts::EXE_EXTENSION);
    if disk::symlink(&host.executable, &program).is_err() {
        fs::copy(&host.executable, &program)?;
    }

    let inherited = env::split_paths(host.var_os("PATH").unwrap_or_default());
    let path = env::join_paths(iter::once(bin).chain(inherited))?;
    host.variables.insert("PATH".into(), path);
    Ok(())
}

/// Keeps the demo away from the user's keychain, sockets and data.
fn keep_state_in(host: &mut Host, folder: &Path) {
    let variables = &mut host.variables;
    variables.insert("PLUGDECK_CREDENTIALS".into(), "file".into());
    variables.insert("PLUGDECK_RUNTIME_DIR".into(), folder.join("run").into());

    host.data_dir = folder.join("data");
    host.usual_data_dir = folder.join("data");
    host.state_dir = folder.join("state");
}

/// Runs one of the demo's local servers, until its client leaves.
pub async fn serve_stdio(name: &str, host: &Host) -> anyhow::Result<()> {
    let toolbox = toolboxes::local(name, host)?;
    let tool_count = text::count(toolbox.tools.len(), "tool");
    eprintln!("{name} is ready, with {tool_count}");

    let server = Handler::new(toolbox).serve(stdio()).await?;
    server.waiting().await?;
    Ok(())
}
