//! Runs the blocking steps of launches on a few threads, however many servers start at once.

use tokio::sync::Semaphore;
use tokio::task::{JoinHandle, spawn_blocking};

/// More would only cost their stacks. Fewer, and one folder that does not answer could hold up all.
static TURNS: Semaphore = Semaphore::const_new(4);

/// Returns once the work has begun.
pub async fn begin<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let turn = TURNS.acquire().await;

    spawn_blocking(move || {
        let _turn = turn;
        work()
    })
}
