//! Stops a plugin's servers, in whichever process they run, for as long as a change takes.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::{Backend, OpError, OpResult, blocking};
use crate::engine::Command;
use crate::sources::workspace::pause::Pause;

/// Several times what a server that ignores every signal takes to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

const STOP_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Returns once the servers are gone. They come back when the pause is dropped.
pub async fn stop_servers(backend: &Backend, plugin: &str) -> OpResult<Arc<Pause>> {
    let refusal = |reason: String| {
        OpError::failed(format!(
            "the servers of {plugin} cannot be stopped, so it stays as it is: {reason}"
        ))
    };

    // A supervisor that does not answer may be of a release whose servers take no lease.
    if let Err(error) = backend.running_engine().await {
        return Err(refusal(format!("{error:#}")));
    }

    let name = plugin.to_owned();
    let pause = backend
        .blocking(move |backend| Ok(Arc::new(Pause::begin(backend.workspace(), &name)?)))
        .await?;

    let Ok(stopped) = timeout(STOP_TIMEOUT, wait_for_effect(backend, &pause)).await else {
        let reason = "one of their processes still runs; end it, or the plugdeck that started it";
        return Err(refusal(reason.to_owned()));
    };
    stopped?;
    Ok(pause)
}

async fn wait_for_effect(backend: &Backend, pause: &Arc<Pause>) -> OpResult<()> {
    // If the supervisor has just gone, the next one finds the pause by itself.
    if let Ok(Some(engine)) = backend.running_engine().await {
        let _ = engine.send(Command::Rescan).await;
    }

    loop {
        let pause = pause.clone();
        if blocking(move || Ok(pause.has_taken_effect()?)).await? {
            return Ok(());
        }
        sleep(STOP_POLL_INTERVAL).await;
    }
}
