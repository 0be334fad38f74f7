//! Runs blocking work off the async runtime, whose one thread serves every connection.

use std::future::pending;
use std::panic::resume_unwind;

use tokio::task::spawn_blocking;

/// Like calling `work`, panics included, but on another thread.
pub async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
        // Only the runtime's shutdown cancels the work, and that drops the caller too.
        Err(_) => pending().await,
    }
}
