//! Holds a plugin's server back while the plugin is updated, rolled back or removed.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use tokio::time::{Instant, sleep};

use super::queue;
use crate::base::disk;
use crate::base::host::Host;
use crate::model::failure::Failure;
use crate::model::workspace::WorkspaceOrigin;
use crate::plan::Launch;
use crate::runtime::Context;
use crate::sources::workspace::pause::Lease;
use crate::sources::{install, workspace};

const PAUSE_TIMEOUT: Duration = Duration::from_secs(60);
const PAUSE_POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Waits until the server may use its plugin's files. `None` for one of the user's own servers.
pub async fn take(launch: &Launch, context: &Arc<Context>) -> Result<Option<Arc<Lease>>, Failure> {
    let Some(plugin) = launch.owner.origin.plugin() else {
        return Ok(None);
    };

    let deadline = Instant::now() + PAUSE_TIMEOUT;
    while Instant::now() < deadline {
        let launch = launch.clone();
        let plugin = plugin.to_owned();
        let context = context.clone();
        let attempt = queue::begin(move || try_take(&launch, &plugin, &context.host))
            .await
            .await
            .unwrap_or_else(|error| Err(error.into()));

        match attempt {
            Ok(Some(lease)) => return Ok(Some(Arc::new(lease))),
            Ok(None) => sleep(PAUSE_POLL_INTERVAL).await,
            Err(error) => return Err(Failure::transient(format!("{error:#}"), "connect it again")),
        }
    }

    Err(Failure::transient(
        "another plugdeck is still changing its plugin",
        "let that one finish, or end it",
    ))
}

fn try_take(launch: &Launch, plugin: &str, host: &Host) -> anyhow::Result<Option<Lease>> {
    let workspace = workspace::at(&launch.owner.workspace, WorkspaceOrigin::Named);
    let Some(lease) = install::try_lease(&workspace, host, plugin)? else {
        return Ok(None);
    };

    // A launch that waited may describe the release before this one, or a plugin that is gone.
    let folder = workspace.plugins_dir().join(plugin).symlink_metadata();
    let identity = folder.ok().map(|folder| disk::identity(&folder));
    ensure!(
        identity == launch.folder,
        "its plugin was changed just then"
    );
    Ok(Some(lease))
}
