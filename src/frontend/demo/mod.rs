//! `plugdeck demo`: a throwaway workspace from `assets/demo`, and a throwaway home from
//! `assets/demo-home` with the files of two make-believe agents.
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
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpListener;

use self::handler::Handler;
use crate::base::host::Host;
use crate::base::process::environment;
use crate::base::{disk, text};

static WORKSPACE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/demo");
static HOME: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets/demo-home");

/// What the assets have in place of the remote servers' address, which is known only at run time.
const ADDRESS_PLACEHOLDER: &str = "127.0.0.1:1/";

/// The same for the home folder, inside a JSON string.
const HOME_PLACEHOLDER: &str = "/DEMO-HOME";

/// The project, in the home folder.
const PROJECT: &str = "src/shop";

/// The screen needs these, beside those that any server gets.
const SCREEN_VARIABLES: [&str; 6] = [
    "BROWSER",
    "EDITOR",
    "NO_COLOR",
    "PLUGDECK_LOG",
    "SSH_CONNECTION",
    "VISUAL",
];

pub struct Demo {
    /// The throwaway workspace.
    pub root: PathBuf,

    pub project: PathBuf,

    /// Has the throwaway home, knows no folder of the user's, and has this program on its `PATH`.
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

        let home = dunce::canonicalize(folder.path())?;
        let root = home.join("demo");
        let filling = Filling {
            address: format!("{}/", listener.local_addr()?),
            home: Value::from(home.to_string_lossy()).to_string(),
        };
        unpack(&WORKSPACE, &root, &filling).context("cannot write the demo's plugins")?;
        unpack(&HOME, &home, &filling).context("cannot write the demo's agents")?;

        spawn_remote_servers(listener);
        move_home(&mut host, &home);
        put_program_on_path(&mut host, &home)?;

        Ok(Self {
            root,
            project: home.join(PROJECT),
            host,
            _folder: folder,
        })
    }
}

/// What stands for the assets' placeholders.
struct Filling {
    address: String,

    /// As a JSON string, with its quotes.
    home: String,
}

/// Writes a folder of the assets under `root`.
fn unpack(folder: &Dir<'_>, root: &Path, filling: &Filling) -> io::Result<()> {
    fs::create_dir_all(root.join(folder.path()))?;

    for entry in folder.entries() {
        match entry {
            DirEntry::Dir(subfolder) => unpack(subfolder, root, filling)?,
            DirEntry::File(file) => {
                let template = file.contents_utf8().unwrap_or_default();
                let contents = template
                    .replace(ADDRESS_PLACEHOLDER, &filling.address)
                    .replace(HOME_PLACEHOLDER, filling.home.trim_matches('"'));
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

/// Keeps the demo away from the user's agents, keychain, sockets and data.
fn move_home(host: &mut Host, folder: &Path) {
    let variables = &mut host.variables;

    // Every agent has variables that lead to its real files, so only the harmless ones are kept.
    variables.retain(|name, _| is_harmless(&name.to_string_lossy()));
    variables.insert("HOME".into(), folder.into());
    variables.insert("PLUGDECK_CREDENTIALS".into(), "file".into());
    variables.insert("PLUGDECK_RUNTIME_DIR".into(), folder.join("run").into());

    host.home = folder.to_owned();
    host.data_dir = folder.join("data");
    host.usual_data_dir = folder.join("data");
    host.state_dir = folder.join("state");
}

fn is_harmless(variable: &str) -> bool {
    let names_a_folder = variable.starts_with("XDG_") || variable.ends_with("APPDATA");
    let is_needed =
        environment::is_inherited(variable.as_ref()) || SCREEN_VARIABLES.contains(&variable);
    is_needed && !names_a_folder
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
